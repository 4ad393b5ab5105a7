//! Waits that never end, or that end only if independent blocks happen to run together.

use warploom::prelude::*;

use crate::bugs::zeros;
use Ordering::{Acquire, Relaxed, Release};

#[kernel]
fn forgotten_unlock<const MENDED: bool>(t: Thread, lock: &Atomic<u32>) {
    while lock.swap(1, Acquire) == 1 {} // forgotten_unlock
    if MENDED || t.rank() % 2 == 1 {
        lock.store(0, Release);
    }
}

/// Each holds its first lock before either takes its second.
#[kernel]
fn opposite_orders<const MENDED: bool>(t: Thread, locks: &[Atomic<u32>]) {
    let first = if MENDED { 0 } else { t.rank() };
    while locks[first].swap(1, Acquire) == 1 {}
    while locks[1 - first].swap(1, Acquire) == 1 {} // opposite_orders
    locks[1 - first].store(0, Release);
    locks[first].store(0, Release);
}

#[kernel]
fn barrier_under_a_lock<const MENDED: bool>(t: Thread, lock: &Atomic<u32>) {
    while lock.compare_exchange(0, 1, Acquire, Relaxed).is_err() {} // barrier_under_a_lock
    if !MENDED {
        t.sync();
    }
    lock.store(0, Release);
    if MENDED {
        t.sync();
    }
}

#[kernel]
fn one_too_many<const MENDED: bool>(t: Thread, arrived: &Atomic<u32>) {
    arrived.fetch_add(1, Relaxed);
    let all = t.size() as u32 + u32::from(!MENDED);
    while arrived.load(Relaxed) < all {} // one_too_many
}

/// It never repeats itself.
#[kernel]
fn counting_spin<const MENDED: bool>(_: Thread, flag: &Atomic<u32>, tries: &mut u64) {
    let mut count = 0;
    loop {
        count += 1;
        let is_set = flag.load(Relaxed) == u32::from(!MENDED); // counting_spin
        if is_set {
            break;
        }
    }
    *tries = count;
}

#[kernel]
fn barrier_among_par_blocks(t: Thread, arrived: &Atomic<u32>) {
    arrived.fetch_add(1, Release);
    while (arrived.load(Acquire) as usize) < t.size() {} // barrier_among_par_blocks
}

#[kernel]
fn wait_as_a_block(t: Thread, flag: &Atomic<u32>) {
    flag.fetch_add(1, Relaxed);
    let mut seen = 0;
    while seen < 128 {
        seen = t.block().reduce(flag.load(Relaxed), Max); // wait_as_a_block
    }
}

#[kernel]
fn more_than_fit<const MENDED: bool>(_: Thread, lock: &Atomic<u32>) {
    while lock.swap(1, Acquire) == 1 {} // more_than_fit
    if MENDED {
        lock.store(0, Release);
    }
}

#[kernel]
#[allow(clippy::empty_loop, reason = "that is the bug")]
fn endless<const MENDED: bool>(_: Thread, lock: &Atomic<u32>) {
    while lock.swap(1, Acquire) == 1 {}
    lock.store(0, Release);
    if !MENDED {
        loop {} // endless
    }
}

/// It would pass if blocks started in order of rank.
#[kernel]
fn chained_scan<const MENDED: bool>(t: Thread, tickets: &Atomic<u32>, sums: &[Atomic<u32>]) {
    let turn = match MENDED {
        true => tickets.fetch_add(1, Relaxed) as usize,
        false => t.block().index(),
    };
    while turn > 0 && sums[turn - 1].load(Acquire) == 0 {} // chained_scan
    sums[turn].store(1, Release);
}

#[kernel]
fn wait_for_an_index<const MENDED: bool>(i: usize, done: &[Atomic<u32>]) {
    done[i].store(1, Release);
    let awaited = if MENDED { i } else { (i + 500) % done.len() };
    while done[awaited].load(Acquire) == 0 {} // wait_for_an_index
}

#[kernel]
fn raise(_: Thread, flag: &Atomic<u32>) {
    flag.store(1, Release);
}

#[kernel]
fn wait_for_a_child<const MENDED: bool>(_: Thread, flag: &Atomic<u32>) {
    launch!(con(1), raise(flag));
    while !MENDED && flag.load(Acquire) == 0 {} // wait_for_a_child
}

bugs! {
    |ctx|
    forgotten_unlock: "deadlock"
        => ctx.launch(par(2).con(8), forgotten_unlock::<MENDED>(&ctx.scalar(0)));
    opposite_orders: "deadlock" => ctx.launch(con(2), opposite_orders::<MENDED>(&zeros(ctx, 2)));
    barrier_under_a_lock: "deadlock"
        => ctx.launch(con(64), barrier_under_a_lock::<MENDED>(&ctx.scalar(0)));
    one_too_many: "deadlock" => ctx.launch(con(3).con(40), one_too_many::<MENDED>(&ctx.scalar(0)));
    counting_spin: "deadlock"
        => ctx.launch(con(1), counting_spin::<MENDED>(&ctx.scalar(0), &ctx.scalar(0)));
    barrier_among_par_blocks: "wait for a block that need not be running" => {
        let blocks = if MENDED { con(4) } else { par(4) };
        ctx.launch(blocks.con(32), barrier_among_par_blocks(&ctx.scalar(0)))
    };
    wait_as_a_block: "wait for a block that need not be running" => {
        let blocks = if MENDED { con(2) } else { par(2) };
        ctx.launch(blocks.con(64), wait_as_a_block(&ctx.scalar(0)))
    };
    more_than_fit: "deadlock, or a wait for a block that has no room to begin"
        => ctx.launch(par(5000).con(1), more_than_fit::<MENDED>(&ctx.scalar(0)));
    endless: "deadlock" => ctx.launch(con(1), endless::<MENDED>(&ctx.scalar(0)));
    chained_scan: "wait for a block that need not be running"
        => ctx.launch(par(8).con(1), chained_scan::<MENDED>(&ctx.scalar(0), &zeros(ctx, 8)));
    wait_for_an_index: "wait for a block that need not be running"
        => ctx.parallel_for(1000, wait_for_an_index::<MENDED>(&zeros(ctx, 1000)));
    wait_for_a_child: "deadlock" => ctx.launch(con(1), wait_for_a_child::<MENDED>(&ctx.scalar(0)));
}
