//! Stream tasks, and device memory that is adopted or lent.

use std::error::Error as _;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use warploom::prelude::*;
use warploom::{ErrorKind, LoopDriver, Result};

use crate::cases::Case;
use crate::checks::{assert_error, assert_error_like, assert_fault, assert_moved};
use crate::driver::{self, Memory};
use crate::kernels::{add, add_each, append, fail, is_below};

fn copy_on_a_stream(ctx: &Context, from: &Data<[u32]>, into: &Data<[u32]>) -> Result<()> {
    let len = from.len().min(into.len());
    // SAFETY: the copy is on the task's stream, and within both data.
    unsafe {
        ctx.stream_task((from.input(), into.output()), move |stream, pointers| {
            driver::queue_copy(stream.raw(), pointers, len)
        })
    }
}

fn a_stream_task_takes_its_turn_on_the_device(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (ctx.data(vec![1, 2]), ctx.empty::<[u32]>(4)?);
    for (digit, half) in [(3, y.part(..2)?), (4, y.part(2..)?)] {
        ctx.parallel_for(2, append(digit, &x))?;
        copy_on_a_stream(&ctx, &x, &half)?;
    }
    ctx.parallel_for(4, append(5, &y))?;
    assert_eq!(y.to_vec()?, [135, 235, 1345, 2345]);
    assert_moved(case, &ctx, [8, 16]);
    Ok(())
}

fn the_host_drives_a_loop_with_a_stream_task(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y, again) = (ctx.data(vec![1]), ctx.empty(1)?, ctx.scalar(true));
    let recording = ctx.record(|ctx| {
        copy_on_a_stream(&ctx.named("copy"), &x, &y)?;
        ctx.parallel_for(1, add_each(&y, &x))?;
        ctx.parallel_for(1, is_below(10, &x, &again))
    })?;
    let driver = recording.replay_while(&again)?;
    let expected = "its task `copy` is a stream task";
    assert!(
        matches!(&driver, LoopDriver::Host { reason, .. } if reason == expected),
        "{driver:?}"
    );
    assert_eq!(x.to_vec()?, [16]);
    Ok(())
}

fn a_stream_task_fails_like_any_other(case: &Case) -> Result<()> {
    let ctx = case.context();
    let [refused, panicked, spoilt, copy] = [7; 4].map(|n| ctx.data(vec![n]));
    // SAFETY: neither queues anything.
    unsafe {
        (ctx.named("gemm"))
            .stream_task(refused.in_out(), |_, _| Err(io::Error::other("status 13")))?;
        ctx.stream_task(panicked.in_out(), |_, _| -> Result<()> {
            panic!("no handle")
        })?;
    }
    ctx.parallel_for(1, add(1, &refused))?;
    ctx.parallel_for(1, fail(7, &spoilt))?;
    copy_on_a_stream(&ctx, &spoilt, &copy)?;
    ctx.parallel_for(1, fail(7, &copy))?;
    let error = refused.to_vec().unwrap_err();
    assert!(error.source().is_some_and(|own| own.is::<io::Error>()));
    assert_error(
        refused.to_vec(),
        ErrorKind::Foreign,
        "task `gemm` failed: status 13",
    );
    assert_error(
        panicked.to_vec(),
        ErrorKind::Panic,
        "task `stream task` panicked: no handle",
    );
    assert_fault(copy.to_vec(), 7);
    ctx.finish()
}

fn adopted_memory_is_used_in_place_and_handed_back_with_its_last_values(case: &Case) -> Result<()> {
    let (ctx, owner) = (case.limited_to(8), Arc::new(()));
    let memory = Memory::holding(&[1; 100]);
    // SAFETY: the memory is never freed, and is used again only once the owner has gone.
    let x = unsafe { ctx.adopt::<[u32]>(memory.first(), 100, Arc::clone(&owner)) }?;
    for by in [10, 100] {
        ctx.parallel_for(2, add_each(&ctx.data(vec![by; 2]), &x))?;
    }
    assert_moved(case, &ctx, [16, 0]);
    ctx.host_task(x.at(0)?.in_out(), |first| *first += 1000)?;
    ctx.finish()?;
    assert_eq!(Arc::strong_count(&owner), 2);
    x.at(2)?.set(5)?;
    drop(x);
    ctx.finish()?;
    assert_eq!(Arc::strong_count(&owner), 1);
    // SAFETY: as above.
    let left = unsafe { driver::read(memory.first(), 4) };
    assert_eq!(left, [1111, 111, 5, 1]);
    Ok(())
}

fn only_the_devices_own_memory_is_adopted(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (memory, mut on_the_host) = (Memory::holding(&[0; 4]), [0_u32; 4]);
    // SAFETY: each of these is refused.
    let adopt = |first, len| unsafe { ctx.adopt::<[u32]>(first, len, ()) };
    let refusals = [
        (
            adopt(on_the_host.as_mut_ptr(), 4),
            "the driver knows of no device memory there",
        ),
        (
            adopt(memory.first().wrapping_byte_add(1), 1),
            "its elements must be aligned to 4 bytes",
        ),
    ];
    for (refused, problem) in refusals {
        assert_error_like(
            refused,
            ErrorKind::InvalidInput,
            &format!("cannot adopt 0x…: {problem}"),
        );
    }
    Ok(())
}

fn lent_memory_has_the_values_so_far_and_keeps_what_is_written(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (ctx.data(vec![1, 2]), ctx.empty::<[u32]>(2)?);
    ctx.parallel_for(2, add(10, &x))?;
    let seen = ctx.lend((x.input(), y.output()), |(x, y)| {
        assert_error_like(
            ctx.finish(),
            ErrorKind::InvalidInput,
            "cannot wait inside a closure…",
        );
        // SAFETY: each has two words, and is lent for this.
        unsafe {
            driver::write(y, &[3, 4]);
            driver::read(x, 2)
        }
    })?;
    ctx.parallel_for(2, add_each(&x, &y))?;
    assert_eq!((seen, y.to_vec()?), (vec![11, 12], vec![14, 16]));

    let lend = AssertUnwindSafe(|| ctx.lend((x.input(), y.in_out()), |_| panic!("half way")));
    assert!(panic::catch_unwind(lend).is_err());
    let message = "the closure that this data was lent to panicked";
    assert_error(ctx.lend(y.input(), |_| ()), ErrorKind::Panic, message);
    assert_eq!(x.to_vec()?, [11, 12]);
    Ok(())
}

fn another_place_says_what_it_lacks(case: &Case) -> Result<()> {
    let (ctx, mut word) = (case.context(), 0_u32);
    let x = ctx.data(vec![1, 2]);
    // SAFETY: it is refused.
    let adopted = unsafe { ctx.adopt::<u32>(&raw mut word, (), ()) };
    for (refused, doing) in [
        (
            copy_on_a_stream(&ctx, &x.part(..1)?, &x.part(1..)?),
            "run a stream task",
        ),
        (ctx.lend(x.input(), drop), "lend device memory"),
        (adopted.map(drop), "adopt memory"),
    ] {
        let message = format!("cannot {doing} on {}: that needs a CUDA device", case.place);
        assert_error(refused, ErrorKind::Unsupported, &message);
    }
    Ok(())
}

run!(on_cuda:
    a_stream_task_takes_its_turn_on_the_device,
    the_host_drives_a_loop_with_a_stream_task,
    a_stream_task_fails_like_any_other,
    adopted_memory_is_used_in_place_and_handed_back_with_its_last_values,
    lent_memory_has_the_values_so_far_and_keeps_what_is_written,
);
run!([cuda_stream]: only_the_devices_own_memory_is_adopted);
run!([cpu_stream sim_stream]: another_place_says_what_it_lacks);
