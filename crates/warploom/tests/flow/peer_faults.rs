//! Faults that users met in other projects' runtimes. Each test names the public report.

use std::sync::Arc;
use std::thread;

use warploom::{ErrorKind, Result};

use crate::cases::Case;
use crate::checks::{assert_error, assert_error_like};
use crate::kernels::{add, add_each, count_from, double, sum};
use crate::waiting::Gate;

/// CubeCL pull request 1349.
fn over_no_elements_nothing_runs_and_a_reduction_is_the_identity(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, total) = (ctx.data(vec![5]), ctx.scalar(9));
    let nothing = |ctx: &warploom::Context| {
        ctx.parallel_for(0, add(1, &x))?;
        ctx.parallel_for(0, sum(&x, &total))
    };
    nothing(&ctx)?;
    assert_eq!((x.to_vec()?, total.get()?), (vec![5], 0));
    total.set(9)?;
    ctx.record(nothing)?.replay()?;
    assert_eq!((x.to_vec()?, total.get()?), (vec![5], 0));
    Ok(())
}

/// CubeCL issue 1641. No real place can be made to refuse a valid kernel.
fn a_failed_compile_never_leaves_the_old_contents(case: &Case) -> Result<()> {
    let ctx = case.hooked(|device| {
        device.before_compile = Arc::new(|_| Err(warploom_hal::Error::Compile("no".to_owned())));
    });
    let message = format!("cannot compile `add` for {}: no", case.place);
    for _ in 0..2 {
        let x = ctx.data(vec![1]);
        ctx.parallel_for(1, add(1, &x))?;
        assert_error(x.to_vec(), ErrorKind::Compile, &message);
    }
    ctx.finish()
}

/// cudarc issue 590.
fn data_may_be_dropped_before_its_recording(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (dropped, x) = (ctx.data(vec![1; 100]), ctx.data(vec![0; 100]));
    let recording = ctx.record(|ctx| ctx.parallel_for(100, add_each(&dropped, &x)))?;
    recording.replay()?;
    drop(dropped);
    // This would be given its memory.
    ctx.empty::<[u32]>(100)?.fill(9)?;
    recording.replay()?;
    drop(recording);
    ctx.parallel_for(100, add_each(&ctx.data(vec![10; 100]), &x))?;
    assert_eq!(x.to_vec()?, [12; 100]);
    ctx.finish()
}

/// CCCL pull request 10892.
fn sixteen_threads_share_a_context(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0; 300]);
    let submit = || {
        for done in 1..=10 {
            ctx.parallel_for(300, add(1, &x)).unwrap();
            let seen = x.to_vec().unwrap();
            assert!(
                seen[0] >= done && seen == [seen[0]; 300],
                "a read saw half a task"
            );
        }
    };
    thread::scope(|scope| (0..16).for_each(|_| _ = scope.spawn(submit)));
    assert_eq!(x.to_vec()?, [160; 300]);
    Ok(())
}

/// CCCL pull request 8674.
fn a_graph_that_starts_by_overwriting_follows_earlier_work(case: &Case) -> Result<()> {
    let ctx = case.context();
    let [x, held, seen] = [1, 0, 0].map(|n| ctx.data(vec![n]));
    let recording = ctx.record(|ctx| ctx.parallel_for(1, count_from(5, &x)))?;
    let gate = Gate::holding(&ctx, held.in_out())?;
    ctx.parallel_for(1, add_each(&x, &held))?;
    recording.replay()?;
    ctx.parallel_for(1, double(&x, &seen))?;
    ctx.flush()?;
    ctx.parallel_for(1, count_from(9, &x))?;
    ctx.flush()?;
    // Once this has run, so would anything that nothing holds.
    let free = ctx.empty(1)?;
    ctx.parallel_for(1, count_from(0, &free))?;
    free.to_vec()?;
    gate.open();
    assert_eq!([held, seen, x].map(|x| x.to_vec().unwrap()[0]), [1, 10, 9]);
    Ok(())
}

/// StarPU issue 38.
fn one_task_over_the_limit_is_an_error(case: &Case) -> Result<()> {
    let ctx = case.limited_to(799);
    let (x, y) = (ctx.data(vec![1; 100]), ctx.data(vec![2; 100]));
    let message = format!(
        "cannot run `add_each`: it needs 800 bytes at once, and the memory limit of {} is 799; work \
         on smaller parts of the data, or raise the limit",
        case.place
    );
    assert_error(
        ctx.parallel_for(100, add_each(&x, &y)),
        ErrorKind::OutOfMemory,
        &message,
    );
    ctx.parallel_for(99, add_each(&x, &y.part(1..)?))?;
    assert_eq!(y.to_vec()?[..2], [2, 3]);
    Ok(())
}

/// StarPU issue 39.
fn reading_what_nothing_has_written_names_the_data(case: &Case) -> Result<()> {
    let (x, line) = (case.context().empty::<[u32]>(4)?, line!());
    let message = format!(
        "cannot read: nothing has written the data made at {}:{line}:…; fill it first, or write it \
         as an output",
        file!()
    );
    assert_error_like(x.to_vec(), ErrorKind::InvalidInput, &message);
    Ok(())
}

/// Taskflow issue 730.
fn a_host_task_that_panics_leaks_nothing(case: &Case) -> Result<()> {
    let (ctx, captured) = (case.context(), Arc::new(()));
    let x = ctx.data(vec![1]);
    for _ in 0..3 {
        let captured = Arc::clone(&captured);
        ctx.host_task(x.in_out(), move |_| {
            std::panic::panic_any(Arc::clone(&captured))
        })?;
    }
    assert_error(
        ctx.finish(),
        ErrorKind::Panic,
        "task `host task` panicked: with no message",
    );
    assert_eq!(Arc::strong_count(&captured), 1);
    ctx.host_task(x.output(), |x| x[0] = 2)?;
    assert_eq!(x.to_vec()?, [2]);
    ctx.finish()
}

run!(everywhere:
    over_no_elements_nothing_runs_and_a_reduction_is_the_identity,
    a_failed_compile_never_leaves_the_old_contents,
    data_may_be_dropped_before_its_recording,
    sixteen_threads_share_a_context,
    a_graph_that_starts_by_overwriting_follows_earlier_work,
    one_task_over_the_limit_is_an_error,
    reading_what_nothing_has_written_names_the_data,
    a_host_task_that_panics_leaks_nothing,
);
