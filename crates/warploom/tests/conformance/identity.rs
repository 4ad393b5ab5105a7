//! Where a thread stands in its launch.

use warploom::prelude::*;
use warploom::{Dim3, Hierarchy};

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Identity {
    /// Each is the thread's rank in the group, and the group's size.
    in_launch: (usize, usize),
    in_block: (usize, usize),
    in_warp: (usize, usize),
    block_index: usize,
    warp_index: usize,
    thread_idx: [usize; 3],
    block_idx: [usize; 3],
    global_idx: [usize; 3],
    block_dim: [usize; 3],
    grid_dim: [usize; 3],
}

#[device]
fn slowest_first(Dim3 { x, y, z }: Dim3) -> [usize; 3] {
    [z, y, x]
}

#[kernel]
fn identify(t: Thread, out: Out<[Identity]>) {
    let (block, warp) = (t.block(), t.warp());
    out[t.rank()] = Identity {
        in_launch: (t.rank(), t.size()),
        in_block: (block.rank(), block.size()),
        in_warp: (warp.rank(), warp.size()),
        block_index: block.index(),
        warp_index: warp.index(),
        thread_idx: slowest_first(t.thread_idx()),
        block_idx: slowest_first(t.block_idx()),
        global_idx: slowest_first(t.global_idx()),
        block_dim: slowest_first(t.block_dim()),
        grid_dim: slowest_first(t.grid_dim()),
    };
}

fn check(ctx: &Context, shape: Hierarchy, grid_dim: [usize; 3], block_dim: [usize; 3]) {
    let [blocks, threads] = [grid_dim, block_dim].map(|extent| extent.iter().product::<usize>());
    let out = ctx.data(vec![Identity::default(); blocks * threads]);
    ctx.launch(shape, identify(&out)).unwrap();

    let position = |rank: usize, [_, y, x]: [usize; 3]| [rank / x / y, rank / x % y, rank % x];
    for (rank, found) in out.to_vec().unwrap().into_iter().enumerate() {
        let (block, thread) = (rank / threads, rank % threads);
        let (block_idx, thread_idx) = (position(block, grid_dim), position(thread, block_dim));
        let expected = Identity {
            in_launch: (rank, blocks * threads),
            in_block: (thread, threads),
            in_warp: (thread % 32, (threads - thread / 32 * 32).min(32)),
            block_index: block,
            warp_index: thread / 32,
            thread_idx,
            block_idx,
            global_idx: [0, 1, 2].map(|n| block_idx[n] * block_dim[n] + thread_idx[n]),
            block_dim,
            grid_dim,
        };
        assert_eq!(found, expected, "{shape}");
    }
}

fn one_axis(ctx: &Context) {
    for (blocks, threads) in [(1, 1), (3, 45), (2, 1024)] {
        let shape = par(blocks).con(threads);
        check(ctx, shape, [1, 1, blocks], [1, 1, threads]);
    }
}

fn two_axes(ctx: &Context) {
    check(ctx, par([3, 2]).con([5, 7]), [1, 3, 2], [1, 5, 7]);
    check(ctx, par([2, 1]).con([3, 64]), [1, 2, 1], [1, 3, 64]);
    check(ctx, par(2).con([33, 1]), [1, 1, 2], [1, 33, 1]);
}

/// CUDA's own blocks are at most 64 deep.
fn three_axes(ctx: &Context) {
    for (grid, block) in [
        ([2, 3, 4], [3, 5, 7]),
        ([3, 1, 1], [2, 3, 32]),
        ([2, 1, 2], [70, 1, 1]),
    ] {
        check(ctx, par(grid).con(block), grid, block);
    }
}

on_every_place!(one_axis, two_axes, three_axes);
