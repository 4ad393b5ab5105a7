//! Reductions and scans.

use warploom::prelude::*;
use warploom::{ErrorKind, algo};

use super::{LENGTHS, random};
use crate::collectives::Compose;
use crate::errors::assert_refused;

fn scans_keep_the_order_at_every_length(ctx: &Context) {
    for len in LENGTHS {
        let x = random(len, |r| r.u32(..) | 1 << 16);
        let mut expected = vec![Compose::identity()];
        x.iter()
            .for_each(|&item| expected.push(Compose::combine(expected[expected.len() - 1], item)));
        let (x, out) = (ctx.data(x), ctx.empty(len).unwrap());
        algo::inclusive_scan(ctx, &x, Compose, &out).unwrap();
        assert!(out.to_vec().unwrap() == expected[1..], "{len}");
        algo::exclusive_scan(ctx, &x, Compose, &out).unwrap();
        assert!(out.to_vec().unwrap() == expected[..len], "{len}");
    }
}

fn a_reduction_has_every_element(ctx: &Context) {
    for len in LENGTHS {
        let (x, total) = (random(len, |r| r.i32(-1000..1000)), ctx.scalar(7));
        algo::reduce(ctx, &ctx.data(x.clone()), Sum, &total).unwrap();
        assert_eq!(total.get(), Ok(x.iter().sum()));
    }
}

on_every_place!(
    scans_keep_the_order_at_every_length,
    a_reduction_has_every_element
);

#[test]
fn a_scan_can_be_recorded_and_can_span_devices() {
    let ctx = Context::builder()
        .place(Place::cpu_interp())
        .build()
        .unwrap();
    for ctx in [ctx.clone(), ctx.on(&Place::simulated(2))] {
        let (x, out) = (ctx.data(vec![1_u32; 70_000]), ctx.empty(70_000).unwrap());
        let recording = ctx
            .record(|ctx| algo::inclusive_scan(ctx, &x, Sum, &out))
            .unwrap();
        for step in [1, 3] {
            x.fill(step).unwrap();
            recording.replay().unwrap();
            assert!(
                out.to_vec()
                    .unwrap()
                    .into_iter()
                    .eq((1..=70_000).map(|n| n * step))
            );
        }
    }
}

#[test]
fn an_output_that_does_not_suit_is_refused_and_unchanged() {
    let ctx = Context::builder()
        .place(Place::cpu_interp())
        .build()
        .unwrap();
    let (x, short) = (ctx.data(vec![1; 3]), ctx.data(vec![5; 2]));
    let expected = "cannot scan: `x` has 3 elements, and `out` has 2";
    assert_refused(
        algo::inclusive_scan(&ctx, &x, Sum, &short),
        ErrorKind::InvalidInput,
        expected,
    );
    let in_place = algo::exclusive_scan(&ctx, &x, Sum, &x);
    assert_refused(
        in_place,
        ErrorKind::InvalidInput,
        "`x` and `out` are the same data",
    );
    assert_eq!(
        (x.to_vec(), short.to_vec()),
        (Ok(vec![1; 3]), Ok(vec![5; 2]))
    );
}
