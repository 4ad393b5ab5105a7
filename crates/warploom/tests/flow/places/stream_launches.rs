//! Warploom's kernels, launched inside a stream task.

use warploom::cuda::Stream;
use warploom::prelude::*;
use warploom::{Dependencies, ErrorKind, Result};

use super::kernels::{rotate, visit};
use super::{assert_rotated, counting, halves};
use crate::cases::Case;
use crate::checks::{assert_error, assert_error_like, assert_fault};
use crate::driver;
use crate::kernels::{add, add_each, append, fail, sum};

/// A stream task that makes no foreign call.
pub fn launching(
    ctx: &Context,
    data: impl Dependencies,
    launches: impl Fn(&Stream<'_>) -> Result<()> + Send + 'static,
) -> Result<()> {
    // SAFETY: it uses no pointer.
    unsafe { ctx.stream_task(data, move |stream, _| launches(stream)) }
}

fn launches_take_turns_with_foreign_calls(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y, total) = (ctx.data(vec![1, 2]), ctx.empty::<[u32]>(2)?, ctx.scalar(0));
    let (declared, own) = (
        (x.in_out(), y.output(), total.output()),
        (x.clone(), y.clone(), total.clone()),
    );
    ctx.parallel_for(2, append(3, &x))?;
    // SAFETY: the copy is on the task's stream, and within both data.
    unsafe {
        ctx.stream_task(declared, move |stream, (from, into, _)| {
            let (x, y, total) = &own;
            stream.parallel_for(2, append(4, x))?;
            driver::queue_copy(stream.raw(), (from, into), 2).unwrap();
            stream.parallel_for(1, append(5, &y.part(1..)?))?;
            stream.parallel_for(2, sum(y, total))
        })
    }?;
    ctx.parallel_for(2, append(6, &y))?;
    assert_eq!(
        (y.to_vec()?, total.get()?),
        (vec![1346, 23_456], 134 + 2345)
    );
    Ok(())
}

fn cooperative_launches_run_many_times_and_in_each_replay(case: &Case) -> Result<()> {
    let ctx = case.context().on(&halves(&case.place)[1]);
    let (x, rounds) = (counting(&ctx, 128), ctx.scalar(2));
    let task = |ctx: &Context| {
        let (x, rounds) = (x.clone(), rounds.clone());
        launching(ctx, (x.in_out(), rounds.input()), move |stream| {
            (0..5).try_for_each(|_| stream.launch(con(4).con(32), rotate(&x, &rounds)))
        })
    };
    task(&ctx)?;
    ctx.record(task)?.replay_times(2)?;
    assert_rotated(&x, 30)
}

fn a_fault_skips_the_later_launches_and_is_the_error_of_the_task(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y, later) = (ctx.data(vec![6]), ctx.data(vec![8]), ctx.data(vec![0]));
    let own = (x.clone(), y.clone());
    launching(&ctx, (x.in_out(), y.in_out()), move |stream| {
        stream.parallel_for(1, add(1, &own.0))?;
        stream.parallel_for(1, fail(7, &own.0))?;
        stream.parallel_for(1, fail(8, &own.1))
    })?;
    ctx.parallel_for(1, add_each(&y, &later))?;
    for data in [x, y, later] {
        assert_fault(data.to_vec(), 7);
    }
    ctx.finish()
}

fn a_spoilt_input_skips_them(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (ctx.data(vec![7]), ctx.data(vec![8]));
    ctx.parallel_for(1, fail(7, &x))?;
    let own = y.clone();
    launching(&ctx, (x.input(), y.in_out()), move |stream| {
        stream.parallel_for(1, fail(8, &own))
    })?;
    assert_fault(y.to_vec(), 7);
    ctx.finish()
}

fn data_that_the_task_has_not_declared_is_refused(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, other) = (counting(&ctx, 4), counting(&ctx, 4));
    let (read, written) = (x.part(..2)?, x.part(2..3)?);
    for (from, into, problem) in [
        (
            other.clone(),
            written.clone(),
            "`from` is not among the stream task's data",
        ),
        (
            written.clone(),
            read.clone(),
            "`into` is not among the stream task's `in_out()` or `output()`",
        ),
        (
            read.clone(),
            x.part(2..)?,
            "`into` is not among the stream task's `in_out()` or `output()`",
        ),
    ] {
        launching(&ctx, (read.input(), written.in_out()), move |stream| {
            stream.parallel_for(1, add_each(&from, &into))
        })?;
        let message = format!(
            "task `stream task` failed: cannot run `add_each`: {problem}; declare it there"
        );
        assert_error(written.to_vec(), ErrorKind::Foreign, &message);
        written.fill(2)?;
    }
    assert_rotated(&x, 0).and(ctx.finish())
}

fn empty_data_and_zero_blocks_are_no_error(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, empty, total) = (
        counting(&ctx, 1),
        counting(&ctx, 4).part(2..2)?,
        ctx.scalar(9),
    );
    let own = (x.clone(), empty.clone(), total.clone());
    launching(
        &ctx,
        (x.in_out(), empty.input(), total.output()),
        move |stream| {
            let (x, empty, total) = &own;
            stream.launch(par(0).con(32), visit(x))?;
            stream.parallel_for(0, sum(empty, total))?;
            stream.parallel_for(1, add(5, x).ordered_by(empty.input()))
        },
    )?;
    assert_eq!((x.to_vec()?, total.get()?), (vec![5], 0));
    Ok(())
}

fn a_grid_that_does_not_fit_is_refused_there_too(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, rounds) = (counting(&ctx, 1), ctx.scalar(1));
    let own = x.clone();
    launching(&ctx, (x.in_out(), rounds.input()), move |stream| {
        stream.launch(con(1_000_000).con(32), rotate(&own, &rounds))
    })?;
    assert_error_like(
        x.to_vec(),
        ErrorKind::Foreign,
        "task `stream task` failed: cooperative launch of `rotate` needs 1000000 blocks at once, but \
         cuda:0 holds …); use con(Auto)",
    );
    ctx.finish()
}

run!(on_cuda:
    launches_take_turns_with_foreign_calls,
    cooperative_launches_run_many_times_and_in_each_replay,
    a_fault_skips_the_later_launches_and_is_the_error_of_the_task,
    a_spoilt_input_skips_them,
);
run!([cuda_stream]:
    data_that_the_task_has_not_declared_is_refused,
    empty_data_and_zero_blocks_are_no_error,
    a_grid_that_does_not_fit_is_refused_there_too,
);
