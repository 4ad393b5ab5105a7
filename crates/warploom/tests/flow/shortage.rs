//! A device that runs out of memory below the limit, or fails to copy.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use warploom::prelude::*;
use warploom::{ErrorKind, Result};
use warploom_hal as hal;

use crate::cases::Case;
use crate::checks::{assert_error, assert_error_like};
use crate::child::output_of;
use crate::driver::{self, Memory};
use crate::kernels::{add, add_each, count_from, double};

/// A context whose device grants only as many allocations as the counter holds.
fn rationed(case: &Case, allocations: usize) -> (Context, Arc<AtomicUsize>) {
    let ration = Arc::new(AtomicUsize::new(allocations));
    let left = Arc::clone(&ration);
    let allocate: warploom_testkit::Hook<usize> = Arc::new(move |&bytes| {
        let taken = left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |n| n.checked_sub(1));
        taken
            .map(drop)
            .map_err(|_| hal::Error::OutOfMemory { bytes })
    });
    (
        case.hooked(move |device| device.before_allocate = allocate.clone()),
        ration,
    )
}

fn tasks_make_do_with_the_memory_that_there_is(case: &Case) -> Result<()> {
    let (ctx, _) = rationed(case, 2);
    let data = [1, 0, 0, 0, 0, 0].map(|n| ctx.data(vec![n; 100]));
    for pair in data.windows(2) {
        ctx.parallel_for(100, double(&pair[0], &pair[1]))?;
    }
    assert_eq!(
        data.map(|x| x.to_vec().map(|x| x[99])),
        [1, 2, 4, 8, 16, 32].map(Ok)
    );
    Ok(())
}

fn a_task_that_gets_no_memory_fails_and_a_later_one_need_not(case: &Case) -> Result<()> {
    let (ctx, ration) = rationed(case, 1);
    let [x, y, derived] = [1, 0, 0].map(|n| ctx.data(vec![n; 100]));
    ctx.parallel_for(100, add(1, &x))?;
    ctx.parallel_for(100, double(&x, &y))?;
    ctx.host_task((y.input(), derived.output()), |_| unreachable!())?;
    let message = format!(
        "cannot run `double` on {}: out of memory for 400 bytes",
        case.place
    );
    assert_error(derived.to_vec(), ErrorKind::OutOfMemory, &message);
    assert_error(y.to_vec(), ErrorKind::OutOfMemory, &message);
    assert_eq!(x.to_vec()?, [2; 100]);
    ctx.finish()?;

    ration.store(usize::MAX, Ordering::SeqCst);
    ctx.parallel_for(100, double(&x, &y))?;
    assert_eq!(y.to_vec()?, [4; 100]);
    Ok(())
}

fn an_input_that_gets_no_memory_is_intact(case: &Case) -> Result<()> {
    let (ctx, ration) = rationed(case, 0);
    let (x, y) = (ctx.data(vec![1; 100]), ctx.data(vec![0; 100]));
    ctx.parallel_for(100, double(&x, &y))?;
    assert_error_like(
        y.to_vec(),
        ErrorKind::OutOfMemory,
        "cannot …: out of memory for 400 bytes",
    );
    ctx.finish()?;
    assert_eq!(x.to_vec()?, [1; 100]);
    ration.store(usize::MAX, Ordering::SeqCst);
    ctx.parallel_for(100, double(&x, &y))?;
    assert_eq!(y.to_vec()?, [2; 100]);
    Ok(())
}

fn a_recording_that_gets_no_memory_is_refused(case: &Case) -> Result<()> {
    let (ctx, _) = rationed(case, 1);
    let (x, y) = (ctx.data(vec![1; 100]), ctx.data(vec![0; 100]));
    let message = format!(
        "cannot keep the data of `recording` on {}: out of memory for 400 bytes",
        case.place
    );
    let refused = ctx.record(|ctx| ctx.parallel_for(100, double(&x, &y)));
    assert_error(refused, ErrorKind::OutOfMemory, &message);
    ctx.parallel_for(100, add(1, &y))?;
    assert_eq!(y.to_vec()?, [1; 100]);
    Ok(())
}

fn more_than_any_memory_holds_is_an_error(case: &Case) -> Result<()> {
    let ctx = case.context();
    let huge = ctx.empty(1 << 58)?;
    let launched = ctx.parallel_for(1, count_from(0, &huge));
    let error = launched.and_then(|()| huge.at(0)?.get()).unwrap_err();
    // An adapter has a largest buffer, however much memory is free.
    let is_capped = ctx.engine() == warploom::Engine::Wgpu;
    let kind = if is_capped {
        ErrorKind::Limit
    } else {
        ErrorKind::OutOfMemory
    };
    assert_eq!(error.kind(), kind, "{error}");
    ctx.host_task(huge.output(), |_| unreachable!())?;
    assert_error(
        huge.to_vec(),
        ErrorKind::OutOfMemory,
        "cannot run `host task`: out of memory for 1152921504606846976 bytes",
    );
    ctx.finish()
}

fn a_copy_that_fails_is_tried_again_by_the_next_task_to_need_it(case: &Case) -> Result<()> {
    let is_broken = Arc::new(AtomicBool::new(true));
    let seen = Arc::clone(&is_broken);
    let copy: warploom_testkit::Hook<hal::Transfer> =
        Arc::new(move |_| match seen.load(Ordering::SeqCst) {
            true => Err(hal::Error::Driver("bus error".to_owned())),
            false => Ok(()),
        });
    let ctx = case.hooked(move |device| device.before_transfer = copy.clone());
    let (x, y) = (ctx.data(vec![1]).named("x"), ctx.empty(1)?.named("y"));
    let failed = |copy| format!("cannot copy {copy} {}: bus error", case.place);
    ctx.parallel_for(1, double(&x, &y))?;
    assert_error(ctx.finish(), ErrorKind::Device, &failed("`x` to"));

    is_broken.store(false, Ordering::SeqCst);
    ctx.parallel_for(1, double(&x, &y))?;
    ctx.finish()?;
    is_broken.store(true, Ordering::SeqCst);
    assert_error(y.to_vec(), ErrorKind::Device, &failed("`y` from"));
    is_broken.store(false, Ordering::SeqCst);
    assert_eq!(y.to_vec()?, [2]);
    ctx.finish()
}

/// Only the emulator's memory can be made this small. A GPU has room for all.
fn another_user_of_the_gpu_takes_its_memory(case: &Case) -> Result<()> {
    const MIB: usize = 1 << 20;
    let program = || -> Result<()> {
        let ctx = case.context();
        // The first six can share blocks, and each of the rest needs others to be freed.
        let len = |n: usize| MIB / 4 - n.saturating_sub(5) * 1024;
        let data = Vec::from_iter((0..12).map(|n| ctx.data(vec![1; len(n)])));
        ctx.parallel_for(1, add(0, &data[0]))?;
        ctx.finish()?;
        let (free, total) = driver::memory();
        let is_small = total == 32 * MIB;
        let _theirs = is_small.then(|| Memory::holding(&vec![0; (free - 3 * MIB) / 4]));
        for pair in data.windows(2) {
            ctx.parallel_for(1, add_each(&pair[0], &pair[1]))?;
        }
        assert_eq!(data[11].at(0)?.get()?, 12);
        assert_eq!(ctx.counters().evictions > 0, is_small);
        Ok(())
    };
    output_of(&[("WARPLOOM_EMULATE_MEMORY", "33554432")], || {
        program().unwrap()
    });
    Ok(())
}

run!(on_devices:
    tasks_make_do_with_the_memory_that_there_is,
    a_task_that_gets_no_memory_fails_and_a_later_one_need_not,
    an_input_that_gets_no_memory_is_intact,
    a_recording_that_gets_no_memory_is_refused,
    a_copy_that_fails_is_tried_again_by_the_next_task_to_need_it,
);
run!(everywhere: more_than_any_memory_holds_is_an_error);
run!(on_cuda: another_user_of_the_gpu_takes_its_memory);
