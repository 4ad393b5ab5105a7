//! A task's queue is scratch memory, which is limited and reused.

use warploom::{ErrorKind, Result};

use super::kernels::{BAD, append_deeply, assert_bad_digit};
use crate::cases::Case;
use crate::checks::{assert_error, graph_counts};
use crate::waiting::Gate;

/// The manual's figure for two kinds of child, whose arguments hold four numbers and three.
const fn record_bytes(max_pending: usize) -> usize {
    16 * max_pending * ((5 + 4) + (5 + 3))
}

const HEADER_BYTES: usize = 5408;

fn a_queue_counts_against_the_memory_limit(case: &Case) -> Result<()> {
    let needed = 4 + HEADER_BYTES + record_bytes(65_536);
    let ctx = case.limited_to(needed - 1);
    let x = ctx.data(vec![0]);
    let message = format!(
        "cannot run `append_deeply`: it needs {needed} bytes at once, and the memory limit of {} is \
         {}; work on smaller parts of the data, lower `max_pending` for its queue of {} bytes, or \
         raise the limit",
        case.place,
        needed - 1,
        needed - 4
    );
    let refused = ctx.parallel_for(1, append_deeply([1, 2], &x));
    assert_error(refused, ErrorKind::OutOfMemory, &message);
    assert_eq!(x.to_vec()?, [0]);

    let ctx = case.limited_to(needed);
    let x = ctx.data(vec![0]);
    (0..4).try_for_each(|_| ctx.parallel_for(1, append_deeply([1, 2], &x)))?;
    assert_eq!(x.to_vec()?, [12_121_212]);
    Ok(())
}

fn tasks_in_flight_share_a_few_queues(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0]);
    let gate = Gate::holding(&ctx, x.in_out())?;
    (0..100).try_for_each(|_| ctx.parallel_for(1, append_deeply([1, 2], &x)))?;
    gate.open();
    let expected = (0..100).fold(0_u32, |x, _| x.wrapping_mul(100).wrapping_add(12));
    assert_eq!(x.to_vec()?, [expected]);
    let allocations = ctx.counters().allocations;
    assert!(allocations <= 5, "{allocations}");
    Ok(())
}

fn so_do_those_of_a_recording_with_no_fault_passing_between_them(case: &Case) -> Result<()> {
    let ctx = case.limited_to(4 * record_bytes(65_536));
    let data = Vec::from_iter((0..10).map(|_| ctx.data(vec![0])));
    let recording = ctx.record(|ctx| {
        let mut each = (BAD..).zip(&data);
        each.try_for_each(|(digit, x)| ctx.parallel_for(1, append_deeply([digit, 1], x)))
    })?;
    recording.replay_times(2)?;
    assert_bad_digit(data[0].to_vec());
    for (digit, x) in (1..).zip(&data[1..]) {
        assert_eq!(x.to_vec()?, [digit * 1010 + 101]);
    }
    ctx.finish()
}

fn a_batch_of_them_is_one_graph_that_is_reused(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0]);
    for _ in 0..3 {
        x.fill(0)?;
        (0..20).try_for_each(|_| ctx.parallel_for(1, append_deeply([1, 2], &x)))?;
        ctx.finish()?;
    }
    assert_eq!(graph_counts(&ctx), [1, 0, 2]);
    Ok(())
}

run!(everywhere:
    a_queue_counts_against_the_memory_limit,
    tasks_in_flight_share_a_few_queues,
    so_do_those_of_a_recording_with_no_fault_passing_between_them,
);
run!(in_graph_mode: a_batch_of_them_is_one_graph_that_is_reused);
