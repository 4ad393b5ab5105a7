//! Calls that could never end, or would read what is not there, are refused and change nothing.

use std::sync::mpsc;

use warploom::prelude::*;
use warploom::{ErrorKind, Recording, Result};

use crate::cases::Case;
use crate::checks::{assert_error_like, assert_invalid};
use crate::kernels::{add, count_from, double, sum};
use crate::waiting::{Gate, block_on};

const IN_A_TASK: &str = "inside a host or stream task, for which other tasks wait; give it the data \
                         that it needs, and submit what follows it from outside";
const IN_A_BORROWER: &str =
    "inside a closure that borrows data, for which other tasks wait; do that before or after it";
const IN_A_RECORDING: &str = "inside a recording, whose tasks have not run; read after a replay, or \
                              compute the decision in a kernel";

fn assert_cannot_wait(ctx: &Context, x: &Data<[u32]>, inside: &str) {
    let waits = [
        x.to_vec().map(drop),
        x.with(|_| ()),
        block_on(x.to_vec_async()).map(drop),
        ctx.finish(),
        block_on(ctx.finish_async()),
    ];
    for wait in waits {
        assert_invalid(wait, &format!("cannot wait {inside}"));
    }
}

fn assert_cannot_submit(ctx: &Context, x: &Data<[u32]>, recording: &Recording, inside: &str) {
    let submissions = [
        ctx.parallel_for(1, add(1, x)),
        ctx.host_task((), |()| {}),
        x.fill(9),
        x.write(vec![9]),
        ctx.flush(),
        recording.replay(),
        ctx.record(|_| Ok(())).map(drop),
    ];
    for submission in submissions {
        assert_invalid(submission, &format!("cannot submit a task {inside}"));
    }
}

fn a_host_task_can_neither_wait_nor_submit(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1]);
    let recording = ctx.record(|ctx| ctx.parallel_for(1, add(1, &x)))?;
    let (inner, same) = (ctx.clone(), x.clone());
    ctx.host_task(x.in_out(), move |x| {
        assert_cannot_wait(&inner, &same, IN_A_TASK);
        assert_cannot_submit(&inner, &same, &recording, IN_A_TASK);
        x[0] += 10;
    })?;
    assert_eq!(x.to_vec()?, [11]);
    Ok(())
}

fn a_host_task_cannot_await_a_future_that_follows_it(case: &Case) -> Result<()> {
    let (ctx, (send, sent)) = (case.context(), mpsc::channel());
    let x = ctx.data(vec![1]);
    ctx.host_task(x.in_out(), move |_| {
        let later: warploom::Pending<_> = sent.recv().unwrap();
        assert_invalid(block_on(later), &format!("cannot wait {IN_A_TASK}"));
    })?;
    send.send(x.to_vec_async()).unwrap();
    ctx.finish()
}

fn a_borrowing_closure_can_neither_wait_nor_submit(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1]);
    let recording = ctx.record(|ctx| ctx.parallel_for(1, add(1, &x)))?;
    x.with(|_| {
        assert_cannot_wait(&ctx, &x, IN_A_BORROWER);
        assert_cannot_submit(&ctx, &x, &recording, IN_A_BORROWER);
    })?;
    recording.replay()?;
    assert_eq!(x.to_vec()?, [2]);
    Ok(())
}

fn a_recording_cannot_wait(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1]);
    let recording = ctx.record(|ctx| {
        assert_cannot_wait(ctx, &x, IN_A_RECORDING);
        ctx.parallel_for(1, add(1, &x))
    })?;
    recording.replay()?;
    assert_eq!(x.to_vec()?, [2]);
    Ok(())
}

/// Each of these would otherwise run at once, while looking as if it were recorded.
fn a_recording_cannot_replay_another(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1]);
    let inner = ctx.record(|ctx| ctx.parallel_for(1, add(1, &x)))?;
    let outer = ctx.record(|_| inner.replay_times(2));
    assert_error_like(
        outer,
        ErrorKind::InvalidInput,
        "a recording cannot hold another…",
    );
    assert_eq!(x.to_vec()?, [1]);
    Ok(())
}

fn nothing_reads_an_unwritten_element(case: &Case) -> Result<()> {
    const WAY_OUT: &str = "; fill it first, or write it as an output";
    let ctx = case.context();
    let (x, y) = (ctx.empty::<[u32]>(4)?.named("x"), ctx.data(vec![0; 4]));
    let total = ctx.empty(())?.named("total");
    let gate = Gate::holding(&ctx, y.in_out())?;
    ctx.parallel_for(2, count_from(1, &x.part(..2)?))?;
    let gap = "nothing has written element 2 of `x`";
    assert_invalid(x.to_vec(), &format!("cannot read: {gap}{WAY_OUT}"));
    assert_invalid(
        ctx.parallel_for(4, double(&x, &y)),
        &format!("cannot run `double`: {gap}, which it reads as `from`{WAY_OUT}"),
    );
    assert_invalid(
        ctx.host_task(x.in_out(), |_| {}),
        &format!("cannot run `host task`: {gap}{WAY_OUT}"),
    );
    let accumulated = ctx.parallel_for(4, sum(&y, &total).accumulate(&total));
    assert_invalid(
        accumulated,
        &format!(
            "cannot run `sum`: nothing has written `total`, which it reads as `total`{WAY_OUT}"
        ),
    );
    gate.open();
    assert_eq!(
        (x.part(..2)?.to_vec()?, y.to_vec()?),
        (vec![1, 2], vec![0; 4])
    );
    x.part(2..)?.fill(0)?;
    assert_eq!(x.to_vec()?, [1, 2, 0, 0]);
    ctx.finish()
}

fn a_place_that_cannot_be_opened_refuses_its_tasks(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, nowhere) = (ctx.data(vec![1]), ctx.on(&Place::simulated(0)));
    let message = "cannot use []: a grid needs from 1 to 4096 places";
    assert_invalid(nowhere.parallel_for(1, add(1, &x)), message);
    assert_invalid(case.builder().place(Place::simulated(0)).build(), message);
    assert_error_like(
        ctx.on(&Place::cuda(999)).parallel_for(1, add(1, &x)),
        ErrorKind::Unavailable,
        "cannot open cuda:999: …",
    );
    assert_eq!(x.to_vec()?, [1]);
    Ok(())
}

run!(everywhere:
    a_host_task_can_neither_wait_nor_submit,
    a_borrowing_closure_can_neither_wait_nor_submit,
    a_recording_cannot_wait,
    nothing_reads_an_unwritten_element,
);
run!([cpu_stream]:
    a_host_task_cannot_await_a_future_that_follows_it,
    a_recording_cannot_replay_another,
    a_place_that_cannot_be_opened_refuses_its_tasks,
);
