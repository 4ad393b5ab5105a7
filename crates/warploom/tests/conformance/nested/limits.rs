//! The limits on depth, pending launches and blocks, at their edges.

use warploom::Refusal::{self, TooDeep, TooManyBlocks, TooManyPending};
use warploom::prelude::*;

use crate::places::Opener;
use Ordering::Relaxed;

#[kernel]
fn dive(t: Thread, to_depth: usize, deepest: &mut [usize; 3]) {
    *deepest = [t.depth(), t.max_depth(), t.max_pending()];
    if t.depth() < to_depth {
        launch!(con(1), dive(to_depth, deepest)); // dive
    }
}

fn dive_to(ctx: &Context, depth: usize) -> warploom::Result<[usize; 3]> {
    let deepest = ctx.scalar([9; 3]);
    ctx.launch(con(1), dive(depth, &deepest))?;
    deepest.get()
}

fn the_default_depth_is_1024(ctx: &Context) {
    assert_says!(
        dive_to(ctx, 1025),
        Fault,
        "kernel `dive` failed at <dive>: cannot launch `dive`: it would be at depth 1025, and the \
         limit is 1024; raise it with `Context::builder().max_depth(..)`, in block 0, thread 0, at \
         depth 1024; launched by `dive` at <dive> (8 times); and so on back to `dive`"
    );
    assert_eq!(dive_to(ctx, 1024), Ok([1024, 1024, 65_536]));
}

fn a_depth_of_0_refuses_the_first_child(opener: &Opener) {
    let ctx = opener.open(Context::builder().max_depth(0).max_pending(5));
    assert_says!(
        dive_to(&ctx, 1),
        Fault,
        "kernel `dive` failed at <dive>: cannot launch `dive`: it would be at depth 1, and the limit \
         is 0; raise it with `Context::builder().max_depth(..)`, in block 0, thread 0"
    );
    assert_eq!(dive_to(&ctx, 0), Ok([0, 0, 5]));
}

fn the_greatest_depth_is_no_trouble(opener: &Opener) {
    let ctx = opener.open(Context::builder().max_depth(u32::MAX).max_pending(1));
    assert_eq!(dive_to(&ctx, 3), Ok([3, u32::MAX as usize, 1]));
}

#[kernel]
fn tick(_: Thread, ticks: &Atomic<usize>) {
    ticks.fetch_add(1, Relaxed);
}

#[kernel]
fn flood(t: Thread, launches: usize, ticks: &Atomic<usize>) {
    for _ in t.share(0..launches) {
        launch!(con(1), tick(ticks)); // flood
    }
}

fn flood_with(ctx: &Context, launches: usize) -> warploom::Result<usize> {
    let ticks = ctx.scalar(0);
    ctx.launch(con(1), flood(launches, &ticks))?;
    ticks.get()
}

fn check_the_edge_of_pending(ctx: &Context, limit: usize) {
    assert_says!(
        flood_with(ctx, limit + 1),
        Fault,
        "kernel `flood` failed at <flood>: cannot launch `tick`: the task's pending launches are at \
         their limit of {limit}; raise it with `Context::builder().max_pending(..)`, in block 0, \
         thread 0"
    );
    assert_eq!(flood_with(ctx, limit), Ok(limit));
}

fn by_default_65536_may_be_pending(ctx: &Context) {
    check_the_edge_of_pending(ctx, 65_536);
}

fn one_or_none_may_be_pending(opener: &Opener) {
    for limit in [0, 1] {
        check_the_edge_of_pending(&opener.open(Context::builder().max_pending(limit)), limit);
    }
}

/// Each thread tries once, in each round.
#[kernel]
fn compete(t: Thread, rounds: u32, refused: &Atomic<usize>, ticks: &Atomic<usize>) {
    if t.rank() == 0 && rounds > 1 {
        launch_after!(con(100), compete(rounds - 1, refused, ticks));
    }
    t.sync();
    let tried = match t.rank() % 2 {
        0 => try_launch!(con(1), tick(ticks)),
        _ => try_launch_after!(con(2), tick_once(ticks)),
    };
    if tried == Err(TooManyPending) {
        refused.fetch_add(1, Relaxed);
    }
}

#[kernel]
fn tick_once(t: Thread, ticks: &Atomic<usize>) {
    ticks.fetch_add(t.rank(), Relaxed);
}

fn exactly_the_limit_is_admitted_and_refusals_take_no_room(opener: &Opener) {
    let ctx = opener.open(Context::builder().max_pending(10));
    let (refused, ticks) = (ctx.scalar(0), ctx.scalar(0));
    ctx.launch(con(100), compete(3, &refused, &ticks)).unwrap();
    assert_eq!((ticks.get(), refused.get()), (Ok(28), Ok(300 - 28)));
}

#[kernel]
fn try_each(_: Thread, huge: usize, tried: &mut [Result<(), Refusal>], ticks: &Atomic<usize>) {
    tried[0] = try_launch!(con(1), tick(ticks));
    tried[1] = try_launch!(par([huge, 0, huge]).con(1), tick(ticks));
    tried[2] = try_launch_after!(par(huge / 2).con(1), tick(ticks));
    tried[3] = try_launch_after!(par([huge, huge]).con(1), tick(ticks));
    tried[4] = try_launch_after!(par(3).con(1), tick(ticks));
    tried[5] = try_launch_after!(con(1), tick(ticks));
    tried[6] = try_launch_after!(par(0).con(1), tick(ticks));
}

fn trying_gives_each_refusal_and_zero_blocks_none(opener: &Opener) {
    let ctx = opener.open(Context::builder().max_depth(0).max_pending(1));
    let (tried, ticks) = (ctx.data(vec![Ok(()); 7]), ctx.scalar(0));
    ctx.launch(con(1), try_each(1 << 32, &tried, &ticks))
        .unwrap();
    let expected = [
        Err(TooDeep),
        Ok(()),
        Err(TooManyBlocks),
        Err(TooManyBlocks),
        Ok(()),
        Err(TooManyPending),
        Ok(()),
    ];
    assert_eq!((tried.to_vec(), ticks.get()), (Ok(expected.into()), Ok(3)));
}

#[kernel]
fn launch_grids(_: Thread, grid: [usize; 3], times: usize, ticks: &Atomic<usize>) {
    for _ in 0..times {
        launch!(par(grid).con(1), tick(ticks)); // grids
    }
}

fn a_grid_has_fewer_than_2_to_the_31_blocks(ctx: &Context) {
    let launch = |grid, times| {
        let ticks = ctx.scalar(0);
        ctx.launch(con(1), launch_grids(grid, times, &ticks))?;
        ticks.get()
    };
    for (grid, blocks) in [
        ([1, 1, 1 << 31], "2147483648"),
        ([1, 1 << 15, 1 << 16], "[32768, 65536]"),
        ([1 << 32, 1, 1 << 32], "[4294967296, 1, 4294967296]"),
    ] {
        assert_says!(
            launch(grid, 1),
            Fault,
            "kernel `launch_grids` failed at <grids>: cannot launch `tick`: it has {blocks} blocks, \
             and the limit is 2147483647; give each block more work, in block 0, thread 0"
        );
    }
    assert_says!(
        launch([1, 1, (1 << 31) - 1], 257),
        Fault,
        "kernel `launch_grids` failed at <grids>: cannot launch `tick`: its pending launches would \
         have 2^39 blocks or more; give each block more work, in block 0, thread 0"
    );
}

on_every_place!(
    the_default_depth_is_1024,
    by_default_65536_may_be_pending,
    a_grid_has_fewer_than_2_to_the_31_blocks,
);
on_every_place!(opening:
    a_depth_of_0_refuses_the_first_child,
    the_greatest_depth_is_no_trouble,
    one_or_none_may_be_pending,
    exactly_the_limit_is_admitted_and_refusals_take_no_room,
    trying_gives_each_refusal_and_zero_blocks_none,
);

#[test]
fn a_context_refuses_a_count_that_it_cannot_keep() {
    let builder = || Context::builder().place(Place::cpu_interp());
    assert_says!(
        builder().max_pending((1 << 24) + 1).build(),
        InvalidInput,
        "`max_pending` is 16777217, and can be at most 16777216"
    );
    assert_says!(
        builder().launch_history(usize::MAX).build(),
        InvalidInput,
        "`launch_history` is 18446744073709551615, and can be at most 16777216"
    );
    assert!(builder().max_pending(1 << 24).build().is_ok());
}
