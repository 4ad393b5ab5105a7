//! Any handle may be dropped at any time and on any thread. The work is done, and nothing is left.

use std::sync::{Arc, mpsc};
use std::thread;

use warploom::__private::build_wrapped;
use warploom::Result;
use warploom::prelude::*;
use warploom_testkit::Hooked;

use crate::cases::Case;
use crate::kernels::{add, add_each, fail, is_below};
use crate::waiting::{Gate, wait_until};

/// A context, and a test of whether it has let go of its device, which all its memory holds too.
fn watched(case: &Case) -> Result<(Context, impl Fn() -> bool + use<>)> {
    let (opened, devices) = mpsc::channel();
    let ctx = build_wrapped(case.builder(), move |_, device| {
        let device = Arc::new(Hooked::new(device));
        opened.send(Arc::downgrade(&device)).unwrap();
        device
    })?;
    let device = devices.recv().unwrap();
    Ok((ctx, move || device.strong_count() == 0))
}

fn data_may_be_dropped_with_work_in_flight(case: &Case) -> Result<()> {
    let ctx = case.context();
    let kept = ctx.data(vec![0; 100]);
    let gate = Gate::holding(&ctx, kept.in_out())?;
    for n in 1..=50 {
        let dropped = ctx.empty::<[u32]>(100)?;
        dropped.fill(n)?;
        ctx.parallel_for(100, add_each(&dropped, &kept))?;
    }
    gate.open();
    assert_eq!(kept.to_vec()?, [1275; 100]);
    Ok(())
}

fn data_and_recordings_outlive_their_context(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1, 2]);
    let recording = ctx.record(|ctx| ctx.parallel_for(2, add(10, &x)))?;
    ctx.parallel_for(2, add(1, &x))?;
    drop(ctx);
    x.at(0)?.set(0)?;
    recording.replay()?;
    assert_eq!(x.to_vec()?, [10, 13]);
    Ok(())
}

fn dropping_a_context_waits_for_its_tasks(case: &Case) -> Result<()> {
    let (ctx, (report, reported)) = (case.context(), mpsc::channel());
    let x = ctx.data(vec![0]);
    (0..20).try_for_each(|_| ctx.parallel_for(1, add(1, &x)))?;
    ctx.host_task(x.input(), move |x| report.send(x[0]).unwrap())?;
    drop(ctx);
    assert_eq!(reported.try_recv(), Ok(20));
    Ok(())
}

fn the_last_handle_takes_everything_with_it(case: &Case) -> Result<()> {
    let (ctx, is_gone) = watched(case)?;
    let (x, spoilt, again) = (ctx.data(vec![0]), ctx.data(vec![7]), ctx.scalar(true));
    let recording = ctx.record(|ctx| {
        ctx.parallel_for(1, add(1, &x))?;
        ctx.parallel_for(1, is_below(3, &x, &again))
    })?;
    recording.replay_while(&again)?;
    ctx.parallel_for(1, fail(7, &spoilt))?;
    assert!(spoilt.to_vec().is_err());
    let future = x.to_vec_async();
    ctx.parallel_for(1, add(1, &x))?;
    drop((ctx, spoilt, again, recording, future));
    assert!(!is_gone());
    drop(x);
    wait_until(is_gone);
    Ok(())
}

fn the_last_handle_may_be_dropped_inside_a_host_task(case: &Case) -> Result<()> {
    let (ctx, is_gone) = watched(case)?;
    let (x, (send, sent), (report, reported)) =
        (ctx.data(vec![1]), mpsc::channel(), mpsc::channel());
    ctx.host_task(x.in_out(), move |x| {
        drop(sent.recv().unwrap());
        x[0] += 10;
    })?;
    ctx.parallel_for(1, add(100, &x))?;
    ctx.host_task(x.input(), move |x| report.send(x[0]).unwrap())?;
    send.send((ctx, x)).unwrap();
    assert_eq!(reported.recv(), Ok(111));
    wait_until(is_gone);
    Ok(())
}

fn the_last_context_may_be_dropped_inside_a_borrowing_closure(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![1]);
    ctx.parallel_for(1, add(1, &x))?;
    x.with(move |_| drop(ctx))?;
    assert_eq!(x.to_vec()?, [2]);
    Ok(())
}

fn a_thread_may_unwind_past_the_context_that_waits_for_it(case: &Case) -> Result<()> {
    let (ctx, is_gone) = watched(case)?;
    let unwinds = thread::spawn(move || {
        let _gate = Gate::holding(&ctx, ctx.token().in_out());
        let _dropped_first = ctx;
        panic!("before the gate is opened");
    });
    assert!(unwinds.join().is_err());
    wait_until(is_gone);
    Ok(())
}

run!(everywhere:
    data_may_be_dropped_with_work_in_flight,
    data_and_recordings_outlive_their_context,
    dropping_a_context_waits_for_its_tasks,
    the_last_handle_takes_everything_with_it,
    the_last_handle_may_be_dropped_inside_a_host_task,
    the_last_context_may_be_dropped_inside_a_borrowing_closure,
    a_thread_may_unwind_past_the_context_that_waits_for_it,
);
