//! Shuffles from lanes that divergence has left out. Each warp here is partial, which is no mistake.

use warploom::prelude::*;

use crate::bugs::zeros;

#[kernel]
fn in_a_branch<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let (own, is_low) = (x[t.rank()], t.rank() < 16);
    if MENDED || is_low {
        let high = t.warp().shuffle_down(own, 16); // in_a_branch
        x[t.rank()] += if is_low { high } else { 0 };
    }
}

#[kernel]
fn after_a_return<const MENDED: bool>(t: Thread, x: &[u32], total: &mut u32) {
    if !MENDED && t.rank() >= x.len() {
        return;
    }
    let mut sum = if t.rank() < x.len() { x[t.rank()] } else { 0 };
    for step in 0..5 {
        sum += t.warp().shuffle_down(sum, 16 >> step); // after_a_return
    }
    if t.rank() == 0 {
        *total = sum;
    }
}

#[kernel]
fn uneven_rounds<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let end = if MENDED { 2 * t.size() } else { x.len() };
    for i in (t.rank()..end).step_by(t.size()) {
        let theirs = t.warp().shuffle_xor(i as u32, 1); // uneven_rounds
        if i < x.len() {
            x[i] = theirs;
        }
    }
}

#[kernel]
fn absent_leader<const MENDED: bool>(t: Thread, next: &Atomic<u32>, out: &mut [u32]) {
    if t.rank() % 3 == 1 {
        let (warp, mut base) = (t.warp(), 0);
        let leader = if MENDED {
            warp.active_mask().trailing_zeros() as usize
        } else {
            0
        };
        if warp.rank() == leader {
            base = next.fetch_add(32, Ordering::Relaxed);
        }
        out[t.rank()] = warp.broadcast(base, leader); // absent_leader
    }
}

bugs! {
    |ctx|
    in_a_branch: "shuffle from a lane that is not there"
        => ctx.launch(con(25), in_a_branch::<MENDED>(&zeros(ctx, 25)));
    after_a_return: "shuffle from a lane that is not there"
        => ctx.launch(con(25), after_a_return::<MENDED>(&zeros(ctx, 20), &ctx.scalar(0)));
    uneven_rounds: "shuffle from a lane that is not there"
        => ctx.launch(con(25), uneven_rounds::<MENDED>(&zeros(ctx, 30)));
    absent_leader: "shuffle from a lane that is not there"
        => ctx.launch(con(25), absent_leader::<MENDED>(&ctx.scalar(0), &zeros(ctx, 25)));
}
