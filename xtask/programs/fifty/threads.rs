//! Threads that work together, in blocks of 64.

use warploom::prelude::*;

#[kernel]
pub fn tree_sum(t: Thread, x: &[f32], y: &mut [f32]) {
    let (block, rank) = (t.block(), t.block().rank());
    let mut partial = block.shared::<f32, 64>();
    partial[rank] = x[t.rank()];
    let mut stride = 32;
    while stride > 0 {
        block.sync();
        if rank < stride {
            partial[rank] += partial[rank + stride];
        }
        stride /= 2;
    }
    if rank == 0 {
        y[block.index()] = partial[0];
    }
}

#[kernel]
pub fn warp_max(t: Thread, x: &[f32], y: &mut [f32]) {
    let mut peak = x[t.rank()];
    for step in 0..5 {
        peak = peak.max(t.warp().shuffle_xor(peak, 1 << step));
    }
    y[t.rank()] = peak;
}

#[kernel]
pub fn compact(t: Thread, keys: &[u32], u: &mut [u32]) {
    let is_kept = keys[t.rank()] % 3 == 0;
    let before = t.block().exclusive_scan(is_kept as u32, Sum);
    if is_kept {
        u[t.block().index() * 64 + before as usize] = keys[t.rank()];
    }
}

#[kernel]
pub fn standardise(t: Thread, x: &[f32], y: &mut [f32]) {
    let centred = x[t.rank()] - t.block().reduce(x[t.rank()], Sum) / 64.0;
    y[t.rank()] = centred / (t.block().reduce(centred * centred, Sum) / 63.0).sqrt();
}

#[kernel]
pub fn transpose(t: Thread, a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    let mut tile = t.block().shared::<[f32; 9], 8>();
    let (row, column) = (t.block().rank() / 8, t.block().rank() % 8);
    let (top, left) = (t.block().index() / 4 * 8, t.block().index() % 4 * 8);
    tile[row][column] = a[[top + row, left + column]];
    t.block().sync();
    m[[left + row, top + column]] = tile[column][row];
}

#[kernel]
pub fn tiled_gemm(t: Thread, a: &Array<f32, 2>, m: &mut Array<f32, 2>) {
    let mut left = t.block().shared::<[f32; 8], 8>();
    let mut right = t.block().shared::<[f32; 8], 8>();
    let (row, column) = (t.block().rank() / 8, t.block().rank() % 8);
    let (y, x) = (
        t.block().index() / 4 * 8 + row,
        t.block().index() % 4 * 8 + column,
    );
    let mut sum = 0.0;
    for start in (0..a.shape()[1]).step_by(8) {
        left[row][column] = a[[y, start + column]];
        right[row][column] = a[[start + row, x]];
        t.block().sync();
        for k in 0..8 {
            sum += left[row][k] * right[k][column];
        }
        t.block().sync();
    }
    m[[y, x]] = sum;
}

#[kernel]
pub fn bitonic_sort(t: Thread, keys: &[u32], u: &mut [u32]) {
    let rank = t.block().rank();
    let mut tile = t.block().shared::<u32, 64>();
    tile[rank] = keys[t.rank()];
    for level in 1..7usize {
        for step in (0..level).rev() {
            t.block().sync();
            let other = rank ^ (1 << step);
            let (mine, theirs) = (tile[rank], tile[other]);
            let wants_less = (rank < other) == ((rank >> level) & 1 == 0);
            t.block().sync();
            tile[rank] = if wants_less {
                mine.min(theirs)
            } else {
                mine.max(theirs)
            };
        }
    }
    u[t.rank()] = tile[rank];
}

#[kernel]
pub fn convolve(t: Thread, x: &[f32], taps: &[f32], y: &mut [f32]) {
    let (rank, first) = (t.block().rank(), t.block().index() * 64);
    let mut window = t.block().shared::<f32, 72>();
    for at in (rank..72).step_by(64) {
        window[at] = x.get(first + at).copied().unwrap_or(0.0);
    }
    t.block().sync();
    y[t.rank()] = (0..9usize).map(|k| taps[k] * window[rank + k]).sum();
}

#[kernel]
pub fn count_votes(t: Thread, threshold: f32, x: &[f32], counts: &[Atomic<u32>]) {
    let votes = t.warp().ballot(x[t.rank()] > threshold);
    if t.warp().rank() == 0 {
        counts[t.block().index()].fetch_add(votes.count_ones(), Ordering::Relaxed);
    }
}

#[kernel]
pub fn drawdown(t: Thread, prices: &[f32], y: &mut [f32]) {
    let peak = t.block().scan(prices[t.rank()], Max);
    let worst = t.block().reduce(1.0 - prices[t.rank()] / peak, Max);
    if t.block().rank() == 0 {
        y[t.block().index()] = worst;
    }
}
