//! Reductions that add to the old contents.

use warploom::ErrorKind;
use warploom::prelude::*;

use crate::errors::assert_refused;

#[kernel]
fn tally(i: usize, x: &[u32], total: Reduce<u32, Sum>, by_parity: Reduce<[u32], Max>) {
    total.push(x[i]); // tally
    by_parity.push(i % 2, x[i]);
}

fn only_the_named_data_accumulates(ctx: &Context) {
    let x = ctx.data((0..40_000).collect());
    for len in [0, 1, 40_000] {
        let sum = (0..len).sum::<u32>();
        let greatest = [0, 1].map(|parity| (parity..len).step_by(2).max().unwrap_or(0));
        let (total, by_parity) = (ctx.scalar(5), ctx.data(vec![99_999, 3]));
        let run = |call| {
            ctx.parallel_for(len as usize, call).unwrap();
            (total.get().unwrap(), by_parity.to_vec().unwrap())
        };
        let (call, kept) = (tally(&x, &total, &by_parity), [99_999, greatest[1].max(3)]);
        let both = call.clone().accumulate(&total).accumulate(&by_parity);
        assert_eq!(run(both), (5 + sum, kept.into()));
        assert_eq!(run(call.clone().accumulate(&by_parity)), (sum, kept.into()));
        assert_eq!(run(call.accumulate(&total)), (2 * sum, greatest.into()));
    }
}

#[kernel]
fn count_threads(_: Thread, total: Reduce<u32, Sum>) {
    total.push(1);
}

fn launches_accumulate_in_turn(ctx: &Context) {
    let total = ctx.scalar(1000);
    for blocks in 0..20 {
        let call = count_threads(&total).accumulate(&total);
        ctx.launch(par(blocks).con(33), call).unwrap();
    }
    assert_eq!(total.get(), Ok(1000 + 33 * (0..20).sum::<u32>()));
}

fn other_data_cannot_accumulate(ctx: &Context) {
    let (x, total, by_parity) = (ctx.data(vec![1]), ctx.scalar(5), ctx.data(vec![0; 2]));
    for other in [&x, &ctx.data(vec![0; 2])] {
        let call = tally(&x, &total, &by_parity).accumulate(other);
        assert_refused(
            ctx.parallel_for(1, call.accumulate(&total)),
            ErrorKind::InvalidInput,
            "`tally`: `accumulate` was given data that is not one of its `Reduce` arguments",
        );
    }
    assert_eq!(total.get(), Ok(5));
}

fn a_fault_stays_in_data_that_accumulates(ctx: &Context) {
    let (x, total, by_parity) = (ctx.data(vec![1; 99]), ctx.scalar(5), ctx.data(vec![0; 2]));
    let call = tally(&x, &total, &by_parity);
    let both = call.clone().accumulate(&total).accumulate(&by_parity);
    ctx.parallel_for(100, both).unwrap();
    assert!(fault!(by_parity.to_vec(), "tally", "tally").starts_with("index 99 "));

    ctx.parallel_for(99, call.clone().accumulate(&total))
        .unwrap();
    assert!(fault!(total.get(), "tally", "tally").starts_with("index 99 "));
    assert_eq!(by_parity.to_vec().unwrap(), [1, 1]);

    ctx.parallel_for(99, call).unwrap();
    assert_eq!(total.get(), Ok(99));
}

on_every_place!(
    only_the_named_data_accumulates,
    launches_accumulate_in_turn,
    other_data_cannot_accumulate,
    a_fault_stays_in_data_that_accumulates,
);
