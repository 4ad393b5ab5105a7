//! Order, faults, recordings and timing.

use warploom::{LoopDriver, Result};

use super::kernels::{BAD, append_deeply, assert_bad_digit};
use crate::cases::Case;
use crate::checks::{assert_fault, graph_counts};
use crate::kernels::{add, append, double, fail, is_below};
use crate::waiting::{Gate, block_on, is_pending};

fn submitting_does_not_wait_and_later_tasks_do(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0; 40]);
    let gate = Gate::holding(&ctx, x.in_out())?;
    ctx.parallel_for(40, append_deeply([1, 2], &x))?;
    ctx.parallel_for(40, append(3, &x))?;
    ctx.parallel_for(40, append_deeply([4, 5], &x))?;
    ctx.host_task(x.in_out(), |x| x[0] += 1)?;
    let mut read = x.to_vec_async();
    assert!(is_pending(&mut read));
    gate.open();
    assert_eq!(block_on(read)?, [&[12_346], &[12_345; 39][..]].concat());
    Ok(())
}

fn independent_tasks_keep_their_own_launches(case: &Case) -> Result<()> {
    let ctx = case.context();
    let data = Vec::from_iter((1..10).map(|len| ctx.data(vec![0; len])));
    for round in 1..4 {
        for (digit, x) in (1..).zip(&data) {
            ctx.parallel_for(x.len(), append_deeply([digit, round], x))?;
        }
        ctx.flush()?;
    }
    for (digit, x) in (1..).zip(&data) {
        assert_eq!(x.to_vec()?, vec![digit * 101_010 + 10_203; x.len()]);
    }
    Ok(())
}

fn a_childs_fault_spoils_what_the_task_writes_and_no_more(case: &Case) -> Result<()> {
    let ctx = case.context();
    let [x, derived, bystander] = [(); 3].map(|()| ctx.data(vec![0]));
    let gate = Gate::holding(&ctx, x.in_out())?;
    ctx.parallel_for(1, append_deeply([BAD, 1], &x))?;
    ctx.parallel_for(1, double(&x, &derived))?;
    ctx.parallel_for(1, append_deeply([1, 2], &derived))?;
    ctx.parallel_for(1, append_deeply([3, 4], &bystander))?;
    gate.open();
    assert_bad_digit(x.to_vec());
    assert_bad_digit(derived.to_vec());
    assert_eq!(bystander.to_vec()?, [34]);

    // The continuation that the fault left in its queue does not come back.
    x.fill(5)?;
    ctx.parallel_for(1, append_deeply([6, 7], &x))?;
    assert_eq!(x.to_vec()?, [567]);
    ctx.finish()
}

fn kernels_after_a_root_are_named_rightly(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0]);
    ctx.parallel_for(1, append_deeply([1, 2], &x))?;
    ctx.parallel_for(1, fail(12, &x))?;
    ctx.parallel_for(1, append_deeply([BAD, 1], &x))?;
    assert_fault(x.to_vec(), 12);
    ctx.finish()
}

fn a_recording_starts_afresh_in_each_replay(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0; 3]);
    let recording = ctx.record(|ctx| {
        ctx.parallel_for(3, append_deeply([1, 2], &x))?;
        ctx.parallel_for(2, append_deeply([3, 4], &x))
    })?;
    recording.replay_times(2)?;
    assert_eq!(x.to_vec()?, [12_341_234, 12_341_234, 1212]);
    assert_eq!(graph_counts(&ctx), [1, 0, 1]);
    Ok(())
}

fn a_loop_on_the_device_holds_them_and_ends_at_their_fault(case: &Case) -> Result<()> {
    let ctx = case.context();
    let run = |digits| {
        let (x, again) = (ctx.data(vec![0]), ctx.scalar(true));
        let recording = ctx.record(|ctx| {
            ctx.parallel_for(1, append_deeply(digits, &x))?;
            ctx.parallel_for(1, is_below(10_000, &x, &again))
        })?;
        assert_eq!(recording.replay_while(&again)?, LoopDriver::Device);
        x.to_vec()
    };
    assert_bad_digit(run([BAD, 1]));
    assert_eq!(run([1, 2])?, [121_212]);
    ctx.finish()
}

fn a_family_is_one_task_and_one_compile(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0; 5]);
    ctx.timed().parallel_for(5, append_deeply([1, 2], &x))?;
    ctx.parallel_for(5, add(1, &x))?;
    ctx.finish()?;
    let times = Vec::from_iter(
        ctx.timings()
            .into_iter()
            .map(|time| (time.name, time.count)),
    );
    assert_eq!(times, [("append_deeply".to_owned(), 1)]);
    assert_eq!((ctx.counters().tasks, ctx.counters().compiles), (2, 2));
    assert_eq!(x.to_vec()?, [13; 5]);
    Ok(())
}

run!(everywhere:
    submitting_does_not_wait_and_later_tasks_do,
    independent_tasks_keep_their_own_launches,
    a_childs_fault_spoils_what_the_task_writes_and_no_more,
    kernels_after_a_root_are_named_rightly,
    a_recording_starts_afresh_in_each_replay,
    a_loop_on_the_device_holds_them_and_ends_at_their_fault,
    a_family_is_one_task_and_one_compile,
);
