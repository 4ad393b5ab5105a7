//! Races between a kernel and its descendants, and among those. A report also points at each launch.

use warploom::prelude::*;

use crate::bugs::zeros;

#[kernel]
fn copy_first(_: Thread, x: &mut [u32]) {
    x[1] = x[0]; // write_after_launch
}

#[kernel]
fn write_after_launch<const MENDED: bool>(_: Thread, x: &mut [u32]) {
    if MENDED {
        x[0] = 7;
    }
    launch!(con(1), copy_first(x)); // write_after_launch
    if !MENDED {
        x[0] = 7; // write_after_launch
    }
}

#[kernel]
fn produce(_: Thread, x: &mut [u32]) {
    x[0] = 7; // result_of_a_child
}

#[kernel]
fn consume(_: Thread, x: &mut [u32]) {
    x[1] = x[0];
}

#[kernel]
fn result_of_a_child<const MENDED: bool>(_: Thread, x: &mut [u32]) {
    launch!(con(1), produce(x)); // result_of_a_child
    if MENDED {
        launch_after!(con(1), consume(x));
    } else {
        x[1] = x[0]; // result_of_a_child
    }
}

#[kernel]
fn increment(t: Thread, part: &mut [u32]) {
    for i in t.share(0..part.len()) {
        part[i] += 1; // overlapping_children
    }
}

#[kernel]
fn overlapping_children<const MENDED: bool>(i: usize, x: &mut [u32]) {
    let end = 10 * (i + 1) + usize::from(!MENDED);
    launch!(par(2).con(4), increment(&mut x[10 * i..end])); // overlapping_children
}

#[kernel]
fn add_up(_: Thread, x: &[u32], total: &mut u32) {
    *total = x.iter().sum(); // launch_before_the_barrier
}

#[kernel]
fn launch_before_the_barrier<const MENDED: bool>(t: Thread, x: &mut [u32], total: &mut u32) {
    x[t.rank()] = 1; // launch_before_the_barrier
    if MENDED {
        t.sync();
    }
    if t.rank() == 0 {
        launch!(con(1), add_up(x, total)); // launch_before_the_barrier
    }
}

#[kernel]
fn look(_: Thread, x: &[u32], total: &mut u32) {
    *total = x.iter().sum(); // child_for_a_continuation
}

#[kernel]
fn child_for_a_continuation<const MENDED: bool>(t: Thread, x: &mut [u32], total: &mut u32) {
    x[t.rank()] = 1; // child_for_a_continuation
    t.block().sync();
    if t.rank() == 0 && MENDED {
        launch_after!(con(1), look(x, total));
    } else if t.rank() == 0 {
        launch!(con(1), look(x, total)); // child_for_a_continuation
    }
}

#[kernel]
fn step(_: Thread, x: &mut u32, more: u32) {
    *x += 1; // two_continuations
    if more > 0 {
        launch_after!(con(1), step(x, more - 1));
    }
}

#[kernel]
fn two_continuations<const MENDED: bool>(t: Thread, x: &mut u32) {
    if !MENDED || t.rank() == 0 {
        launch_after!(con(1), step(x, u32::from(MENDED))); // two_continuations
    }
}

#[kernel]
fn descend(_: Thread, x: &mut u32, levels: u32) {
    if levels > 0 {
        launch!(con(1), descend(x, levels - 1)); // different_depths
    } else {
        *x += 1; // different_depths
    }
}

/// Waves would order the two, but nothing promises that.
#[kernel]
fn different_depths<const MENDED: bool>(i: usize, x: &mut [u32]) {
    launch!(
        con(1),
        descend(&mut x[if MENDED { i } else { 0 }], 1 + 2 * i as u32)
    );
}

bugs! {
    |ctx|
    write_after_launch: "data race on `x[0]`"
        => ctx.launch(con(1), write_after_launch::<MENDED>(&zeros(ctx, 2)));
    result_of_a_child: "data race on `x[0]`"
        => ctx.launch(con(1), result_of_a_child::<MENDED>(&zeros(ctx, 2)));
    overlapping_children: "data race on `x["
        => ctx.parallel_for(5, overlapping_children::<MENDED>(&zeros(ctx, 51)));
    launch_before_the_barrier: "data race on `x["
        => ctx.launch(con(64), launch_before_the_barrier::<MENDED>(&zeros(ctx, 64), &ctx.scalar(0)));
    child_for_a_continuation: "data race on `x[" => {
        let call = child_for_a_continuation::<MENDED>(&zeros(ctx, 64), &ctx.scalar(0));
        ctx.launch(par(2).con(32), call)
    };
    two_continuations: "data race on `*x`"
        => ctx.launch(con(2), two_continuations::<MENDED>(&ctx.scalar(0)));
    different_depths: "data race on `x[0]`"
        => ctx.parallel_for(2, different_depths::<MENDED>(&zeros(ctx, 2)));
}
