//! Lanes that have drifted apart at a lock still meet just as the IR's rules say.

use warploom_hal::Cause;
use warploom_ir::BinaryOp::{Add, Mul, Xor};
use warploom_ir::*;

use crate::harness::launch;
use crate::writing::*;

const SIZE: u64 = 45;

/// The mask of the lanes in `thread`'s warp whose threads pass a test.
fn mask(thread: u64, test: impl Fn(u64) -> bool) -> u64 {
    let warp = (thread & !31..SIZE).take(32);
    warp.filter(|&other| test(other))
        .map(|other| 1 << (other % 32))
        .sum()
}

/// Builds a kernel from a lock and each thread's own word of output, which must be as expected.
fn assert_each(build: impl FnOnce(&mut Builder, Address, Address), expected: impl Fn(u64) -> u64) {
    let mut b = Builder::new("apart", SIZE as u32);
    let (lock, out, rank) = (b.buffer(), b.buffer(), b.rank());
    build(&mut b, at(lock, word(0)), at(out, rank));
    let expected: Vec<_> = (0..3 * SIZE).map(|rank| expected(rank % SIZE)).collect();
    launch(b, 3, &[1, expected.len()], |out| {
        assert_eq!(out.unwrap()[1], expected)
    });
}

/// Folds the active mask into a word.
fn record_active(b: &mut Builder, own: Address) {
    let (active, old) = (b.active(), b.load(own));
    let shifted = b.binary(Mul, old, word(7));
    let new = b.binary(Add, shifted, active);
    b.store(own, new);
}

#[test]
fn a_shuffle_after_a_lock_has_every_lane() {
    let swap_in_pairs = |b: &mut Builder, lock, own| {
        b.locked(lock, |_| {});
        let other = b.binary(Xor, LANE, word(1));
        let (value, lane) = (THREAD, b.cast(Type::U32, other));
        let fetched = b.compute(Expr::Shuffle { value, lane });
        b.store(own, fetched);
    };
    assert_each(swap_in_pairs, |thread| (thread ^ 1).min(SIZE - 1));
}

#[test]
fn a_ballot_has_the_lanes_of_its_own_arm_and_round() {
    let build = |b: &mut Builder, lock, own| {
        let rounds = b.modulo(THREAD, 5);
        b.times(rounds, |b, round| {
            b.locked(lock, |_| {});
            let sum = b.binary(Add, THREAD, round);
            let third = b.modulo(sum, 3);
            let votes = b.equals(third, 0);
            b.when(votes, |b| record_active(b, own));
        });
        record_active(b, own);
    };
    assert_each(build, |thread| {
        let votes =
            |thread: u64, round: u64| round < thread % 5 && (thread + round).is_multiple_of(3);
        let rounds = (0..5).filter(|&round| votes(thread, round));
        let masks = rounds.map(|round| mask(thread, |other| votes(other, round)));
        masks
            .chain([mask(thread, |_| true)])
            .fold(0, |all, mask| all * 7 + mask)
    });
}

#[test]
fn a_gate_does_not_wait_for_the_other_arm() {
    let build = |b: &mut Builder, lock: Address, own| {
        let flag = at(b.shared_zeros(1), word(0));
        b.locked(lock, |_| {});
        let waits = b.below(LANE, 3);
        b.either(
            waits,
            |b| b.wait_for(flag, word(1)),
            |b| {
                record_active(b, own);
                b.release(flag, word(1));
            },
        );
    };
    assert_each(build, |thread| match thread % 32 {
        0..3 => 0,
        _ => mask(thread, |other| other % 32 >= 3),
    });
}

#[test]
fn a_gate_does_not_wait_for_lanes_that_can_only_return() {
    let build = |b: &mut Builder, _, own| {
        let (flag, waits) = (at(b.shared_zeros(1), word(0)), b.equals(LANE, 0));
        b.when(waits, |b| {
            b.wait_for(flag, word(1));
            b.push(Op::Return);
        });
        record_active(b, own);
        b.release(flag, word(1));
    };
    assert_each(build, |thread| match thread % 32 {
        0 => 0,
        _ => mask(thread, |other| other % 32 != 0),
    });
}

#[test]
fn a_warp_barrier_shows_what_each_lane_wrote_under_the_lock() {
    let build = |b: &mut Builder, lock, own| {
        let count = at(b.shared_zeros(2), Input::Warp.into());
        b.locked(lock, |b| b.bump(count));
        b.push(Op::WarpBarrier);
        let seen = b.load(count);
        b.store(own, seen);
    };
    assert_each(build, |thread| if thread < 32 { 32 } else { SIZE - 32 });
}

#[test]
fn a_ballot_in_a_spin_has_the_lanes_that_are_still_there() {
    let build = |b: &mut Builder, _, own| {
        let left = at(b.shared_zeros(2), Input::Warp.into());
        b.until(|b| {
            let (active, gone) = (b.active(), b.acquire(left));
            b.store(own, active);
            let is_next = b.compare(CompareOp::Eq, gone, LANE);
            b.push(Op::WarpBarrier);
            b.when(is_next, |b| _ = b.fetch(AtomicOp::Add, left, word(1)));
            b.push(Op::WarpBarrier);
            is_next
        });
    };
    assert_each(build, |thread| mask(thread, |other| other >= thread));
}

#[test]
fn a_split_barrier_is_still_named_by_its_position() {
    let mut b = Builder::new("split", 64);
    let lock = at(b.buffer(), word(0));
    b.push(Op::BLOCK_BARRIER);
    b.locked(lock, |_| {});
    let is_early = b.below(THREAD, 32);
    b.either(
        is_early,
        |b| b.push(Op::BLOCK_BARRIER),
        |b| b.push(Op::BLOCK_BARRIER),
    );
    launch(b, 1, &[1], |out| {
        let fault = out.unwrap_err();
        assert_eq!(
            (fault.cause, &fault.values[..2]),
            (Cause::SplitBarrier, &[2, 1][..])
        );
    });
}
