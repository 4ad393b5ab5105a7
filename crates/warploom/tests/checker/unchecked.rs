//! Broken promises about unchecked indices. Only the checker ever runs these kernels with their bugs.

use warploom::prelude::*;

use crate::bugs::zeros;

#[kernel]
fn one_past_the_end<const MENDED: bool>(i: usize, x: &[u32], y: Out<[u32]>) {
    let next = if MENDED { (i + 1) % x.len() } else { i + 1 };
    // SAFETY: the checker tests it.
    y[i] = unsafe { *x.get_unchecked(next) }; // one_past_the_end
}

#[kernel]
fn no_guard<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    if !MENDED || t.rank() < x.len() {
        // SAFETY: the checker tests it.
        unsafe { *x.get_unchecked_mut(t.rank()) = 1 }; // no_guard
    }
}

/// The element is within the array, but in the next row.
#[kernel]
fn swapped_axes<const MENDED: bool>([i, j]: [usize; 2], a: &Array<u32, 2>, sum: Reduce<u32, Sum>) {
    let at = if MENDED { [i, j] } else { [j, i] };
    // SAFETY: the checker tests it.
    sum.push(unsafe { *a.get_unchecked(at) }); // swapped_axes
}

#[kernel]
fn small_tile<const MENDED: bool>(t: Thread) {
    let mut tile = t.block().shared::<u32, 32>();
    let i = if MENDED { t.block().rank() } else { t.rank() };
    // SAFETY: the checker tests it.
    unsafe { *tile.get_unchecked_mut(i) = 1 }; // small_tile
}

#[kernel]
fn long_window<const MENDED: bool>(i: usize, x: &[u32], y: Out<[u32]>) {
    let end = if MENDED { x.len().min(i + 3) } else { i + 3 };
    // SAFETY: the checker tests it.
    y[i] = unsafe { x.get_unchecked(i..end) }.iter().sum(); // long_window
}

bugs! {
    |ctx|
    one_past_the_end: "unchecked index out of range"
        => ctx.parallel_for(50, one_past_the_end::<MENDED>(&zeros(ctx, 50), &zeros(ctx, 50)));
    no_guard: "unchecked index out of range"
        => ctx.launch(par(2).con(32), no_guard::<MENDED>(&zeros(ctx, 50)));
    swapped_axes: "unchecked index out of range"
        => ctx.parallel_for([3, 2], swapped_axes::<MENDED>(&zeros(ctx, 6).reshape([3, 2])?, &ctx.scalar(0)));
    small_tile: "unchecked index out of range" => ctx.launch(par(2).con(32), small_tile::<MENDED>());
    long_window: "unchecked index out of range"
        => ctx.parallel_for(50, long_window::<MENDED>(&zeros(ctx, 50), &zeros(ctx, 50)));
}
