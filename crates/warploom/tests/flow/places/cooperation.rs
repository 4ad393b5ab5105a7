//! Launches whose blocks all meet make progress, however little they have to run on.

use std::thread;

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use super::callers_stream::new_stream;
use super::kernels::{MUCH_SHARED_MEMORY, rotate, rotate_through};
use super::{assert_rotated, check_rotation, counting, halves, pair};
use crate::cases::{Case, passes_with};
use crate::checks::{assert_error, graph_counts};

fn a_thousand_blocks_pass_barriers_on_two_workers(case: &Case) -> Result<()> {
    passes_with(&[("WARPLOOM_WORKERS", "2")], || {
        assert_eq!(case.place.processors()?, 2);
        let threads = check_rotation(&case.context(), con(1024).con(256))?;
        assert_eq!(threads, 1024 * 256);
        Ok(())
    })
}

fn more_places_than_workers_meet(case: &Case) -> Result<()> {
    passes_with(&[("WARPLOOM_WORKERS", "1")], || {
        let (ctx, parts) = (case.context(), case.place.partition(Scope::Split(12))?);
        for place in [
            case.place.repeat(12),
            halves(&case.place).repeat(6),
            parts,
            Place::simulated(12),
        ] {
            assert_eq!(
                check_rotation(&ctx.on(&place), con(12).con(3).con(32))?,
                12 * 96
            );
        }
        Ok(())
    })
}

/// Each launch keeps a stream while it waits for the others.
fn a_place_can_meet_itself_once_for_each_of_its_streams(case: &Case) -> Result<()> {
    let (ctx, streams) = (case.context(), case.place.partition(Scope::Stream)?);
    for place in [
        &case.place,
        &halves(&case.place)[0],
        &streams[0],
        &new_stream().0,
    ] {
        let most = place.partition(Scope::Stream)?.len();
        let meet = |times| check_rotation(&ctx.on(&place.repeat(times)), con(times).con(32));
        meet(most)?;
        let times = most + 1;
        let message = format!(
            "cannot launch `rotate` as con({times}).con(32): {times} launches must meet on {place}, \
             which runs {most} at a time; use par, or repeat it less"
        );
        assert_error(meet(times), ErrorKind::Unsupported, &message);
    }
    Ok(())
}

fn a_place_meets_one_of_its_own_streams(case: &Case) -> Result<()> {
    let ctx = case.context();
    for stream in &case.place.partition(Scope::Stream)? {
        let both = Place::grid([case.place.clone(), stream.clone()]);
        check_rotation(&ctx.on(&both), con(4).con(32))?;
    }
    Ok(())
}

fn the_two_engines_of_the_cpu_meet(case: &Case) -> Result<()> {
    let ctx = case.context().on(&"[cpu, cpu-interp]".parse()?);
    check_rotation(&ctx, con(2).con(3).con(32)).map(drop)
}

fn a_place_that_is_dealt_no_block_is_not_waited_for(case: &Case) -> Result<()> {
    let ctx = case.context().on(&pair(case).repeat(2));
    (1..4).try_for_each(|blocks| check_rotation(&ctx, con(blocks).con(32)).map(drop))
}

/// Each needs all of its place, and nothing orders them.
fn launches_that_need_the_same_processors_take_turns(case: &Case) -> Result<()> {
    const WORDS: usize = MUCH_SHARED_MEMORY / size_of::<u32>();
    let (ctx, halves) = (case.context(), halves(&case.place));
    let mut launches = Vec::new();
    for place in [&case.place, &case.place, &halves[0], &halves[1]] {
        let (ctx, empty) = (ctx.on(place), counting(&ctx, 0));
        let blocks = ctx
            .occupancy(con(1).con(32), &rotate_through(&empty, WORDS))?
            .blocks();
        launches.push((counting(&ctx, 32 * blocks), blocks, ctx));
    }
    for (x, blocks, ctx) in launches.iter().cycle().take(2 * launches.len()) {
        ctx.launch(con(*blocks).con(32), rotate_through(x, WORDS))?;
    }
    launches.iter().try_for_each(|(x, ..)| assert_rotated(x, 2))
}

fn threads_launch_on_overlapping_grids_at_once(case: &Case) -> Result<()> {
    let (ctx, pair) = (case.context(), pair(case));
    let reversed = pair.iter().rev().cloned().collect();
    let rotate_on = |place| {
        let (ctx, x, rounds) = (ctx.on(place), counting(&ctx, 128), ctx.scalar(2));
        (0..5).try_for_each(|_| ctx.launch(con(4).con(32), rotate(&x, &rounds)))?;
        assert_rotated(&x, 10)
    };
    let places = [&pair, &reversed, &pair[0], &case.place];
    thread::scope(|scope| {
        let threads = places.map(|place| scope.spawn(move || rotate_on(place)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })
}

fn a_graph_of_them_is_reused_and_given_another_size(case: &Case) -> Result<()> {
    let ctx = case.context().on(&halves(&case.place)[1]);
    let (small, large, rounds) = (counting(&ctx, 64), counting(&ctx, 256), ctx.scalar(1));
    for x in [&small, &small, &large] {
        ctx.launch(con(x.len() / 32).con(32), rotate(x, &rounds))?;
        ctx.finish()?;
    }
    assert_eq!(graph_counts(&ctx), [1, 1, 1]);
    assert_rotated(&small, 2).and(assert_rotated(&large, 1))
}

run!([cpu_stream cpu_graph interp_stream]: a_thousand_blocks_pass_barriers_on_two_workers);
run!([cpu_stream interp_stream]: more_places_than_workers_meet);
run!([cpu_stream cpu_graph]: the_two_engines_of_the_cpu_meet);
run!([cuda_stream]: a_place_can_meet_itself_once_for_each_of_its_streams, a_place_meets_one_of_its_own_streams);
run!(in_stream_mode: a_place_that_is_dealt_no_block_is_not_waited_for);
run!([cpu_stream cpu_graph cuda_stream cuda_graph]: launches_that_need_the_same_processors_take_turns);
run!(everywhere: threads_launch_on_overlapping_grids_at_once);
run!(in_graph_mode: a_graph_of_them_is_reused_and_given_another_size);
