//! Hierarchies and places that make no sense are refused before anything runs. Zero blocks make sense.

use warploom::prelude::*;
use warploom::{ErrorKind, Hierarchy, Result};

use super::kernels::{count_threads, rotate, rotate_through, visit};
use super::{assert_rotated, counting, pair};
use crate::cases::Case;
use crate::checks::{assert_error, assert_error_like, assert_invalid};
use crate::kernels::add;

/// The error of a launch, which its plan gives too.
fn refusal(ctx: &Context, shape: Hierarchy) -> Result<()> {
    let (x, rounds, tasks) = (counting(ctx, 128), ctx.scalar(1), ctx.counters().tasks);
    let launched = ctx.launch(shape, rotate(&x, &rounds));
    assert_eq!(ctx.plan(shape, &rotate(&x, &rounds)).map(drop), launched);
    assert_eq!(ctx.counters().tasks, tasks);
    assert_rotated(&x, 0).unwrap();
    launched
}

fn widths_must_fit_the_places(case: &Case) -> Result<()> {
    let (ctx, pair) = (case.context(), pair(case));
    for (place, outermost, asked) in [
        (&pair, con(3), "3 places"),
        (&pair, con(1), "1 place"),
        (&pair, con(0), "0 places"),
        (&pair, con([2, 2]), "4 places"),
        (&case.place, par(2), "2 places"),
    ] {
        let shape = outermost.con(2).con(32);
        let message = format!(
            "cannot launch `rotate` as {shape}: its outermost level is of {asked}, and {place} has {}",
            place.len()
        );
        assert_invalid(refusal(&ctx.on(place), shape), &message);
    }
    assert_invalid(
        refusal(&ctx, con(5).con(1).con(2).con(32)),
        "cannot launch `rotate` as (..).con(1).con(2).con(32): it has 4 levels, and a launch has at most 3",
    );
    ctx.finish()
}

fn a_grid_too_large_for_any_place_is_refused(case: &Case) -> Result<()> {
    let (ctx, pair) = (case.context(), pair(case));
    let first = &pair[0];
    for (place, shape, blocks) in [
        (first, con(1_000_000).con(32), 1_000_000),
        (first, con([1000, 1000, 2]).con(32), 2_000_000),
        (first, con([usize::MAX; 2]).con(32), u64::MAX),
        (&pair, con(2).con(1_000_000).con(32), 1_000_000),
    ] {
        let pattern = format!(
            "cooperative launch of `rotate` needs {blocks} blocks at once, but {first} holds …); use con(Auto)"
        );
        assert_error_like(refusal(&ctx.on(place), shape), ErrorKind::Limit, &pattern);
    }
    ctx.finish()
}

fn a_par_level_has_no_barrier(case: &Case) -> Result<()> {
    let ctx = case.context().on(&pair(case));
    for (shape, level) in [
        (par(32), "the innermost level"),
        (par(4).con(32), "the level of blocks"),
        (par(2).con(2).con(32), "the level of places"),
        (con(2).par(2).con(32), "the level of blocks"),
    ] {
        let pattern = format!(
            "cannot launch `rotate`: at crates/warploom/tests/flow/places/kernels.rs:…, `sync` waits \
             for the members of {level}, which is `par`; use con(..) for it"
        );
        assert_error_like(refusal(&ctx, shape), ErrorKind::InvalidInput, &pattern);
    }
    ctx.finish()
}

fn a_gpu_cannot_meet_the_cpu(case: &Case) -> Result<()> {
    assert_error(
        refusal(
            &case.context().on(&"[cuda:0, cpu]".parse()?),
            con(4).con(32),
        ),
        ErrorKind::Unsupported,
        "cannot launch `rotate` as con(4).con(32): cuda:0 and cpu cannot meet at a barrier; use par",
    );
    Ok(())
}

fn a_grid_has_at_least_one_place_and_not_too_many(case: &Case) -> Result<()> {
    let ctx = case.context();
    for (place, name) in [
        (Place::grid([]), "[]"),
        (case.place.repeat(0), "[]"),
        (case.place.repeat(usize::MAX), "[more than 4096 places]"),
        ("sim:0..99999999999".parse()?, "[more than 4096 places]"),
    ] {
        let message = format!("cannot use {name}: a grid needs from 1 to 4096 places");
        let (nowhere, x) = (ctx.on(&place), counting(&ctx, 1));
        assert_invalid(refusal(&nowhere, con(32)), &message);
        assert_invalid(nowhere.parallel_for(1, add(1, &x)), &message);
        assert_invalid(nowhere.host_task(x.input(), |_| {}), &message);
        assert_invalid(place.partition(Scope::Device), &message);
        assert_invalid(place.processors(), &message);
        assert_invalid(case.builder().place(place).build(), &message);
    }
    ctx.finish()
}

fn a_part_that_does_not_exist_is_refused(case: &Case) -> Result<()> {
    let ctx = case.context();
    for (name, why) in [
        (
            "cpu/split2:2",
            "there is no part 2 of … CPU workers: the last is part 1",
        ),
        (
            "cpu/stream:1",
            "there is no part 1 of … CPU workers: the last is part 0",
        ),
        ("cpu/split0:0", "the CPU splits into 1 to … parts, not 0"),
    ] {
        let grid = Place::grid([Place::cpu(), name.parse()?]);
        let pattern = format!("cannot open {name}: {why}");
        assert_error_like(
            refusal(&ctx.on(&grid), con(32)),
            ErrorKind::InvalidInput,
            &pattern,
        );
    }
    ctx.finish()
}

fn memory_that_a_launch_cannot_have_is_refused(case: &Case) -> Result<()> {
    #[kernel]
    fn scribble(t: Thread) {
        let mut scratch = t.storage::<u64>();
        scratch[t.rank()] = 1;
    }

    let (ctx, pair) = (case.context(), pair(case));
    let (ctx, first) = (ctx.on(&pair), &pair[0]);
    let call = rotate_through(&counting(&ctx, 64), 1 << 20);
    assert_error_like(
        ctx.launch(con(2).con(32), call),
        ErrorKind::Limit,
        &format!(
            "cannot launch `rotate_through`: it needs 4194304 bytes of shared memory, and a block on {first} has …"
        ),
    );
    assert_error_like(
        ctx.launch(par(2).scratch(usize::MAX).con(32), scribble()),
        ErrorKind::OutOfMemory,
        "cannot run `scribble`: it needs 2^64 or more bytes at once, and the memory limit of …",
    );
    ctx.finish()
}

fn zero_blocks_run_nothing(case: &Case) -> Result<()> {
    let (ctx, pair) = (case.context(), pair(case));
    let (x, rounds) = (counting(&ctx, 128), ctx.scalar(1));
    for (place, blocks) in [
        (&case.place, con(0)),
        (&pair, con([3, 0])),
        (&pair, con(2).con(0)),
    ] {
        let (ctx, threads) = (ctx.on(place), ctx.scalar(9));
        let nothing = |ctx: &Context| {
            ctx.launch(blocks.con(32), rotate(&x, &rounds))?;
            ctx.launch(par(0).con(32), visit(&x))?;
            ctx.parallel_for(5..5, add(1, &x))?;
            ctx.launch(blocks.con(32), count_threads(&threads))
        };
        nothing(&ctx)?;
        assert_eq!(threads.get()?, 0);
        threads.set(9)?;
        ctx.record(nothing)?.replay()?;
        assert_eq!(threads.get()?, 0);
    }
    assert_rotated(&x, 0)
}

run!(in_stream_mode:
    widths_must_fit_the_places,
    a_grid_too_large_for_any_place_is_refused,
    a_par_level_has_no_barrier,
    memory_that_a_launch_cannot_have_is_refused,
);
run!([cuda_stream]: a_gpu_cannot_meet_the_cpu);
run!([cpu_stream]: a_grid_has_at_least_one_place_and_not_too_many, a_part_that_does_not_exist_is_refused);
run!(everywhere: zero_blocks_run_nothing);
