//! An actor is a block, with all that blocks have.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use warploom::prelude::*;
use warploom::{Capability, Result};

use crate::cases::Case;
use crate::child::output_of;
use crate::waiting::PATIENCE;

const WIDTHS: [usize; 3] = [1, 33, 256];

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Findings {
    place: (usize, usize, ActorId, ActorId),
    mirrored: u32,
    block_sum: u32,
    warp_sum: u32,
    votes: u32,
    counted: u32,
    handed_over: u32,
}

/// A `WIDE` handover has the device's scope.
#[actor]
fn cooperate<const WIDE: bool>(
    me: Actor<u32>,
    counts: &[Atomic<u32>],
    base: u32,
    mut values: Shared<[u32]>,
) -> Findings {
    let (block, warp) = (me.thread().block(), me.thread().warp());
    let (rank, last) = (block.rank(), block.size() - 1);
    let (value, mut parcel) = (base + rank as u32, block.shared::<u32, 1>());
    let scope = const {
        if WIDE {
            MemoryScope::Device
        } else {
            MemoryScope::Block
        }
    };
    let flag = counts[1].scoped(scope);
    values[rank] = value;
    counts[0].fetch_add(1, Relaxed);
    if rank == last {
        parcel[0] = value;
        fence(SeqCst, scope);
        flag.store(base, Release);
    }
    let mut handed_over = 0;
    if rank == 0 {
        while flag.load(Acquire) != base {}
        handed_over = parcel[0];
    }
    block.sync();
    Findings {
        place: (me.index(), me.group_size(), me.id(), me.peer(0)),
        mirrored: values[last - rank],
        block_sum: block.reduce(value, Sum),
        warp_sum: warp.reduce(value, Sum),
        votes: warp.ballot(rank % 2 == 0).count_ones(),
        counted: counts[0].load(Relaxed),
        handed_over,
    }
}

fn threads_cooperate(ctx: &Context) -> Result<()> {
    for threads in WIDTHS {
        let counts = ctx.data(vec![0; 4]).reshape([2, 2])?;
        let call = match ctx.require(Capability::OrderBetweenBlocks) {
            Ok(()) => cooperate::<true>(&counts, threads),
            Err(_) => cooperate::<false>(&counts, threads),
        };
        let actors = ctx.spawn(con(threads), call)?;
        let (width, lanes) = (threads as u32, threads.min(32) as u32);
        for round in 1..4 {
            let base = 1000 * round;
            let expected = Findings {
                place: (1, 2, actors[1].id(), actors[0].id()),
                mirrored: base + width - 1,
                block_sum: (base..base + width).sum(),
                warp_sum: (base..base + lanes).sum(),
                votes: lanes.div_ceil(2),
                counted: round * width,
                handed_over: base + width - 1,
            };
            assert_eq!(actors[1].ask(base, PATIENCE)?, expected);
        }
        actors.stop(PATIENCE)?;
    }
    Ok(())
}

/// Counts the threads whose ranks are in a range. The others leave before the barriers.
#[actor]
fn muster(me: Actor<(usize, usize)>, count: &mut u32, (from, to): (usize, usize)) -> Option<u32> {
    let block = me.thread().block();
    if block.rank() >= to {
        return Some(u32::MAX);
    }
    let place = block.rank().checked_sub(from)?;
    block.sync();
    let present = block.reduce(1, Sum);
    if place == 0 {
        *count += present;
    }
    Some(present)
}

fn threads_may_return_early_and_the_first_gives_the_reply(ctx: &Context) -> Result<()> {
    for threads in [33, 256] {
        let actors = ctx.spawn(con(threads), muster(&ctx.data(vec![0])))?;
        assert_eq!(actors[0].ask((0, 7), PATIENCE)?, Some(7));
        assert_eq!(actors[0].ask((30, 33), PATIENCE)?, None);
        assert_eq!(actors[0].ask((0, 0), PATIENCE)?, Some(u32::MAX));
        assert_eq!(actors[0].ask((0, 999), PATIENCE)?, Some(threads as u32));
        assert_eq!(actors.state(PATIENCE)?.to_vec()?, [10 + threads as u32]);
        actors.stop(PATIENCE)?;
    }
    Ok(())
}

#[actor]
fn greet(me: Actor<u32>, _: &mut u8, number: u32) {
    eprintln!("{} has {number}", me.id());
}

fn prints_appear_by_the_time_that_the_context_is_dropped(case: &Case) -> Result<()> {
    let written = output_of(&[], || {
        let ctx = case.context();
        let actors = ctx.spawn(con(1), greet(&ctx.data(vec![0]))).unwrap();
        (0..3).for_each(|number| actors[0].ask(number, PATIENCE).unwrap());
    });
    if let Some(written) = written {
        let expected = "actor 1 has 0\nactor 1 has 1\nactor 1 has 2\n";
        assert_eq!(written.stderr, expected);
    }
    Ok(())
}

everywhere!(nvrtc: threads_cooperate, threads_may_return_early_and_the_first_gives_the_reply);
run!([cpu_stream cuda_stream]: prints_appear_by_the_time_that_the_context_is_dropped);
