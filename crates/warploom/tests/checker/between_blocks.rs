//! Races among blocks, and among the indices of an element kernel.

use warploom::prelude::*;

use crate::bugs::zeros;

#[kernel]
fn count<const MENDED: bool>(_: usize, plain: &mut u32, total: Reduce<u32, Sum>) {
    if MENDED {
        total.push(1);
    } else {
        *plain += 1; // count
    }
}

#[kernel]
fn smooth_in_place<const MENDED: bool>(i: usize, x: &mut [u32], y: Out<[u32]>) {
    let sum = x[i] + x[i + 1]; // smooth_in_place
    if MENDED {
        y[i] = sum;
    } else {
        x[i] = sum; // smooth_in_place
    }
}

/// The runtime gives both indices to one thread, but need not.
#[kernel]
fn far_apart<const MENDED: bool>(i: usize, x: &mut [u32]) {
    if i == 0 || i == 256 {
        x[if MENDED { i } else { 0 }] = 1; // far_apart
    }
}

#[kernel]
fn scatter(i: usize, targets: &[usize], out: &mut [usize]) {
    out[targets[i]] = i; // scatter
}

/// All differ if `are_distinct`, and otherwise the first and the last are the same.
fn targets(ctx: &Context, len: usize, are_distinct: bool) -> Data<[usize]> {
    let period = if are_distinct { len } else { len - 1 };
    ctx.data((0..len).map(|i| i % period).collect())
}

#[kernel]
fn wrong_pitch<const MENDED: bool>([row, column]: [usize; 2], out: &mut [u32]) {
    let pitch = if MENDED { 40 } else { 39 };
    out[row * pitch + column] = 1; // wrong_pitch
}

#[kernel]
fn transpose_in_place<const MENDED: bool>([i, j]: [usize; 2], a: &mut Array<u32, 2>) {
    if !MENDED || i < j {
        (a[[i, j]], a[[j, i]]) = (a[[j, i]], a[[i, j]]); // transpose_in_place
    }
}

#[kernel]
fn greatest<const MENDED: bool>(i: usize, plain: &mut usize, atomic: &Atomic<usize>) {
    if MENDED {
        atomic.fetch_max(i, Ordering::Relaxed);
    } else {
        *plain = i.max(*plain); // greatest
    }
}

#[kernel]
fn rank_in_the_block<const MENDED: bool>(t: Thread, out: Out<[u32]>) {
    let i = if MENDED { t.rank() } else { t.block().rank() };
    out[i] = 1; // rank_in_the_block
}

#[kernel]
fn narrow_barrier<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let next = x[(t.rank() + 1) % t.size()]; // narrow_barrier
    if MENDED {
        t.sync();
    } else {
        t.block().sync();
    }
    x[t.rank()] = next; // narrow_barrier
}

#[kernel]
fn one_barrier_a_round<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    for _ in 0..2 {
        let next = x[(t.rank() + 32) % t.size()]; // one_barrier_a_round
        t.sync();
        x[t.rank()] = next; // one_barrier_a_round
        if MENDED {
            t.sync();
        }
    }
}

#[kernel]
fn partial_sums<const MENDED: bool>(t: Thread, total: &mut u32) {
    let (mut partials, own) = (t.storage::<u32>(), t.block().reduce(1, Sum));
    if t.block().rank() == 0 {
        partials[t.block().index()] = own; // partial_sums
    }
    if MENDED {
        t.sync();
    }
    if t.rank() == 0 {
        *total = partials.iter().sum(); // partial_sums
    }
}

/// The last write follows all the reads but one, which is not among the latest.
#[kernel]
fn forgotten_reader<const MENDED: bool>(t: Thread, x: &mut u32, seen: Out<[u32]>) {
    let is_stray = t.rank() == 32 && !MENDED;
    if is_stray || t.block().index() == 2 {
        seen[t.rank()] = *x; // forgotten_reader
    }
    t.block().sync();
    if t.rank() == 64 {
        *x = 1; // forgotten_reader
    }
}

bugs! {
    |ctx|
    count: "data race on `*plain`"
        => ctx.parallel_for(1000, count::<MENDED>(&ctx.scalar(0), &ctx.scalar(0)));
    smooth_in_place: "data race on `x["
        => ctx.parallel_for(99, smooth_in_place::<MENDED>(&zeros(ctx, 100), &zeros(ctx, 99)));
    far_apart: "data race on `x[0]`"
        => ctx.parallel_for(100_000, far_apart::<MENDED>(&zeros(ctx, 257)));
    scatter: "data race on `out[0]`"
        => ctx.parallel_for(5000, scatter(&targets(ctx, 5000, MENDED), &ctx.data(vec![0; 5000])));
    wrong_pitch: "data race on `out["
        => ctx.parallel_for([9, 40], wrong_pitch::<MENDED>(&zeros(ctx, 360)));
    transpose_in_place: "data race on `a[["
        => ctx.parallel_for([6, 6], transpose_in_place::<MENDED>(&zeros(ctx, 36).reshape([6, 6])?));
    greatest: "data race on `*plain`"
        => ctx.parallel_for(300, greatest::<MENDED>(&ctx.scalar(0), &ctx.scalar(0)));
    rank_in_the_block: "data race on `out["
        => ctx.launch(par(2).con(32), rank_in_the_block::<MENDED>(&zeros(ctx, 64)));
    narrow_barrier: "data race on `x["
        => ctx.launch(con(3).con(40), narrow_barrier::<MENDED>(&zeros(ctx, 120)));
    one_barrier_a_round: "data race on `x["
        => ctx.launch(con(3).con(32), one_barrier_a_round::<MENDED>(&zeros(ctx, 96)));
    partial_sums: "data race on `partials["
        => ctx.launch(con(4).scratch(4).con(64), partial_sums::<MENDED>(&ctx.scalar(0)));
    forgotten_reader: "data race on `*x`"
        => ctx.launch(par(3).con(32), forgotten_reader::<MENDED>(&ctx.scalar(0), &zeros(ctx, 96)));
}
