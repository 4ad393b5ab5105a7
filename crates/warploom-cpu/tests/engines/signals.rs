//! Threads that wait for a flag, which any other may be the one to set.

use warploom_hal::Cause;
use warploom_ir::BinaryOp::{Add, Sub};
use warploom_ir::*;

use crate::harness::launch;
use crate::writing::*;

#[test]
fn the_setter_may_be_any_lane_or_warp_in_either_arm() {
    for (setter, sets_first) in [(0, false), (9, true), (40, false), (70, true)] {
        let mut b = Builder::new("flag", 71);
        let (out, flag) = (b.buffer(), at(b.shared_zeros(1), word(0)));
        let set = |b: &mut Builder| b.release(flag, word(1));
        let wait = |b: &mut Builder| {
            b.wait_for(flag, word(1));
            b.fetch(AtomicOp::Add, at(out, word(0)), word(1));
        };
        let sets = b.equals(THREAD, setter);
        if sets_first {
            b.either(sets, set, wait);
        } else {
            let waits = b.unary(UnaryOp::Not, sets);
            b.either(waits, wait, set);
        }
        launch(b, 2, &[1], |out| assert_eq!(out.unwrap()[0], [140]));
    }
}

#[test]
fn threads_hand_on_from_the_last_to_the_first() {
    let mut b = Builder::new("chain", 40);
    let (next, rank) = (at(b.buffer(), word(0)), b.rank());
    let turn = b.binary(Sub, word(20 * 40 - 1), rank);
    b.wait_for(next, turn);
    b.fetch(AtomicOp::Add, next, word(1));
    launch(b, 20, &[1], |out| assert_eq!(out.unwrap()[0], [800]));
}

/// Each block's first thread signs in, and waits until `blocks` have. It may count as it does.
fn roll_call(block_size: u32, blocks: u64, attempt_cost: u64) -> Builder {
    let mut b = Builder::new("roll_call", block_size);
    let (words, is_first) = (b.buffer(), b.equals(THREAD, 0));
    b.when(is_first, |b| {
        let (present, spent) = (at(words, word(0)), b.declare("spent", word(0)));
        b.fetch(AtomicOp::Add, present, word(1));
        b.until(|b| {
            let old = b.read(spent);
            let new = b.binary(Add, old, word(attempt_cost));
            b.push(Op::Assign(spent, new));
            let seen = b.acquire(present);
            b.equals(seen, blocks)
        });
        let spent = b.read(spent);
        b.fetch(AtomicOp::Max, at(words, word(1)), spent);
    });
    b.push(Op::BLOCK_BARRIER);
    b
}

#[test]
fn as_many_blocks_meet_as_an_h100_holds() {
    for (block_size, blocks, attempt_cost) in [(32, 4224, 0), (32, 500, 1), (1024, 264, 0)] {
        let kernel = roll_call(block_size, blocks, attempt_cost);
        launch(kernel, blocks, &[2], |out| {
            assert_eq!(out.unwrap()[0][0], blocks)
        });
    }
}

#[test]
fn one_block_more_is_a_deadlock() {
    launch(roll_call(1024, 265, 0), 265, &[2], |out| {
        assert_eq!(out.unwrap_err().cause, Cause::Deadlock);
    });
}

#[test]
fn the_first_block_waits_for_the_last_of_many() {
    let mut b = Builder::new("last", 1);
    let words = b.buffer();
    let (ended, is_first) = (at(words, word(0)), b.equals(BLOCK, 0));
    b.when(is_first, |b| b.wait_for(ended, word(19_999)));
    b.fetch(AtomicOp::Add, ended, word(1));
    launch(b, 20_000, &[1], |out| assert_eq!(out.unwrap()[0], [20_000]));
}

#[test]
fn a_block_waits_as_one_through_shared_memory() {
    let mut b = Builder::new("broadcast", 48);
    let (next, seen) = (at(b.buffer(), word(0)), at(b.shared_zeros(1), word(0)));
    let (turn, is_first) = (b.binary(Sub, word(5), BLOCK), b.equals(THREAD, 0));
    b.until(|b| {
        b.when(is_first, |b| {
            let now = b.compute(Expr::Load(next, Some(MemoryOrder::Relaxed.into())));
            b.store(seen, now);
        });
        b.push(Op::BLOCK_BARRIER);
        let now = b.load(seen);
        b.push(Op::BLOCK_BARRIER);
        b.compare(CompareOp::Eq, now, turn)
    });
    b.when(is_first, |b| _ = b.fetch(AtomicOp::Add, next, word(1)));
    launch(b, 6, &[1], |out| assert_eq!(out.unwrap()[0], [6]));
}

#[test]
fn a_fault_releases_blocks_that_wait() {
    let mut b = roll_call(32, 1 << 20, 1);
    let waiting = b.open();
    let (location, message) = (Location::default(), Message(Vec::new()));
    let site = b.kernel.fault_sites.push(FaultSite { location, message });
    let (holds, values) = (b.below(BLOCK, 9), Vec::new());
    b.push(Op::Check {
        holds,
        site,
        values,
    });
    b.kernel.body.extend(waiting);
    launch(b, 10, &[2], |out| {
        let fault = out.unwrap_err();
        assert_eq!((fault.cause, fault.block), (Cause::Check(0), 9));
    });
}
