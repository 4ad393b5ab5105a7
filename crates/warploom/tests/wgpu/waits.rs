//! No block spins on another: it leaves its dispatch, and goes on in the next.

use warploom::prelude::*;

use crate::rig::Rig;
use Ordering::Relaxed;

/// Blocks go in reverse order, which no adapter would choose, and keep shared memory meanwhile.
#[kernel]
fn relay(t: Thread, turn: &Atomic<u32>, order: &mut [usize]) {
    let (block, mut kept) = (t.block(), t.block().shared::<usize, 40>());
    kept[block.rank()] = t.rank();
    if block.rank() == 39 {
        while turn.load(Relaxed) != (order.len() - 1 - block.index()) as u32 {}
    }
    let total = block.reduce(kept[block.rank()], Sum);
    if block.rank() == 0 {
        order[block.index()] = total + turn.fetch_add(1, Relaxed) as usize;
    }
}

#[test]
fn a_block_may_wait_for_one_that_has_yet_to_run() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    let halves = ctx.on(&ctx.place().partition(Scope::Split(2)).unwrap());
    for (ctx, shape) in [(ctx, con(12).con(40)), (&halves, con(2).con(6).con(40))] {
        let order = ctx.data(vec![0; 12]);
        ctx.launch(shape, relay(&ctx.scalar(0), &order)).unwrap();
        let expected =
            (0..12).map(|block| (40 * block..40 * block + 40).sum::<usize>() + 11 - block);
        assert_eq!(order.to_vec(), Ok(expected.collect()));
    }
}

/// Probing for a free slot looks like waiting, as other threads decide when it ends.
#[kernel]
fn insert(t: Thread, table: &[Atomic<u32>]) {
    let mut slot = t.rank() / 3 * 4;
    while table[slot]
        .compare_exchange(0, t.rank() as u32 + 1, Relaxed, Relaxed)
        .is_err()
    {
        slot += 1;
    }
}

#[test]
fn more_blocks_than_have_frames_run_in_turn() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    let table = ctx.data(vec![0; 4 * 9000]);
    ctx.launch(par(9000).con(3), insert(&table)).unwrap();
    let mut keys = table.to_vec().unwrap();
    keys.sort_unstable();
    assert!(keys[9000..].iter().copied().eq(1..=27_000));
}

#[kernel]
fn wait_for_nobody(t: Thread, flag: &Atomic<u32>) {
    while t.rank() == 70 && flag.load(Relaxed) == 0 {} // nobody
    t.sync();
}

#[test]
fn a_deadlock_is_a_fault_with_its_loop() {
    let Some(rig @ Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    let flag = ctx.scalar(0);
    ctx.launch(con(3).con(64), wait_for_nobody(&flag)).unwrap();
    assert_eq!(
        fault!(flag.get(), "wait_for_nobody", "nobody"),
        "deadlock: in block 1, thread 6 waits in this loop for a change that no thread can make"
    );
    rig.assert_carries_on();
}

#[kernel]
fn run_off_the_end(t: Thread, rounds: usize, x: &mut [u32]) {
    for round in 0..rounds {
        for _ in 0..rounds {
            x[round + t.rank()] = 1; // off the end
            t.block().sync();
        }
    }
}

/// Threads that have failed still follow the loops round a barrier.
#[test]
fn a_block_whose_threads_have_all_failed_does_not_count_on() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    let x = ctx.data(Vec::new());
    ctx.launch(con(64), run_off_the_end(usize::MAX, &x))
        .unwrap();
    assert!(fault!(x.to_vec(), "run_off_the_end", "off the end").starts_with("index "));
}

/// In each case the others would loop for ever without the first thread.
#[kernel]
fn abandon<const CASE: u8>(t: Thread, x: &[u32], out: &mut [u32]) {
    let (mut i, mut done) = (0, t.block().shared::<bool, 1>());
    let fetch = |i: usize| if t.rank() == 0 { x[i] } else { 0 }; // fetch
    match CASE {
        0 => {
            while !t.warp().any(fetch(i) == 7) {
                i += 1;
            }
        }
        1 => loop {
            let is_found = fetch(i) == 7;
            if t.rank() == 0 {
                done[0] = is_found;
            }
            t.block().sync();
            if done[0] {
                return;
            }
            t.block().sync();
            i += 1;
        },
        _ => {
            let step = t.block().broadcast(fetch(100), 0);
            while i < out.len() {
                out[i] += 1;
                i += step as usize;
            }
        }
    }
}

#[test]
fn a_fault_releases_the_threads_that_count_on_the_failed_one() {
    let Some(Rig { ctx, .. }) = &Rig::new() else {
        return;
    };
    let x = ctx.data(vec![1; 4]);
    // A warp of 4 fits in any subgroup.
    for threads in [4, 32] {
        for kernel in [abandon::<0>, abandon::<1>, abandon::<2>] {
            let out = ctx.data(vec![0; 4]);
            ctx.launch(con(threads), kernel(&x, &out)).unwrap();
            assert!(fault!(out.to_vec(), "abandon", "fetch").starts_with("index "));
        }
    }
}
