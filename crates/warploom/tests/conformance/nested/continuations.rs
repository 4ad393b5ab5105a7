//! A continuation waits for its grid and all the descendants of that, and adds no depth.

use warploom::prelude::*;

use crate::places::Opener;
use Ordering::Relaxed;

#[kernel]
fn descend(t: Thread, to_depth: usize, threads: &Atomic<usize>) {
    threads.fetch_add(1, Relaxed);
    if t.rank() == 0 && t.depth() < to_depth {
        launch!(par(2).con(3), descend(to_depth, threads));
    }
}

#[kernel]
fn look(t: Thread, threads: &Atomic<usize>, seen: &mut [usize; 2]) {
    *seen = [threads.load(Relaxed), t.depth()];
}

/// The continuation comes first, and from a thread that launches no child.
#[kernel]
fn look_after_all(t: Thread, threads: &Atomic<usize>, seen: &mut [usize; 2]) {
    match t.rank() {
        0 => launch_after!(con(1), look(threads, seen)),
        rank => launch!(par(2).con(3), descend(rank, threads)),
    }
    threads.fetch_add(1, Relaxed);
}

fn it_follows_the_descendants_of_every_thread(ctx: &Context) {
    let (threads, seen) = (ctx.scalar(0), ctx.scalar([9; 2]));
    ctx.launch(par(5).con(2), look_after_all(&threads, &seen))
        .unwrap();
    assert_eq!(seen.get(), Ok([10 + 6 * 45, 0]));
}

#[kernel]
fn merge(_: Thread, x: &mut [u32], spare: &mut [u32]) {
    let half = x.len() / 2;
    let (mut left, mut right) = (0, half);
    for slot in spare.iter_mut() {
        if right == x.len() || (left < half && x[left] <= x[right]) {
            *slot = x[left];
            left += 1;
        } else {
            *slot = x[right];
            right += 1;
        }
    }
    launch_after!(par(x.len().div_ceil(8)).con(8), copy(spare, x));
}

#[kernel]
fn copy(t: Thread, from: &[u32], into: &mut [u32]) {
    for i in t.share(0..from.len()) {
        into[i] = from[i];
    }
}

#[kernel]
fn merge_sort(_: Thread, x: &mut [u32], spare: &mut [u32]) {
    let half = x.len() / 2;
    if half > 0 {
        launch_after!(con(1), merge(x, spare));
        launch!(con(1), merge_sort(&mut x[..half], &mut spare[..half]));
        launch!(con(1), merge_sort(&mut x[half..], &mut spare[half..]));
    }
}

fn it_follows_the_continuations_of_its_descendants(ctx: &Context) {
    let mut keys = Vec::from_iter((0..150_u32).map(|n| n.wrapping_mul(0x9e37_79b9) >> 20));
    let (x, spare) = (ctx.data(keys.clone()), ctx.data(vec![0; 150]));
    ctx.launch(con(1), merge_sort(&x, &spare)).unwrap();
    keys.sort_unstable();
    assert_eq!(x.to_vec(), Ok(keys));
}

#[kernel]
fn triple(_: Thread, x: &mut u64) {
    *x = x.wrapping_mul(3);
}

#[kernel]
fn iterate(t: Thread, rounds: u64, x: &mut u64) {
    *x = x.wrapping_add(rounds + t.depth() as u64);
    if rounds > 0 {
        launch!(con(1), triple(x));
        launch_after!(con(1), iterate(rounds - 1, x));
    }
}

fn a_chain_of_them_needs_no_more_depth_or_room(opener: &Opener) {
    let ctx = opener.open(Context::builder().max_depth(1).max_pending(2));
    let x = ctx.scalar(0);
    ctx.launch(con(1), iterate(600, &x)).unwrap();
    let round = |x: u64, n| x.wrapping_add(n).wrapping_mul(3);
    assert_eq!(x.get(), Ok((1..=600).rev().fold(0, round)));
}

on_every_place!(
    it_follows_the_descendants_of_every_thread,
    it_follows_the_continuations_of_its_descendants,
);
on_every_place!(opening: a_chain_of_them_needs_no_more_depth_or_room);
