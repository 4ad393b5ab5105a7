//! A `CUstream` of the caller's is a place.

use warploom::prelude::*;
use warploom::{LoopDriver, Result};

use super::check_rotation;
use super::green_contexts::stream_of;
use super::tasks::{check_a_loop, check_each_kind_of_task, check_foreign_tasks};
use crate::cases::Case;
use crate::driver::{self, Memory};

/// With the stream's address.
pub fn new_stream() -> (Place, usize) {
    let stream = driver::new_stream();
    // SAFETY: it is of the first GPU's primary context, and is never destroyed.
    let place = unsafe { Place::cuda_stream(0, stream) };
    (place, stream.expose_provenance())
}

fn it_prints_compares_and_stays_whole(case: &Case) -> Result<()> {
    let ((place, address), (other, _)) = (new_stream(), new_stream());
    assert_eq!(place.to_string(), format!("cuda:0/stream@{address:#x}"));
    assert_ne!(place, other);
    assert_eq!(place.processors(), case.place.processors());
    assert_eq!(place.partition(Scope::Stream)?, place);
    assert_eq!(place.partition(Scope::Device)?, case.place);
    Ok(())
}

fn it_runs_any_task(case: &Case) -> Result<()> {
    let (place, address) = new_stream();
    let ctx = case.context().on(&place);
    assert_eq!(stream_of(&ctx)?, address);
    check_each_kind_of_task(&ctx)?;
    check_foreign_tasks(&ctx)?;
    assert_eq!(check_a_loop(&ctx)?, LoopDriver::Device);
    let two = Place::grid([place, new_stream().0]);
    check_rotation(&ctx.on(&two), con(4).con(32)).map(drop)
}

fn its_tasks_follow_what_the_caller_has_queued(case: &Case) -> Result<()> {
    let (place, address) = new_stream();
    let (ctx, stream) = (
        case.context().on(&place),
        std::ptr::with_exposed_provenance_mut(address),
    );
    let (x, staging) = (ctx.empty::<[u32]>(3)?, Memory::holding(&[0; 3]));
    let staged = staging.first().expose_provenance();
    for words in [[1, 2, 3], [4, 5, 6]] {
        // SAFETY: each memory has three words, and only this stream uses the caller's.
        unsafe {
            let source = Memory::holding(&words);
            driver::queue_copy(stream, (source.first(), staging.first()), 3).unwrap();
            ctx.stream_task(x.output(), move |stream, x| {
                driver::queue_copy(
                    stream.raw(),
                    (std::ptr::with_exposed_provenance(staged), x),
                    3,
                )
            })?;
        }
        assert_eq!(x.to_vec()?, words);
    }
    Ok(())
}

run!([cuda_stream]: it_prints_compares_and_stays_whole);
run!(on_cuda: it_runs_any_task, its_tasks_follow_what_the_caller_has_queued);
