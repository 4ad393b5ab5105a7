//! How many blocks a place holds, and that a cooperative launch can have exactly that many.

use warploom::prelude::*;
use warploom::{ErrorKind, Occupancy, Result};

use super::kernels::{MUCH_SHARED_MEMORY, rotate, rotate_through, survey};
use super::{assert_rotated, check_rotation, counting, halves, pair, threads_of};
use crate::cases::{Case, passes_with};
use crate::checks::{assert_error, assert_like};

const MANY_WORDS: usize = MUCH_SHARED_MEMORY / size_of::<u32>();

fn one_too_many(kernel: &str, place: &Place, held: Occupancy) -> String {
    let (blocks, processors, each) = (held.blocks(), held.processors, held.blocks_per_processor);
    let word = match place.to_string().starts_with("cuda") {
        true => "SMs",
        false => "workers",
    };
    format!(
        "cooperative launch of `{kernel}` needs {} blocks at once, but {place} holds {blocks} \
         ({processors} {word} x {each}); use con(Auto)",
        blocks + 1
    )
}

fn the_cpu_holds_what_an_h100_does(case: &Case) -> Result<()> {
    passes_with(&[("WARPLOOM_WORKERS", "4")], || {
        let ctx = case.context();
        let call = rotate(&counting(&ctx, 0), &ctx.scalar(0));
        let half = ctx.on(&halves(&case.place)[0]);
        for (threads, each) in [(32, 1056), (256, 264), (1024, 66)] {
            for (ctx, workers) in [(&ctx, 4), (&half, 2)] {
                let held = ctx.occupancy(con(1).con(threads), &call)?;
                assert_eq!(
                    (held.block_size, held.blocks_per_processor, held.processors),
                    (threads, each, workers)
                );
            }
        }
        let best = ctx.occupancy(con(Auto).con(Auto), &call)?;
        assert_eq!((best.block_size, best.blocks()), (1024, 264));
        Ok(())
    })
}

fn the_largest_grid_runs_and_one_block_more_is_refused(case: &Case) -> Result<()> {
    let ctx = case.context();
    for place in [&case.place, &halves(&case.place)[1]] {
        let (ctx, empty) = (ctx.on(place), counting(&ctx, 0));
        let held = ctx.occupancy(con(Auto).con(32), &rotate_through(&empty, MANY_WORDS))?;
        assert_eq!(held.processors, place.processors()?);

        let x = counting(&ctx, 32 * held.blocks());
        let launch =
            |ctx: &Context, blocks| ctx.launch(con(blocks).con(32), rotate_through(&x, MANY_WORDS));
        let message = one_too_many("rotate_through", place, held);
        assert_error(launch(&ctx, held.blocks() + 1), ErrorKind::Limit, &message);
        assert_error(
            ctx.record(|ctx| launch(ctx, held.blocks() + 1)),
            ErrorKind::Limit,
            &message,
        );
        launch(&ctx, held.blocks())?;
        assert_rotated(&x, 1)?;
    }
    Ok(())
}

fn the_largest_foreign_grid_runs_and_one_block_more_is_refused(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (survey, sms) = (survey(&ctx)?, ctx.empty(10_000)?);
    for place in [&case.place, &halves(&case.place)[1]] {
        let (ctx, arrived) = (ctx.on(place), ctx.scalar(0));
        let call = |blocks: usize| {
            let call = survey.call((blocks as u32, arrived.in_out(), sms.output()));
            call.shared_bytes(MUCH_SHARED_MEMORY)
        };
        let held = ctx.occupancy(con(32), &call(0))?;
        assert_eq!(held.processors, place.processors()?);
        // SAFETY: no GPU holds as many of these blocks as there are elements, and all run at once.
        let launch = |blocks| unsafe { ctx.launch_foreign(con(blocks).con(32), call(blocks)) };
        let message = one_too_many("survey", place, held);
        assert_error(launch(held.blocks() + 1), ErrorKind::Limit, &message);
        launch(held.blocks())?;
        assert_eq!(arrived.get()? as usize, held.blocks());
    }
    Ok(())
}

fn shared_memory_and_larger_blocks_leave_room_for_fewer(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = counting(&ctx, 0);
    let ours = |threads, words| ctx.occupancy(con(1).con(threads), &rotate_through(&x, words));
    let roomy = ours(32, 32)?.blocks_per_processor;
    assert!((1..roomy).contains(&ours(32, MANY_WORDS)?.blocks_per_processor));
    assert!((1..roomy).contains(&ours(1024, 1024)?.blocks_per_processor));

    let call = survey(&ctx)?.call((0, ctx.scalar(0).in_out(), x.output()));
    let foreign =
        |threads: usize, bytes| ctx.occupancy(con(threads), &call.clone().shared_bytes(bytes));
    let roomy = foreign(32, 0)?.blocks_per_processor;
    assert!((1..roomy).contains(&foreign(32, MUCH_SHARED_MEMORY)?.blocks_per_processor));
    assert!((1..roomy).contains(&foreign(1024, 0)?.blocks_per_processor));
    assert_eq!(foreign(32, 1 << 30)?.blocks(), 0);
    Ok(())
}

fn the_best_block_keeps_the_most_threads_running(case: &Case) -> Result<()> {
    let ctx = case.context();
    let call = survey(&ctx)?.call((0, ctx.scalar(0).in_out(), counting(&ctx, 0).output()));
    let best = ctx.occupancy(con(Auto), &call)?;
    assert_eq!(ctx.occupancy(con(best.block_size), &call)?, best);
    for threads in [32, 64, 128, 256, 512, 1024] {
        let other = ctx.occupancy(con(threads), &call)?;
        assert!(threads * other.blocks() <= best.block_size * best.blocks());
    }
    let plan = ctx.plan(con(Auto).con(Auto), &call)?;
    assert_eq!(plan.block_size(), best.block_size);
    assert!(threads_of(&plan) <= best.block_size * best.blocks());
    Ok(())
}

/// WebGPU promises a block only 16 KiB.
fn many_words(case: &Case) -> usize {
    MANY_WORDS / if case.place == Place::wgpu(0) { 4 } else { 1 }
}

fn con_auto_always_fits(case: &Case) -> Result<()> {
    let (ctx, pair) = (case.context(), pair(case));
    let overlapping = Place::grid([case.place.clone(), halves(&case.place)]);
    for place in [
        &case.place,
        &pair[1],
        &pair,
        &case.place.repeat(3),
        &overlapping,
    ] {
        let (ctx, empty) = (ctx.on(place), counting(&ctx, 0));
        for shape in [con(Auto).con(32), con(Auto).con(Auto).con(32)] {
            let plan = ctx.plan(shape, &rotate_through(&empty, many_words(case)))?;
            let x = counting(&ctx, threads_of(&plan));
            ctx.launch(shape, rotate_through(&x, many_words(case)))?;
            assert_rotated(&x, 1)?;
        }
    }
    let small = &case.place.partition(case.finest_scope())?[0];
    check_rotation(&ctx.on(small), con(Auto).con(Auto)).map(drop)
}

fn places_that_meet_on_the_same_processors_share_their_room(case: &Case) -> Result<()> {
    let ctx = case.context();
    let call = rotate_through(&counting(&ctx, 0), many_words(case));
    let (twice, held) = (
        ctx.on(&case.place.repeat(2)),
        ctx.occupancy(con(1).con(32), &call)?,
    );
    let half = held.blocks() / 2;
    twice.plan(con(2).con(half).con(32), &call)?;
    let refusal = twice.plan(con(2).con(half + 1).con(32), &call).unwrap_err();
    assert_like(
        &refusal.to_string(),
        &format!(
            "cooperative launch of `rotate_through` needs {} blocks at once, but {} holds {half} (…, \
             shared by 2 places); use con(Auto)",
            half + 1,
            case.place
        ),
    );
    Ok(())
}

fn a_grid_has_no_one_occupancy(case: &Case) -> Result<()> {
    let ctx = case.context().on(&Place::simulated(2));
    assert_error(
        ctx.occupancy(con(1).con(32), &rotate_through(&counting(&ctx, 0), 32)),
        ErrorKind::Unsupported,
        "cannot find an occupancy on the grid sim:0..2; choose one of its places with `on`",
    );
    Ok(())
}

run!([cpu_stream]: a_grid_has_no_one_occupancy);
run!([cpu_stream interp_stream]: the_cpu_holds_what_an_h100_does);
run!([cpu_stream cpu_graph cuda_stream cuda_graph]: the_largest_grid_runs_and_one_block_more_is_refused);
run!(on_cuda: the_largest_foreign_grid_runs_and_one_block_more_is_refused);
run!([cuda_stream]:
    shared_memory_and_larger_blocks_leave_room_for_fewer,
    the_best_block_keeps_the_most_threads_running,
);
run!(in_stream_mode: con_auto_always_fits, places_that_meet_on_the_same_processors_share_their_room);
