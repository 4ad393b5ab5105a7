//! Threads that hand plain data to each other through fences and orderings.

use warploom::prelude::*;

use Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

/// The last block to arrive adds up what they all wrote.
#[device]
fn sum_in_last_block(
    t: Thread,
    partials: &mut [usize],
    arrived: &Atomic<usize>,
    total: &mut usize,
    publish: impl Fn(),
) {
    let block = t.block();
    let partial = block.reduce(t.rank(), Sum);
    let mut is_last = false;
    if block.rank() == 0 {
        partials[block.index()] = partial;
        publish();
        is_last = arrived.fetch_add(1, Relaxed) == partials.len() - 1;
        publish();
    }
    if block.broadcast(is_last, 0) {
        let own = partials.iter().skip(block.rank()).step_by(block.size());
        let sum = block.reduce(own.sum::<usize>(), Sum);
        if block.rank() == 0 {
            *total += sum;
        }
    }
}

#[kernel]
fn sum_ranks(
    t: Thread,
    is_system_wide: bool,
    partials: &mut [usize],
    arrived: &Atomic<usize>,
    total: &mut usize,
) {
    sum_in_last_block(t, partials, arrived, total, || {
        if is_system_wide {
            fence(SeqCst, MemoryScope::System);
        } else {
            fence(AcqRel, MemoryScope::Device);
        }
    });
}

fn the_last_block_sees_what_the_others_wrote(ctx: &Context) {
    for is_system_wide in [false, true] {
        let (partials, total) = (ctx.data(vec![0; 150]), ctx.scalar(0));
        let call = sum_ranks(is_system_wide, &partials, &ctx.scalar(0), &total);
        ctx.launch(par(150).con(40), call).unwrap();
        assert_eq!(total.get(), Ok((0..150 * 40).sum()));
    }
}

/// A message goes from the last thread to the first, and each adds its rank.
#[kernel]
fn relay(t: Thread, out: Out<[usize]>) {
    let (block, rank) = (t.block(), t.block().rank());
    let (mut message, turn) = (
        block.shared::<usize, 1>(),
        block.shared::<Atomic<usize>, 1>(),
    );
    if rank == 0 {
        message[0] = block.index();
        turn[0].store(block.size() - 1, Relaxed);
    }
    block.sync();
    while turn[0].load(Relaxed) != rank {}
    fence(Acquire, MemoryScope::Block);
    message[0] += rank;
    fence(SeqCst, MemoryScope::Thread);
    out[t.rank()] = message[0];
    fence(Release, MemoryScope::Block);
    turn[0].store(rank.wrapping_sub(1), Relaxed);
}

fn a_message_passes_through_a_block(ctx: &Context) {
    let out = ctx.data(vec![0; 3 * 70]);
    ctx.launch(par(3).con(70), relay(&out)).unwrap();
    let expected = (0..3 * 70).map(|rank| rank / 70 + (rank % 70..70).sum::<usize>());
    assert_eq!(out.to_vec(), Ok(expected.collect()));
}

/// Blocks take their places in the order in which they start, so each waits for one that has.
#[kernel]
fn chain(t: Thread, started: &Atomic<usize>, finished: &Atomic<usize>, sums: &mut [usize]) {
    let (block, mut place) = (t.block(), 0);
    if block.rank() == 0 {
        place = started.fetch_add(1, Relaxed);
        while finished.load(Acquire) < place {}
    }
    let place = block.broadcast(place, 0);
    let own = place * block.size() + block.rank();
    sums[own] = place + own.checked_sub(block.size() + 1).map_or(0, |i| sums[i]);
    block.sync();
    if block.rank() == 0 {
        finished.store(place + 1, Release);
    }
}

fn a_message_passes_from_block_to_block(ctx: &Context) {
    let (sums, mut expected) = (ctx.data(vec![0; 500 * 35]), Vec::new());
    let call = chain(&ctx.scalar(0), &ctx.scalar(0), &sums);
    ctx.launch(par(500).con(35), call).unwrap();
    for own in 0..sums.len() {
        expected.push(own / 35 + own.checked_sub(36).map_or(0, |i| expected[i]));
    }
    assert!(sums.to_vec().unwrap() == expected);
}

on_every_place!(
    the_last_block_sees_what_the_others_wrote,
    a_message_passes_through_a_block,
    a_message_passes_from_block_to_block,
);
