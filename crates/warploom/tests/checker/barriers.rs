//! Barriers that only part of a group reaches.

use warploom::prelude::*;

use crate::bugs::zeros;

#[kernel]
fn in_a_branch<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    if MENDED && t.rank() >= x.len() {
        return;
    }
    if t.rank() < x.len() {
        let mirrored = x[x.len() - 1 - t.rank()];
        t.sync(); // in_a_branch
        x[t.rank()] = mirrored;
    }
}

#[kernel]
fn one_in_each_arm<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    if MENDED || t.rank() < 32 {
        t.sync(); // one_in_each_arm
        x[t.rank()] = 1;
    } else {
        x[t.rank()] = 2;
        t.sync(); // one_in_each_arm
    }
}

#[kernel]
fn uneven_rounds<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let end = if MENDED {
        x.len().next_multiple_of(64)
    } else {
        x.len()
    };
    for i in (t.rank()..end).step_by(64) {
        t.sync(); // uneven_rounds
        if i < x.len() {
            x[i] = 1;
        }
    }
}

#[kernel]
fn skipped_round<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    for round in 0..4 {
        let is_idle = round == t.rank() % 4;
        if is_idle && !MENDED {
            continue;
        }
        x[t.rank()] += u32::from(!is_idle);
        t.sync(); // skipped_round
    }
}

#[device]
fn stage<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    if t.rank() < x.len() {
        x[t.rank()] = 1;
    } else if !MENDED {
        return;
    }
    t.sync(); // helper_returns_early
}

#[kernel]
fn helper_returns_early<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    stage::<MENDED>(t, x);
    t.sync(); // helper_returns_early
}

#[device]
fn sync_if_below(t: Thread, end: usize) {
    if t.rank() >= end {
        return;
    }
    t.sync(); // work_after_the_helper
}

#[kernel]
fn work_after_the_helper<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    x[t.rank()] = 1;
    sync_if_below(t, 50);
    if !MENDED {
        x[t.rank()] = 2;
    }
}

#[kernel]
fn collective_in_a_branch<const MENDED: bool>(t: Thread, out: &mut [u32]) {
    let counts = t.rank() % 2 == 1;
    if MENDED || counts {
        out[t.rank()] = t.block().scan(u32::from(counts), Sum); // collective_in_a_branch
    }
}

#[kernel]
fn own_exit_test<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let mut left = t.rank();
    while (if MENDED { t.reduce(left, Max) } else { left }) > 0 {
        left /= 2;
        t.sync(); // own_exit_test
    }
    x[t.rank()] = 1;
}

#[kernel]
fn some_blocks_only<const MENDED: bool>(t: Thread) {
    if MENDED || t.block().index() > 0 {
        t.sync(); // some_blocks_only
    }
}

#[kernel]
fn blocks_part_ways<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    if MENDED || t.block().index() == 0 {
        t.sync(); // blocks_part_ways
    } else {
        x[t.rank()] = 1;
        t.sync(); // blocks_part_ways
    }
}

bugs! {
    |ctx|
    in_a_branch: "only part of a block reaches this barrier"
        => ctx.launch(con(64), in_a_branch::<MENDED>(&zeros(ctx, 50)));
    one_in_each_arm: "threads wait at different barriers"
        => ctx.launch(con(64), one_in_each_arm::<MENDED>(&zeros(ctx, 64)));
    uneven_rounds: "only part of a block reaches this barrier"
        => ctx.launch(con(64), uneven_rounds::<MENDED>(&zeros(ctx, 100)));
    skipped_round: "threads wait at a barrier in different rounds"
        => ctx.launch(con(64), skipped_round::<MENDED>(&zeros(ctx, 64)));
    helper_returns_early: "threads wait at different barriers"
        => ctx.launch(con(64), helper_returns_early::<MENDED>(&zeros(ctx, 50)));
    work_after_the_helper: "only part of a block reaches this barrier"
        => ctx.launch(con(64), work_after_the_helper::<MENDED>(&zeros(ctx, 64)));
    collective_in_a_branch: "only part of a block reaches this barrier"
        => ctx.launch(con(64), collective_in_a_branch::<MENDED>(&zeros(ctx, 64)));
    own_exit_test: "only part of a block reaches this barrier"
        => ctx.launch(con(64), own_exit_test::<MENDED>(&zeros(ctx, 64)));
    some_blocks_only: "only part of a grid reaches this barrier"
        => ctx.launch(con(3).con(32), some_blocks_only::<MENDED>());
    blocks_part_ways: "threads wait at different barriers"
        => ctx.launch(con(2).con(32), blocks_part_ways::<MENDED>(&zeros(ctx, 64)));
}
