//! A launch that can never end is a fault, and one that is only slow is not.

use warploom_hal::Cause;
use warploom_ir::BinaryOp::{Add, Min};
use warploom_ir::*;

use crate::harness::launch;
use crate::writing::*;

/// The kernel is given a word that is zero, and must be stuck in the loop at `position`.
fn assert_stuck(position: u64, build: impl FnOnce(&mut Builder, Address)) {
    let mut b = Builder::new("stuck", 40);
    let flag = at(b.buffer(), word(0));
    build(&mut b, flag);
    launch(b, 5, &[100], |out| {
        let fault = out.unwrap_err();
        assert_eq!((fault.cause, fault.values[0]), (Cause::Deadlock, position));
    });
}

#[test]
fn a_flag_that_nobody_sets() {
    assert_stuck(2, |b, flag| {
        b.times(word(3), |b, _| b.locked(flag, |_| {}));
        b.wait_for(flag, word(2));
    });
}

#[test]
fn the_fault_names_a_thread_that_spins() {
    let mut b = Builder::new("one", 64);
    let (flag, rank) = (at(b.buffer(), word(0)), b.rank());
    let waits = b.equals(rank, 3 * 64 + 37);
    b.when(waits, |b| b.wait_for(flag, word(1)));
    b.push(Op::BLOCK_BARRIER);
    launch(b, 9, &[1], |out| {
        let fault = out.unwrap_err();
        assert_eq!(
            (fault.cause, fault.block, fault.thread),
            (Cause::Deadlock, 3, 37)
        );
    });
}

#[test]
fn a_lock_held_at_a_barrier_or_a_ballot() {
    assert_stuck(0, |b, lock| b.locked(lock, |b| b.push(Op::BLOCK_BARRIER)));
    assert_stuck(0, |b, lock| {
        b.locked(lock, |b| {
            let active = b.active();
            b.store(at(lock.memory, word(1)), active);
        });
    });
}

#[test]
fn a_lock_taken_twice() {
    assert_stuck(1, |b, lock| {
        let is_first = b.equals(THREAD, 0);
        let own = at(lock.memory, BLOCK);
        b.when(is_first, |b| b.locked(own, |b| b.locked(own, |_| {})));
    });
}

#[test]
fn writing_what_is_there_already_is_no_change() {
    assert_stuck(0, |b, flag| {
        let (delay, nan) = (
            b.declare("delay", word(0)),
            b.declare("nan", Operand::constant(0.0)),
        );
        b.until(|b| {
            let old = b.increment(delay);
            let more = b.binary(Add, old, word(1));
            let capped = b.binary(Min, more, word(100));
            b.push(Op::Assign(delay, capped));
            let float = b.read(nan);
            let float = b.binary(BinaryOp::Div, float, float);
            b.push(Op::Assign(nan, float));
            let bits = b.compute(Expr::Bitcast(Type::U64, float));
            b.store(at(flag.memory, word(1)), bits);
            b.release(at(flag.memory, word(2)), word(7));
            b.fetch(AtomicOp::Max, at(flag.memory, word(3)), capped);
            let old = b.fetch(AtomicOp::Swap, flag, word(1));
            b.equals(old, 2)
        });
    });
}

#[test]
fn a_spin_with_barriers_and_ballots_in_it() {
    assert_stuck(0, |b, flag| {
        b.until(|b| {
            b.push(Op::BLOCK_BARRIER);
            let seen = b.acquire(flag);
            let is_set = b.equals(seen, 1);
            let votes = b.compute(Expr::Ballot(is_set));
            b.compare(CompareOp::Ne, votes, Operand::constant(0_u32))
        });
    });
}

#[test]
fn a_loop_with_no_way_out() {
    assert_stuck(0, |b, _| b.push(Op::Loop(Vec::new())));
}

/// Thread 0 of `worker` runs `work` and then sets the flag that all the others wait for.
fn assert_waits_for(worker: u64, work: impl FnOnce(&mut Builder, Address)) {
    let mut b = Builder::new("slow", 33);
    let (words, rank) = (b.buffer(), b.rank());
    let (flag, works) = (at(words, word(0)), b.equals(rank, worker * 33));
    b.when(works, |b| {
        work(b, at(words, word(1)));
        b.release(flag, word(1));
    });
    b.wait_for(flag, word(1));
    launch(b, 4, &[2], |out| assert_eq!(out.unwrap()[0][0], 1));
}

#[test]
fn a_block_that_computes_for_long_is_no_deadlock() {
    for worker in [0, 3] {
        assert_waits_for(worker, |b, count| {
            b.times(word(300_000), |b, _| {
                _ = b.fetch(AtomicOp::Add, count, word(1))
            });
        });
    }
}

#[test]
fn a_spin_that_will_time_out_is_no_deadlock() {
    assert_waits_for(1, |b, never| {
        let attempts = b.declare("attempts", word(0));
        b.until(|b| {
            let (made, seen) = (b.increment(attempts), b.acquire(never));
            let sum = b.binary(Add, made, seen);
            b.equals(sum, 2000)
        });
    });
}

#[test]
fn a_spin_that_counts_in_memory_is_no_deadlock() {
    assert_waits_for(1, |b, count| {
        b.until(|b| {
            let made = b.fetch(AtomicOp::Add, count, word(1));
            b.equals(made, 2000)
        });
    });
    assert_waits_for(1, |b, count| {
        b.until(|b| {
            b.bump(count);
            let made = b.acquire(count);
            b.equals(made, 2000)
        });
    });
}
