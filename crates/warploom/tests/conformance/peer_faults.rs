//! Faults that users met in other projects' kernel languages. Each test names the public report.

use warploom::ErrorKind;
use warploom::prelude::*;

use crate::errors::marked_line;
use crate::places;

#[kernel]
fn guarded(i: usize, a: &[u32], n: u32, out: Out<[[bool; 2]]>) {
    let d = a[i];
    out[i] = [i == 0 || a[i - 1] < a[i], d != 0 && n / d > 1];
}

/// CubeCL pull request 1348.
fn logic_skips_its_right_side(ctx: &Context) {
    let a: Vec<u32> = (0..100).map(|i| i * 7 % 13).collect();
    let expected = (0..100).map(|i| [i == 0 || a[i - 1] < a[i], a[i] != 0 && 12 / a[i] > 1]);
    let out = ctx.data(vec![[false; 2]; 100]);
    ctx.parallel_for(100, guarded(&ctx.data(a.clone()), 12, &out))
        .unwrap();
    assert_eq!(out.to_vec(), Ok(expected.collect()));
}

#[device]
fn pick(c: bool) -> u32 {
    let v = if c { 1 } else { 0 };
    10 + v
}

/// CubeCL pull request 1351.
fn an_if_between_literals_follows_its_condition(ctx: &Context) {
    assert_maps!(ctx, pick, [true, false, true], bool => u32);
}

#[kernel]
fn halve(_: usize, rounds: &mut u32) {
    let mut step = 256 / 2;
    while step > 0 {
        step /= 2;
        *rounds += 1;
    }
}

/// CubeCL issue 1432.
fn a_variable_that_starts_as_a_constant_can_change(ctx: &Context) {
    let rounds = ctx.scalar(0);
    ctx.parallel_for(1, halve(&rounds)).unwrap();
    assert_eq!(rounds.get(), Ok(8));
}

#[device]
fn root_rounded_up(n: u32) -> u32 {
    for root in 0..n {
        if root * root >= n {
            return root;
        }
    }
    n
}

#[device]
fn sum_of_roots(n: u32) -> u32 {
    let mut sum = 0;
    for k in 0..3 {
        sum += root_rounded_up(n + k);
    }
    1000 + sum
}

/// CubeCL issue 441.
fn a_return_leaves_only_the_helper(ctx: &Context) {
    assert_maps!(ctx, sum_of_roots, 0..70, u32 => u32);
}

#[kernel]
fn read_a_neighbour(t: Thread, out: Out<[usize]>) {
    let (block, mut tile) = (t.block(), t.block().shared::<usize, 64>());
    tile[block.rank()] = block.index();
    block.sync();
    out[t.rank()] = tile[(block.rank() + 1) % 64];
}

/// CubeCL issue 1575.
fn each_block_has_shared_memory_of_its_own(ctx: &Context) {
    let out = ctx.data(vec![0; 64 * 64]);
    ctx.launch(par(64).con(64), read_a_neighbour(&out)).unwrap();
    assert_eq!(out.to_vec(), Ok((0..64 * 64).map(|i| i / 64).collect()));
}

#[kernel]
fn mark_and_multiply(_: usize, mark: &mut bool, product: Reduce<u32, Product>) {
    *mark = true;
    product.push(2);
}

/// CubeCL pull request 1349.
fn over_no_elements_nothing_runs_and_a_reduction_is_the_identity(ctx: &Context) {
    let (mark, product) = (ctx.scalar(false), ctx.scalar(9));
    ctx.parallel_for(0, mark_and_multiply(&mark, &product))
        .unwrap();
    assert_eq!((mark.get(), product.get()), (Ok(false), Ok(1)));
}

#[kernel]
fn visit(t: Thread, visits: &mut [u8]) {
    visits[t.block().index()] += 1;
}

/// CubeCL pull request 1388.
fn more_than_65535_blocks_all_run(ctx: &Context) {
    let visits = ctx.data(vec![0; 204_800]);
    ctx.launch(par(204_800).con(1), visit(&visits)).unwrap();
    assert!(visits.to_vec().unwrap() == [1; 204_800]);
}

#[device]
fn remainder((a, b): (i32, i32)) -> i32 {
    a % b
}

/// wgpu issue 9578.
fn a_remainder_has_the_sign_of_the_dividend(ctx: &Context) {
    assert_maps!(ctx, remainder, [(-1, 2), (1, -2), (-7, -4)], (i32, i32) => i32);
}

#[kernel]
fn part_ways(t: Thread, out: Out<[u32]>) {
    if t.rank() < 64 {
        t.block().sync(); // first barrier
        out[t.rank()] = 1;
    } else {
        t.block().sync(); // second barrier
    }
}

/// wgpu issue 4006. A GPU may name a thread from either side.
fn threads_at_different_barriers_are_a_fault(ctx: &Context) {
    let out = ctx.data(vec![0; 256]);
    ctx.launch(con(256), part_ways(&out)).unwrap();
    let error = out.to_vec().unwrap_err();
    let message = error.to_string();
    assert_eq!(error.kind(), ErrorKind::Fault, "{message}");
    assert!(message.contains("waits at this barrier while others wait at the one at"));
    for mark in ["first barrier", "second barrier"] {
        let line = marked_line(include_str!("peer_faults.rs"), mark);
        assert!(
            message.contains(&format!("{}:{line}:", file!())),
            "{message}"
        );
    }
}

#[kernel]
fn fail_before_a_barrier(t: Thread, done: &mut [u32]) {
    let mut tile = t.block().shared::<u32, 256>();
    let slot = t.block().rank() + usize::from(t.rank() == 4095);
    tile[slot] = 1; // tile
    t.block().sync();
    done[t.rank()] = tile[0];
}

/// Numba issue 3063.
fn a_fault_before_a_barrier_is_no_hang(ctx: &Context) {
    let done = ctx.data(vec![0; 4096]);
    ctx.launch(par(16).con(256), fail_before_a_barrier(&done))
        .unwrap();
    assert_eq!(
        fault!(done.to_vec(), "fail_before_a_barrier", "tile"),
        "index 256 is out of range for `tile` (length 256), in block 15, thread 255"
    );
}

#[kernel]
fn shuffle_sum(t: Thread, out: Out<[usize]>) {
    let mut sum = t.rank();
    for delta in [16, 8, 4, 2, 1] {
        sum += t.warp().shuffle_down(sum, delta);
    }
    out[t.rank()] = sum;
}

/// Numba issue 8433.
fn shuffles_add_up_a_warp(ctx: &Context) {
    let out = ctx.data(vec![0; 32]);
    ctx.launch(con(32), shuffle_sum(&out)).unwrap();
    assert_eq!(out.to_vec().unwrap()[0], 496);
}

on_every_place!(
    logic_skips_its_right_side,
    an_if_between_literals_follows_its_condition,
    a_variable_that_starts_as_a_constant_can_change,
    a_return_leaves_only_the_helper,
    each_block_has_shared_memory_of_its_own,
    over_no_elements_nothing_runs_and_a_reduction_is_the_identity,
    more_than_65535_blocks_all_run,
    a_remainder_has_the_sign_of_the_dividend,
    a_fault_before_a_barrier_is_no_hang,
    shuffles_add_up_a_warp,
);
on_every_place!(reported: threads_at_different_barriers_are_a_fault);

#[kernel]
fn double(i: usize, x: &mut [u32], sum: Reduce<u32, Sum>) {
    x[i] *= 2;
    sum.push(x[i]);
}

#[kernel]
fn copy(i: usize, from: &[u32], to: Out<[u32]>) {
    to[i] = from[i];
}

/// CubeCL issue 1641. No real place can be made to refuse a valid kernel.
#[test]
fn a_kernel_that_fails_to_compile_spoils_its_outputs_and_no_more() {
    let ctx = places::watched(|kernel| match &*kernel.name {
        "double" => Err(warploom_hal::Error::Compile("no room".to_owned())),
        _ => Ok(()),
    });
    let [x, y, z] = [1, 2, 3].map(|value| ctx.data(vec![value; 10]));
    ctx.parallel_for(10, double(&y, &ctx.scalar(0))).unwrap();
    ctx.parallel_for(10, copy(&y, &z)).unwrap();
    let error = z.to_vec().unwrap_err();
    assert_eq!(
        error.to_string(),
        "cannot compile `double` for cpu-interp: no room"
    );
    assert_eq!((error.kind(), y.to_vec()), (ErrorKind::Compile, Err(error)));
    ctx.parallel_for(10, copy(&x, &z)).unwrap();
    assert_eq!(z.to_vec().unwrap(), [1; 10]);
}
