//! Selection.

use warploom::prelude::*;
use warploom::{ErrorKind, algo};

use super::{LENGTHS, random};
use crate::errors::assert_refused;

#[derive(Clone, Copy, Element)]
struct Below(u16);

#[device]
impl algo::Predicate<(u16, u32)> for Below {
    fn holds(self, (weight, _): (u16, u32)) -> bool {
        weight < self.0
    }
}

fn none_some_or_all_are_kept_in_order(ctx: &Context) {
    let cases = LENGTHS
        .map(|len| (len, 30))
        .into_iter()
        .chain([(300, 0), (300, 100)]);
    for (len, bound) in cases {
        let x = random(len, |r| (r.u16(..100), r.u32(..)));
        let expected = Vec::from_iter(x.iter().copied().filter(|item| item.0 < bound));
        let (out, count) = (ctx.empty(expected.len()).unwrap(), ctx.scalar(999));
        algo::select(ctx, &ctx.data(x), Below(bound), &out, &count).unwrap();
        assert_eq!(count.get(), Ok(expected.len()));
        assert!(out.to_vec() == Ok(expected), "{len}");
    }
    let (x, out, count) = (
        ctx.data(vec![(1, 2); 5]),
        ctx.empty(4).unwrap(),
        ctx.scalar(0),
    );
    algo::select(ctx, &x, Below(9), &out, &count).unwrap();
    assert_refused(
        count.get(),
        ErrorKind::Fault,
        "5 elements are selected, and `out` has room for 4",
    );
}

on_every_place!(none_some_or_all_are_kept_in_order);
