//! Thread kernels, and their barriers.

use warploom::prelude::*;

#[kernel]
fn rotate_in_block(t: Thread, rounds: usize, x: &mut [u32]) {
    let (block, mut value) = (t.block(), x[t.rank()]);
    let mut ring = block.shared::<u32, 100>();
    for round in 0..rounds {
        ring[block.rank()] = value;
        block.sync();
        value = ring[(block.rank() + 1) % block.size()];
        if round % 2 == 1 {
            block.sync();
            value += 1000;
        } else {
            block.sync();
        }
    }
    x[t.rank()] = value;
}

fn barriers_in_loops_and_branches(ctx: &Context) {
    for threads in [7, 64, 100] {
        let x = ctx.data((0..64 * threads as u32).collect());
        ctx.launch(par(64).con(threads), rotate_in_block(5, &x))
            .unwrap();
        let source = |i| (i / threads * threads + (i % threads + 5) % threads) as u32 + 2000;
        assert_eq!(
            x.to_vec().unwrap(),
            Vec::from_iter((0..64 * threads).map(source))
        );
    }
}

#[kernel]
fn mirror_survivors(t: Thread, x: &mut [u32]) {
    let mut copy = t.block().shared::<u32, 128>();
    if t.rank() >= x.len() {
        return;
    }
    copy[t.rank()] = x[t.rank()];
    t.block().sync();
    x[t.rank()] = copy[x.len() - 1 - t.rank()];
}

fn threads_that_returned_do_not_hold_up_a_barrier(ctx: &Context) {
    let x = ctx.data((0..70).collect());
    ctx.launch(con(128), mirror_survivors(&x)).unwrap();
    assert_eq!(x.to_vec().unwrap(), Vec::from_iter((0..70).rev()));
}

#[kernel]
fn meet_in_different_rounds(t: Thread, out: Out<[usize]>) {
    for round in 0..3 {
        if round == t.rank() % 3 {
            t.block().sync();
            out[t.rank()] = round;
        }
    }
}

fn lanes_keep_their_own_variables_across_a_barrier(ctx: &Context) {
    let out = ctx.data(vec![9; 64]);
    ctx.launch(con(64), meet_in_different_rounds(&out)).unwrap();
    assert_eq!(
        out.to_vec().unwrap(),
        Vec::from_iter((0..64).map(|rank| rank % 3))
    );
}

const TILE: usize = 8;

#[kernel]
fn tiled_product(t: Thread, n: usize, a: &[f32], b: &[f32], c: Out<[f32]>) {
    let mut a_tile = t.block().shared::<f32, { TILE * TILE }>();
    let mut b_tile = t.block().shared::<f32, { TILE * TILE }>();
    let (tile, within) = (t.rank() / (TILE * TILE), t.block().rank());
    let (y, x) = (within / TILE, within % TILE);
    let (row, column) = (tile / (n / TILE) * TILE + y, tile % (n / TILE) * TILE + x);
    let mut sum = 0.0;
    for start in (0..n).step_by(TILE) {
        a_tile[within] = a[row * n + start + x];
        b_tile[within] = b[(start + y) * n + column];
        t.block().sync();
        for k in 0..TILE {
            sum += a_tile[y * TILE + k] * b_tile[k * TILE + x];
        }
        t.block().sync();
    }
    c[row * n + column] = sum;
}

fn a_tiled_matrix_product(ctx: &Context) {
    let n = 24;
    let matrix = |modulus| Vec::from_iter((0..n * n).map(|i| (i % modulus) as f32));
    let (a, b) = (matrix(7), matrix(11));
    let entry = |i: usize| {
        (0..n)
            .map(|k| a[i / n * n + k] * b[k * n + i % n])
            .sum::<f32>()
    };
    let expected: Vec<_> = (0..n * n).map(entry).collect();
    let c = ctx.data(vec![0.0; n * n]);
    let call = tiled_product(n, &ctx.data(a), &ctx.data(b), &c);
    ctx.launch(par(9).con(TILE * TILE), call).unwrap();
    assert_eq!(c.to_vec().unwrap(), expected);
}

#[kernel]
fn grid_stride(t: Thread, x: &mut [u64]) {
    let mut i = t.rank();
    while i < x.len() {
        x[i] += i as u64;
        i += t.size();
    }
}

fn a_grid_stride_loop(ctx: &Context) {
    let x = ctx.data(vec![1; 1001]);
    ctx.launch(par(3).con(40), grid_stride(&x)).unwrap();
    assert_eq!(x.to_vec().unwrap(), Vec::from_iter(1..1002));
}

on_every_place!(
    barriers_in_loops_and_branches,
    threads_that_returned_do_not_hold_up_a_barrier,
    a_tiled_matrix_product,
    a_grid_stride_loop,
);
on_every_place!(reported: lanes_keep_their_own_variables_across_a_barrier);
