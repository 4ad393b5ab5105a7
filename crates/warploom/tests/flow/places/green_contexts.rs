//! The parts of a GPU. The driver rounds their sizes, so these tests ask what it gave.

use std::collections::BTreeSet;
use std::sync::mpsc;

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use super::kernels::{MUCH_SHARED_MEMORY, survey};
use super::scopes::sizes;
use super::{check_rotation, halves};
use crate::cases::{Case, passes_with};
use crate::checks::{assert_error, assert_error_like, assert_invalid};
use crate::driver;
use crate::kernels::add;

/// The `CUstream` on which a handle's stream task runs.
pub fn stream_of(ctx: &Context) -> Result<usize> {
    let (sender, receiver) = mpsc::channel();
    // SAFETY: it queues nothing.
    unsafe {
        ctx.stream_task(ctx.token().in_out(), move |stream, _| {
            sender.send(stream.raw().expose_provenance())
        })
    }?;
    ctx.finish().map(|()| receiver.recv().unwrap())
}

fn the_parts_and_what_is_left_over_make_up_the_device(case: &Case) -> Result<()> {
    let (gpu, half) = (&case.place, &halves(&case.place)[1]);
    assert_eq!(gpu.processors()?, driver::multiprocessors());
    for (place, scope, least) in [
        (gpu, Scope::GreenContext, 8),
        (gpu, Scope::GreenContextOf(11), 11),
        (gpu, Scope::Split(2), gpu.processors()? / 4),
        (gpu, Scope::Split(3), 1),
        (half, Scope::GreenContext, 8),
        (half, Scope::Split(2), 1),
    ] {
        let (each, left_over) = sizes(place, scope)?;
        assert!(each.iter().all(|&size| size >= least), "{scope}: {each:?}");
        assert_eq!(each.iter().sum::<usize>() + left_over, place.processors()?);
        if let Scope::Split(parts) = scope {
            assert_eq!(each.len(), parts);
        }
    }
    assert_eq!(&gpu.partition(Scope::Split(1))?, gpu);
    assert_eq!(&halves(gpu).partition(Scope::Device)?, gpu);
    Ok(())
}

fn partitioning_again_makes_no_new_green_context(case: &Case) -> Result<()> {
    let green_contexts = |ctx: &Context| {
        let of = |half| Ok(driver::green_context_of(stream_of(&ctx.on(half))?));
        halves(&case.place)
            .iter()
            .map(of)
            .collect::<Result<Vec<_>>>()
    };
    let ctx = case.context();
    let first = green_contexts(&ctx)?;
    assert!(first[0] != first[1] && !first.contains(&0));
    assert_eq!(green_contexts(&ctx)?, first);
    assert_eq!(green_contexts(&case.context())?, first);
    Ok(())
}

fn each_stream_of_a_pool_is_a_place(case: &Case) -> Result<()> {
    let ctx = case.context();
    for place in [&case.place, &halves(&case.place)[1]] {
        let (streams, mut seen) = (place.partition(Scope::Stream)?, BTreeSet::new());
        let green_context = driver::green_context_of(stream_of(&ctx.on(place))?);
        for (number, stream) in streams.iter().enumerate() {
            assert_eq!(stream.to_string(), format!("{place}/stream:{number}"));
            assert_eq!(stream.processors(), place.processors());
            assert_eq!(&stream.partition(Scope::Stream)?, stream);
            let raw = stream_of(&ctx.on(stream))?;
            assert!(seen.insert(raw) && stream_of(&ctx.on(stream))? == raw);
            assert_eq!(driver::green_context_of(raw), green_context);
        }
        assert!(seen.len() > 1);
    }
    Ok(())
}

fn kernels_stay_on_the_sms_of_their_green_context(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (survey, halves) = (survey(&ctx)?, halves(&case.place));
    let mut taken = BTreeSet::new();
    for part in [&halves[0]].into_iter().chain(&super::halves(&halves[1])) {
        let (ctx, arrived) = (ctx.on(part), ctx.scalar(0));
        let call = |quorum, sms: &Data<[u32]>| {
            let call = survey.call((quorum as u32, arrived.in_out(), sms.output()));
            call.shared_bytes(MUCH_SHARED_MEMORY)
        };
        let full = ctx.occupancy(con(32), &call(0, &ctx.empty(0)?))?.blocks();
        let [filling, many, replayed] = [full, 500, 500].map(|len| ctx.empty(len).unwrap());
        // SAFETY: there is an element for each block, and only blocks that all run at once wait.
        unsafe {
            ctx.launch_foreign(con(full).con(32), call(full, &filling))?;
            ctx.launch_foreign(par(500).con(32), call(0, &many))?;
            ctx.record(|ctx| ctx.launch_foreign(par(500).con(32), call(0, &replayed)))?
                .replay()?;
        }
        let own = BTreeSet::from_iter(filling.to_vec()?);
        assert_eq!(own.len(), part.processors()?);
        assert!(own.is_superset(&BTreeSet::from_iter(many.to_vec()?)));
        assert!(own.is_superset(&BTreeSet::from_iter(replayed.to_vec()?)));
        assert!(
            own.iter().all(|&sm| taken.insert(sm)),
            "{part} shares an SM"
        );
    }
    Ok(())
}

fn parts_that_the_gpu_cannot_have_are_refused(case: &Case) -> Result<()> {
    let sms = case.place.processors()?;
    let more = sms + 1;
    assert_error_like(
        case.place.partition(Scope::Split(more)),
        ErrorKind::InvalidInput,
        &format!(
            "cannot divide cuda:0 into {more} parts: {sms} SMs cannot be split into {more} green \
             contexts; the driver gives 1 to …"
        ),
    );
    assert_invalid(
        case.place.partition(Scope::GreenContextOf(more)),
        &format!(
            "cannot divide cuda:0 into green contexts of {more} SMs: {sms} SMs give no green context \
             of {more}; ask for 1 to {sms}"
        ),
    );
    assert_invalid(
        case.place
            .partition(Scope::Stream)?
            .partition(Scope::Split(2)),
        "cannot divide cuda:0/stream:0 into 2 parts: a stream cannot be divided into green contexts; \
         divide its device",
    );
    let ctx = case.context();
    for name in ["cuda:0/split2:99", "cuda:0/green8:99", "cuda:0/stream:99"] {
        assert_error_like(
            ctx.on(&name.parse()?)
                .parallel_for(1, add(1, &ctx.data(vec![0]))),
            ErrorKind::InvalidInput,
            &format!("cannot open {name}: there is no part 99, only 0 to …"),
        );
    }
    Ok(())
}

fn an_old_driver_has_streams_but_no_green_contexts(case: &Case) -> Result<()> {
    passes_with(&[("WARPLOOM_EMULATE_DRIVER", "12000")], || {
        let ctx = case.context();
        let named = ctx.on(&"cuda:0/green8:0".parse()?);
        let x = ctx.data(vec![0]);
        for (result, doing) in [
            (
                case.place.partition(Scope::GreenContext).map(drop),
                "divide cuda:0 into green contexts",
            ),
            (
                case.place.partition(Scope::Split(2)).map(drop),
                "divide cuda:0 into 2 parts",
            ),
            (named.parallel_for(1, add(1, &x)), "open cuda:0/green8:0"),
        ] {
            let message = format!(
                "cannot {doing}: green contexts need a driver for CUDA 12.5 (release 555), but this \
                 one supports 12.0"
            );
            assert_error(result, ErrorKind::Unavailable, &message);
        }
        let streams = case.place.partition(Scope::Stream)?;
        let two = streams.iter().take(2).cloned().collect();
        check_rotation(&ctx.on(&two), con(4).con(32)).map(drop)
    })
}

run!([cuda_stream]:
    the_parts_and_what_is_left_over_make_up_the_device,
    partitioning_again_makes_no_new_green_context,
    each_stream_of_a_pool_is_a_place,
    parts_that_the_gpu_cannot_have_are_refused,
);
run!(on_cuda: kernels_stay_on_the_sms_of_their_green_context);
run!(emulated: an_old_driver_has_streams_but_no_green_contexts);
