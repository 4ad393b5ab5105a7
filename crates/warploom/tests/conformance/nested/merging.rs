//! Children that run in one wave are each a launch of their own.

use warploom::Dim3;
use warploom::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Identity {
    /// Those of the launch, of its grid and of the block.
    ranks: [usize; 3],
    sizes: [usize; 3],
    block: usize,
    thread_idx: Dim3,
    block_idx: Dim3,
    global_idx: Dim3,
    block_dim: Dim3,
    grid_dim: Dim3,
}

#[kernel]
fn identify(t: Thread, out: &mut [Option<Identity>]) {
    out[t.rank()] = Some(Identity {
        ranks: [t.rank(), t.grid().rank(), t.block().rank()],
        sizes: [t.size(), t.grid().size(), t.block().size()],
        block: t.block().index(),
        thread_idx: t.thread_idx(),
        block_idx: t.block_idx(),
        global_idx: t.global_idx(),
        block_dim: t.block_dim(),
        grid_dim: t.grid_dim(),
    });
}

const BLOCKS: [[usize; 3]; 3] = [[1, 1, 33], [1, 3, 2], [2, 3, 2]];

/// Launch `i` has `1 + i % 3` axes, and writes from `starts[i]` on.
#[kernel]
fn identify_all(i: usize, grids: &[[usize; 3]], starts: &[usize], out: &mut [Option<Identity>]) {
    let ([z, y, x], out) = (grids[i], &mut out[starts[i]..starts[i + 1]]);
    match i % 3 {
        0 => launch!(par(x).con(33), identify(out)),
        1 => launch!(par([y, x]).con([3, 2]), identify(out)),
        _ => launch!(par([z, y, x]).con([2, 3, 2]), identify(out)),
    }
}

fn identities(grid: [usize; 3], block: [usize; 3]) -> impl Iterator<Item = Option<Identity>> {
    let dim = |[z, y, x]: [usize; 3]| Dim3 { x, y, z };
    let index = |n: usize, [_, y, x]: [usize; 3]| [n / x / y, n / x % y, n % x];
    let threads: usize = block.iter().product();
    let size = threads * grid.iter().product::<usize>();
    (0..size).map(move |rank| {
        let (outer, inner) = (index(rank / threads, grid), index(rank % threads, block));
        Some(Identity {
            ranks: [rank, rank, rank % threads],
            sizes: [size, size, threads],
            block: rank / threads,
            thread_idx: dim(inner),
            block_idx: dim(outer),
            global_idx: dim([0, 1, 2].map(|axis| outer[axis] * block[axis] + inner[axis])),
            block_dim: dim(block),
            grid_dim: dim(grid),
        })
    })
}

/// A block finds its launch in one way if each has one block, and starts with a guess if not.
fn each_has_its_own_indices(ctx: &Context) {
    let widths: [fn(usize, usize) -> usize; 5] = [
        |_, _| 1,
        |_, _| 2,
        |i, axis| (i / 3 * 7 + axis) % 4,
        |i, _| if i < 3 { 5 } else { 1 },
        |i, _| if i < 27 { 1 } else { 5 },
    ];
    for width in widths {
        let (mut grids, mut starts, mut expected) = (Vec::new(), vec![0], Vec::new());
        for i in 0..30 {
            let grid = [2, 1, 0].map(|axis| if axis <= i % 3 { width(i, axis) } else { 1 });
            expected.extend(identities(grid, BLOCKS[i % 3]));
            grids.push(grid);
            starts.push(expected.len());
        }
        let out = ctx.data(vec![None; expected.len()]);
        ctx.parallel_for(30, identify_all(&ctx.data(grids), &ctx.data(starts), &out))
            .unwrap();
        for (found, expected) in out.to_vec().unwrap().iter().zip(&expected) {
            assert_eq!(found, expected);
        }
    }
}

const WIDTH: usize = 40;

/// The threads beyond the end of `x` leave before the first barrier.
#[kernel]
fn cooperate(t: Thread, x: &[u32], out: &mut [[u32; 5]]) {
    if t.rank() >= x.len() {
        return;
    }
    let (block, own) = (t.block(), x[t.rank()]);
    let (mut tile, mut scratch) = (block.shared::<u32, WIDTH>(), block.storage::<u32>());
    tile[block.rank()] = own;
    scratch[block.rank()] = own + scratch.len() as u32;
    block.sync();
    out[t.rank()] = [
        tile[block.rank() / 2],
        scratch[0],
        block.reduce(own, Sum),
        block.scan(own, Sum),
        t.warp().reduce(own, Sum),
    ];
}

/// Each child reads what its parent has just written.
#[kernel]
fn cooperate_in_rows(i: usize, starts: &[usize], x: &mut [u32], out: &mut [[u32; 5]]) {
    let (start, end) = (starts[i], starts[i + 1]);
    for (n, element) in x[start..end].iter_mut().enumerate() {
        *element = (start + n) as u32;
    }
    let shape = par((end - start).div_ceil(WIDTH) + i % 2).con(WIDTH);
    launch!(
        shape.scratch(WIDTH + 1),
        cooperate(&x[start..end], &mut out[start..end])
    );
}

fn each_has_its_own_barriers_collectives_and_shared_memory(ctx: &Context) {
    let (mut starts, mut expected) = (vec![0], Vec::new());
    for len in [0, 0, 1, 40, 41, 33, 200, 7, 79].repeat(4) {
        let row = Vec::from_iter((expected.len() as u32..).take(len));
        for block in row.chunks(WIDTH) {
            expected.extend((0..block.len()).map(|rank| {
                let warp = block.chunks(32).nth(rank / 32).unwrap();
                let sums = [block, &block[..=rank], warp].map(|part| part.iter().sum());
                [block[rank / 2], block[0] + 41, sums[0], sums[1], sums[2]]
            }));
        }
        starts.push(expected.len());
    }
    let (x, out) = (vec![0; expected.len()], vec![[0; 5]; expected.len()]);
    let (rows, out) = (starts.len() - 1, ctx.data(out));
    ctx.parallel_for(
        rows,
        cooperate_in_rows(&ctx.data(starts), &ctx.data(x), &out),
    )
    .unwrap();
    assert_eq!(out.to_vec().unwrap(), expected);
}

/// With one level, the launch is the block.
#[kernel]
fn total_as_one_group(t: Thread, x: &[u32], total: &mut u32) {
    let mut own = t.storage::<u32>();
    own[t.rank()] = t.share(0..x.len()).map(|i| x[i]).sum();
    t.sync();
    let all = t.grid().reduce(own[t.size() - 1 - t.rank()], Sum);
    if t.rank() == 0 {
        *total = all;
    }
}

#[kernel]
fn total_prefixes(t: Thread, x: &[u32], totals: &mut [u32]) {
    let (x, total) = (&x[..10 * t.rank()], &mut totals[t.rank()]);
    launch!(con(WIDTH).scratch(WIDTH), total_as_one_group(x, total));
}

fn one_block_is_a_whole_launch(ctx: &Context) {
    let (x, totals) = (ctx.data((0..110).collect()), ctx.data(vec![9; 12]));
    ctx.launch(par(3).con(4), total_prefixes(&x, &totals))
        .unwrap();
    let expected = (0..12).map(|n| (0..10 * n).sum());
    assert_eq!(totals.to_vec(), Ok(expected.collect()));
}

on_every_place!(
    each_has_its_own_indices,
    each_has_its_own_barriers_collectives_and_shared_memory,
    one_block_is_a_whole_launch,
);
