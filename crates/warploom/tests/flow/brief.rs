//! The submitting thread runs a launch only if that is sure to be short, and with the usual meaning.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::cases::Case;
use crate::kernels::{add, append, count_from, double, fail};
use crate::waiting::Gate;

#[kernel]
fn add_ones(i: usize, count: u32, x: &mut [u32]) {
    for _ in 0..count {
        x[i] += 1;
    }
}

#[kernel]
fn reverse(t: Thread, x: &mut [u32], tile: Shared<[u32]>) {
    tile[t.rank()] = x[t.rank()];
    t.block().sync();
    x[t.rank()] = tile[t.size() - 1 - t.rank()];
}

/// Whether `submit` hands a launch to the device, once its kernel has been compiled.
fn is_queued(case: &Case, submit: fn(&Context, &Data<[u32]>) -> Result<()>) -> Result<bool> {
    let launches = Arc::new(AtomicUsize::new(0));
    let seen = Arc::clone(&launches);
    let ctx = case.hooked(move |device| {
        let seen = Arc::clone(&seen);
        device.before_launch = Arc::new(move |_| {
            seen.fetch_add(1, Ordering::Relaxed);
            Ok(())
        });
    });
    let x = ctx.data(vec![0; 1 << 16]);
    submit(&ctx, &x).and_then(|()| ctx.finish())?;
    let before = launches.load(Ordering::Relaxed);
    submit(&ctx, &x).and_then(|()| ctx.finish())?;
    Ok(launches.load(Ordering::Relaxed) > before)
}

fn only_what_is_sure_to_be_short_skips_the_queue(case: &Case) -> Result<()> {
    let is_elsewhere = case.place != Place::cpu();
    let few = is_queued(case, |ctx, x| ctx.parallel_for(100, add(1, x)))?;
    let barrier = is_queued(case, |ctx, x| ctx.launch(con(8), reverse(x, 8)))?;
    assert_eq!([few, barrier], [is_elsewhere; 2]);

    let many = is_queued(case, |ctx, x| ctx.parallel_for(x.len(), add(1, x)))?;
    let looping = is_queued(case, |ctx, x| ctx.parallel_for(1, add_ones(1, x)))?;
    let large_frame = is_queued(case, |ctx, x| ctx.launch(con(8), reverse(x, 8192)))?;
    let timed = is_queued(case, |ctx, x| ctx.timed().parallel_for(1, add(1, x)))?;
    assert_eq!([many, looping, large_frame, timed], [true; 4]);
    Ok(())
}

fn a_brief_task_keeps_its_turn(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, seen) = (ctx.data(vec![0]), ctx.scalar(0));
    ctx.parallel_for(1, append(1, &x))?;
    ctx.finish()?;
    ctx.parallel_for(1, append(2, &x))?;
    let writer = Gate::holding(&ctx, x.in_out())?;
    ctx.host_task((x.input(), seen.output()), |(x, seen)| *seen = x[0])?;
    ctx.parallel_for(1, append(3, &x))?;
    writer.open();
    assert_eq!((seen.get()?, x.to_vec()?), (12, vec![123]));
    Ok(())
}

fn its_fault_follows_the_data_until_that_is_overwritten(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (ctx.data(vec![7]), ctx.data(vec![0]));
    // The first round compiles, and so is queued.
    let errors = [(); 2].map(|()| {
        ctx.parallel_for(1, fail(7, &x))?;
        ctx.parallel_for(1, double(&x, &y))?;
        let error = ctx.finish().unwrap_err();
        assert_eq!(y.to_vec(), Err(error.clone()));
        ctx.parallel_for(1, count_from(7, &x))?;
        ctx.parallel_for(1, double(&x, &y))?;
        assert_eq!((y.to_vec()?, ctx.finish()), (vec![14], Ok(())));
        Result::Ok((error.kind(), error.to_string()))
    });
    assert_eq!(errors[0], errors[1]);
    assert_eq!(errors[0].clone()?.0, ErrorKind::Fault);
    Ok(())
}

run!([cpu_stream interp_stream sim_stream]: only_what_is_sure_to_be_short_skips_the_queue);
run!([cpu_stream]: a_brief_task_keeps_its_turn, its_fault_follows_the_data_until_that_is_overwritten);
