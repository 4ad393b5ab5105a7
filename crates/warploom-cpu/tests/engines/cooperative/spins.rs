//! Grid barriers in kernels whose threads also wait at locks and flags.

use warploom_hal::Cause;
use warploom_ir::*;

use super::*;
use crate::harness::launch;

#[test]
fn a_count_kept_under_a_lock_is_whole_after_the_barrier() {
    let mut b = Builder::new("count", 40);
    let (words, out, rank) = (b.buffer(), b.buffer(), b.rank());
    let (lock, count) = (at(words, word(0)), at(words, word(1)));
    b.times(word(3), |b, round| {
        b.locked(lock, |b| b.bump(count));
        b.push(GRID_BARRIER);
        let (seen, rounds) = (b.load(count), b.binary(Add, round, word(1)));
        let expected = b.binary(BinaryOp::Mul, rounds, word(12 * 40));
        let is_whole = b.compare(CompareOp::Eq, seen, expected);
        b.when(is_whole, |b| b.bump(at(out, rank)));
        b.push(GRID_BARRIER);
    });
    launch(b, 12, &[2, 480], |out| {
        assert_eq!(out.unwrap()[1], [3; 480])
    });
}

#[test]
fn a_block_may_spin_for_a_later_one_while_others_are_parked() {
    const BLOCKS: u64 = 40;
    let mut b = Builder::new("relay", 33);
    let (baton, out) = (at(b.buffer(), word(0)), b.buffer());
    let (turn, is_first) = (
        b.binary(BinaryOp::Sub, word(BLOCKS - 1), BLOCK),
        b.equals(THREAD, 0),
    );
    b.when(is_first, |b| {
        b.wait_for(baton, turn);
        b.fetch(AtomicOp::Add, baton, word(1));
    });
    b.push(GRID_BARRIER);
    let last = b.acquire(baton);
    b.when(is_first, |b| b.store(at(out, BLOCK), last));
    launch(b, BLOCKS, &[1, BLOCKS as usize], |out| {
        assert_eq!(out.unwrap()[1], [BLOCKS; BLOCKS as usize]);
    });
}

#[test]
fn a_flag_that_is_set_only_after_the_barrier_is_a_deadlock() {
    let mut b = Builder::new("stuck", 64);
    let (flag, rank) = (at(b.buffer(), word(0)), b.rank());
    let waits = b.equals(rank, 3 * 64 + 37);
    b.when(waits, |b| b.wait_for(flag, word(1)));
    b.push(GRID_BARRIER);
    b.release(flag, word(1));
    launch(b, 9, &[1], |out| {
        let fault = out.unwrap_err();
        assert_eq!(
            (fault.cause, fault.block, fault.thread),
            (Cause::Deadlock, 3, 37)
        );
    });
}

/// Each round has a grid barrier. One thread counts down from `delay`, and then sets the flag to 1.
fn spin_through_barriers(delay: u64, wanted: u64) -> Builder {
    let mut b = Builder::new("rounds", 40);
    let (flag, rank) = (at(b.buffer(), word(0)), b.rank());
    let (counts, made) = (b.equals(rank, 4 * 40 + 5), b.declare("made", word(0)));
    b.until(|b| {
        let seen = b.acquire(flag);
        b.push(GRID_BARRIER);
        b.when(counts, |b| {
            let now = b.read(made);
            let is_early = b.below(now, delay);
            b.either(
                is_early,
                |b| _ = b.increment(made),
                |b| b.release(flag, word(1)),
            );
        });
        b.push(GRID_BARRIER);
        b.equals(seen, wanted)
    });
    b
}

#[test]
fn a_spin_with_grid_barriers_in_it_is_a_deadlock_only_if_it_never_ends() {
    for delay in [0, 15, 16, 100] {
        launch(spin_through_barriers(delay, 1), 6, &[1], |out| {
            assert_eq!(out.unwrap(), [[1]])
        });
    }
    launch(spin_through_barriers(20, 2), 6, &[1], |out| {
        let fault = out.unwrap_err();
        assert_eq!((fault.cause, fault.values[0]), (Cause::Deadlock, 0));
    });
}

#[test]
fn a_fault_releases_those_that_spin_and_those_that_are_parked() {
    let mut b = Builder::new("fail", 32);
    let (flag, spins, holds) = (
        at(b.buffer(), word(0)),
        b.below(BLOCK, 2),
        b.below(BLOCK, 7),
    );
    b.when(spins, |b| b.wait_for(flag, word(1)));
    b.check(holds);
    b.push(GRID_BARRIER);
    launch(b, 8, &[1], |out| {
        let fault = out.unwrap_err();
        assert_eq!((fault.cause, fault.block), (Cause::Check(0), 7));
    });
}
