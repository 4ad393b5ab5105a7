//! Atomics and fences that are too weak, too narrow or misplaced to order what they are meant to.

use warploom::prelude::*;

use crate::bugs::zeros;
use MemoryScope::{Block, Device};
use Ordering::{AcqRel, Acquire, Relaxed, Release};

#[kernel]
fn relaxed_store<const MENDED: bool>(t: Thread, flag: &Atomic<u32>, x: &mut [u32]) {
    if t.rank() == 0 {
        x[0] = 7; // relaxed_store
        flag.store(1, if MENDED { Release } else { Relaxed });
    } else {
        while flag.load(Acquire) == 0 {}
        x[t.rank()] = x[0]; // relaxed_store
    }
}

/// It does not wait, so the read is made only if the writer goes first.
#[kernel]
fn relaxed_load<const MENDED: bool>(t: Thread, flag: &Atomic<u32>, x: &mut [u32]) {
    if t.rank() == 1 {
        x[1] = 7; // relaxed_load
        flag.store(1, Release);
    } else if flag.load(if MENDED { Acquire } else { Relaxed }) == 1 {
        x[0] = x[1]; // relaxed_load
    }
}

#[kernel]
fn flag_too_soon<const MENDED: bool>(t: Thread, flag: &Atomic<u32>, x: &mut [u32]) {
    if t.rank() == 0 {
        if !MENDED {
            flag.store(1, Release);
        }
        x[0] = 7; // flag_too_soon
        if MENDED {
            flag.store(1, Release);
        }
    } else if flag.load(Acquire) == 1 {
        x[1] = x[0]; // flag_too_soon
    }
}

#[kernel]
fn counter_of_a_block<const MENDED: bool>(_: Thread, counter: &Atomic<u32>) {
    let counter = counter.scoped(if MENDED { Device } else { Block });
    counter.fetch_add(1, Relaxed); // counter_of_a_block
}

#[kernel]
fn counter_of_a_thread<const MENDED: bool>(_: Thread, counter: &Atomic<u32>) {
    let counter = counter.scoped(if MENDED { Block } else { MemoryScope::Thread });
    counter.fetch_add(1, Relaxed); // counter_of_a_thread
}

#[kernel]
fn one_side_too_narrow<const MENDED: bool>(t: Thread, flag: &Atomic<u32>, seen: &mut u32) {
    let narrow = flag.scoped(if MENDED { Device } else { Block });
    if t.rank() == 0 {
        flag.store(1, Relaxed); // one_side_too_narrow
    } else {
        *seen = narrow.load(Relaxed); // one_side_too_narrow
    }
}

#[kernel]
fn relaxed_unlock<const MENDED: bool>(_: Thread, lock: &Atomic<u32>, total: &mut u32) {
    while lock.compare_exchange(0, 1, Acquire, Relaxed).is_err() {}
    *total += 1; // relaxed_unlock
    lock.store(0, if MENDED { Release } else { Relaxed });
}

#[kernel]
fn relaxed_lock<const MENDED: bool>(_: Thread, lock: &Atomic<u32>, total: &mut u32) {
    while lock.swap(1, if MENDED { Acquire } else { Relaxed }) == 1 {}
    *total += 1; // relaxed_lock
    lock.store(0, Release);
}

#[kernel]
fn two_locks<const MENDED: bool>(t: Thread, locks: &[Atomic<u32>], total: &mut u32) {
    let lock = &locks[if MENDED { 0 } else { t.block().index() }];
    while lock.swap(1, Acquire) == 1 {}
    *total += 1; // two_locks
    lock.store(0, Release);
}

#[kernel]
fn read_after_unlock<const MENDED: bool>(
    t: Thread,
    lock: &Atomic<u32>,
    next: &mut u32,
    out: Out<[u32]>,
) {
    while lock.swap(1, Acquire) == 1 {}
    *next += 1; // read_after_unlock
    let mut ticket = *next;
    lock.store(0, Release);
    if !MENDED {
        ticket = *next; // read_after_unlock
    }
    out[t.rank()] = ticket;
}

/// The last block to finish adds up what all have written.
#[kernel]
fn fence_of_a_block<const MENDED: bool>(
    t: Thread,
    done: &Atomic<u32>,
    sums: &mut [u32],
    all: &mut u32,
) {
    sums[t.rank()] = 1; // fence_of_a_block
    fence(Release, if MENDED { Device } else { Block });
    if done.fetch_add(1, Relaxed) as usize == t.size() - 1 {
        fence(Acquire, Device);
        *all = sums.iter().sum(); // fence_of_a_block
    }
}

#[kernel]
fn fence_too_soon<const MENDED: bool>(
    t: Thread,
    done: &Atomic<u32>,
    sums: &mut [u32],
    all: &mut u32,
) {
    sums[t.rank()] = 1; // fence_too_soon
    fence(AcqRel, Device);
    if done.fetch_add(1, Relaxed) as usize == t.size() - 1 {
        if MENDED {
            fence(Acquire, Device);
        }
        *all = sums.iter().sum(); // fence_too_soon
    }
}

/// A release passes on only what its own thread knows.
#[kernel]
fn release_for_others<const MENDED: bool>(
    t: Thread,
    done: &Atomic<u32>,
    x: &mut [u32],
    all: &mut u32,
) {
    x[t.rank()] = 1; // release_for_others
    if MENDED {
        t.block().sync();
    }
    if t.block().rank() == 0 && done.fetch_add(1, AcqRel) == 2 {
        *all = x.iter().sum(); // release_for_others
    }
}

/// An update carries an earlier release on, and a store does not.
#[kernel]
fn broken_relay<const MENDED: bool>(t: Thread, flag: &Atomic<u32>, x: &mut [u32]) {
    while flag.load(Relaxed) as usize != t.rank() {}
    if t.rank() == 0 {
        x[0] = 7; // broken_relay
        flag.store(1, Release);
    } else if t.rank() == 2 {
        fence(Acquire, Device);
        x[2] = x[0]; // broken_relay
    } else if MENDED {
        flag.fetch_add(1, Relaxed);
    } else {
        flag.store(2, Relaxed);
    }
}

/// Each thread pushes its node on a lock-free stack, and then looks at the one below.
#[kernel]
fn stack<const MENDED: bool>(
    t: Thread,
    top: &Atomic<usize>,
    below: &mut [usize],
    out: Out<[usize]>,
) {
    let (own, mut seen) = (t.rank() + 1, 0);
    loop {
        below[own] = seen; // stack
        match top.compare_exchange(seen, own, if MENDED { AcqRel } else { Acquire }, Relaxed) {
            Ok(_) => break,
            Err(now) => seen = now,
        }
    }
    out[t.rank()] = below[seen]; // stack
}

#[kernel]
#[allow(clippy::while_immutable_condition, reason = "that is the bug")]
fn plain_flag<const MENDED: bool>(t: Thread, plain: &mut u32, atomic: &Atomic<u32>) {
    if MENDED && t.rank() == 32 {
        atomic.store(1, Relaxed);
    } else if MENDED {
        while atomic.load(Relaxed) == 0 {}
    } else if t.rank() == 32 {
        *plain = 1; // plain_flag
    } else {
        while *plain == 0 {} // plain_flag
    }
}

#[kernel]
fn once<const MENDED: bool>(t: Thread, state: &Atomic<u32>, x: &mut [u32]) {
    loop {
        match state.compare_exchange(0, 1, Acquire, if MENDED { Acquire } else { Relaxed }) {
            Ok(_) => {
                x[0] = 7; // once
                state.store(2, Release);
            }
            Err(2) => break,
            Err(_) => {}
        }
    }
    x[1 + t.rank()] = x[0]; // once
}

/// An exchange that fails only reads.
#[kernel]
fn narrow_exchange<const MENDED: bool>(_: Thread, flag: &Atomic<u32>) {
    let (flag, expected) = (flag.scoped(Block), u32::from(MENDED));
    _ = flag.compare_exchange(expected, 2, Relaxed, Relaxed); // narrow_exchange
}

/// Elsewhere, a thread would take the first two indices in turn.
#[kernel]
fn release_by_a_later_index<const MENDED: bool>(
    i: usize,
    flag: &Atomic<u32>,
    x: &mut [u32],
    count: Reduce<u32, Sum>,
) {
    count.push(1);
    if i == 0 {
        x[0] = 7; // release_by_a_later_index
    }
    if i == if MENDED { 0 } else { 256 } {
        flag.store(1, Release);
    } else if i == 299_999 && flag.load(Acquire) == 1 {
        x[1] = x[0]; // release_by_a_later_index
    }
}

/// A barrier for a grid, made by hand.
#[kernel]
fn own_barrier<const MENDED: bool>(
    t: Thread,
    arrived: &Atomic<u32>,
    x: &mut [u32],
    out: Out<[u32]>,
) {
    x[t.rank()] = 1; // own_barrier
    t.block().sync();
    if t.block().rank() == 0 {
        arrived.fetch_add(1, Release);
        while arrived.load(Acquire) < 3 {}
    }
    if MENDED {
        t.block().sync();
    }
    out[t.rank()] = x[(t.rank() + 32) % t.size()]; // own_barrier
}

fn flag(ctx: &Context) -> Data<u32> {
    ctx.scalar(0)
}

bugs! {
    |ctx|
    relaxed_store: "data race on `x[0]`"
        => ctx.launch(con(2).con(33), relaxed_store::<MENDED>(&flag(ctx), &zeros(ctx, 66)));
    relaxed_load: "data race on `x[1]`"
        => ctx.launch(par(2).con(1), relaxed_load::<MENDED>(&flag(ctx), &zeros(ctx, 2)));
    flag_too_soon: "data race on `x[0]`"
        => ctx.launch(par(2).con(1), flag_too_soon::<MENDED>(&flag(ctx), &zeros(ctx, 2)));
    counter_of_a_block: "data race on `*counter`"
        => ctx.launch(par(2).con(64), counter_of_a_block::<MENDED>(&flag(ctx)));
    counter_of_a_thread: "data race on `*counter`"
        => ctx.launch(con(64), counter_of_a_thread::<MENDED>(&flag(ctx)));
    one_side_too_narrow: "data race on `*flag`"
        => ctx.launch(par(2).con(1), one_side_too_narrow::<MENDED>(&flag(ctx), &flag(ctx)));
    relaxed_unlock: "data race on `*total`"
        => ctx.launch(par(3).con(40), relaxed_unlock::<MENDED>(&flag(ctx), &flag(ctx)));
    relaxed_lock: "data race on `*total`"
        => ctx.launch(con(8), relaxed_lock::<MENDED>(&flag(ctx), &flag(ctx)));
    two_locks: "data race on `*total`"
        => ctx.launch(par(2).con(8), two_locks::<MENDED>(&zeros(ctx, 2), &flag(ctx)));
    read_after_unlock: "data race on `*next`"
        => ctx.launch(con(8), read_after_unlock::<MENDED>(&flag(ctx), &flag(ctx), &zeros(ctx, 8)));
    fence_of_a_block: "data race on `sums["
        => ctx.launch(par(4).con(1), fence_of_a_block::<MENDED>(&flag(ctx), &zeros(ctx, 4), &flag(ctx)));
    fence_too_soon: "data race on `sums["
        => ctx.launch(par(4).con(1), fence_too_soon::<MENDED>(&flag(ctx), &zeros(ctx, 4), &flag(ctx)));
    release_for_others: "data race on `x["
        => ctx.launch(par(3).con(40), release_for_others::<MENDED>(&flag(ctx), &zeros(ctx, 120), &flag(ctx)));
    broken_relay: "data race on `x[0]`"
        => ctx.launch(con(3).con(1), broken_relay::<MENDED>(&flag(ctx), &zeros(ctx, 3)));
    stack: "data race on `below[" => {
        let (below, out) = (ctx.data(vec![0; 81]), ctx.data(vec![0; 80]));
        ctx.launch(par(2).con(40), stack::<MENDED>(&ctx.scalar(0), &below, &out))
    };
    plain_flag: "data race on `*plain`"
        => ctx.launch(con(33), plain_flag::<MENDED>(&flag(ctx), &flag(ctx)));
    once: "data race on `x[0]`"
        => ctx.launch(par(3).con(8), once::<MENDED>(&flag(ctx), &zeros(ctx, 25)));
    narrow_exchange: "data race on `*flag`"
        => ctx.launch(par(2).con(8), narrow_exchange::<MENDED>(&flag(ctx)));
    release_by_a_later_index: "data race on `x[0]`" => {
        let call = release_by_a_later_index::<MENDED>(&flag(ctx), &zeros(ctx, 2), &ctx.scalar(0));
        ctx.parallel_for(300_000, call)
    };
    own_barrier: "data race on `x["
        => ctx.launch(con(3).con(32), own_barrier::<MENDED>(&flag(ctx), &zeros(ctx, 96), &zeros(ctx, 96)));
}
