//! Locks exclude, and every thread gets its turn.

use warploom_ir::BinaryOp::{Add, Min, Mul};
use warploom_ir::{AtomicOp, Builder, Memory, Op};

use crate::harness::launch;
use crate::writing::*;

const BLOCKS: u64 = 12;
const BLOCK_SIZE: u32 = 70;

/// Runs `count` on an array of 4 zeros, first in global and then in shared memory. It adds to the
/// last word, `per_block` in all for each block.
fn assert_counts(per_block: u64, count: impl Fn(&mut Builder, Memory)) {
    let mut b = Builder::new("global", BLOCK_SIZE);
    let words = b.buffer();
    count(&mut b, words);
    launch(b, BLOCKS, &[4], |out| {
        assert_eq!(out.unwrap()[0][3], BLOCKS * per_block)
    });

    let mut b = Builder::new("shared", BLOCK_SIZE);
    let (totals, words) = (b.buffer(), b.shared_zeros(4));
    count(&mut b, words);
    b.push(Op::BLOCK_BARRIER);
    let total = b.load(at(words, word(3)));
    b.release(at(totals, BLOCK), total);
    launch(b, BLOCKS, &[BLOCKS as usize], |out| {
        assert_eq!(out.unwrap()[0], [per_block; BLOCKS as usize]);
    });
}

fn count_under_lock(b: &mut Builder, words: Memory) {
    b.locked(at(words, word(0)), |b| b.bump(at(words, word(3))));
}

#[test]
fn every_thread_takes_one_lock() {
    assert_counts(70, count_under_lock);
}

#[test]
fn a_lock_in_a_loop_in_a_branch() {
    let expected = (5..70).map(|thread| thread % 4).sum::<u64>() + 5;
    assert_counts(expected, |b, words| {
        let (is_early, rounds) = (b.below(THREAD, 5), b.modulo(THREAD, 4));
        b.either(
            is_early,
            |b| count_under_lock(b, words),
            |b| b.times(rounds, |b, _| count_under_lock(b, words)),
        );
    });
}

#[test]
fn nested_locks() {
    assert_counts(70, |b, words| {
        let parity = b.modulo(THREAD, 2);
        let outer = b.binary(Add, parity, word(1));
        b.locked(at(words, outer), |b| count_under_lock(b, words));
    });
}

#[test]
fn a_ticket_lock() {
    assert_counts(70, |b, words| {
        let [next, serving, _, count] = [0, 1, 2, 3].map(|index| at(words, word(index)));
        let ticket = b.fetch(AtomicOp::Add, next, word(1));
        b.wait_for(serving, ticket);
        b.bump(count);
        b.fetch(AtomicOp::Add, serving, word(1));
    });
}

#[test]
fn a_semaphore_that_changes_memory_as_it_waits() {
    assert_counts(3, |b, words| {
        let (holders, is_first) = (at(words, word(0)), b.equals(LANE, 0));
        b.when(is_first, |b| {
            b.until(|b| {
                let others = b.fetch(AtomicOp::Add, holders, word(1));
                let is_alone = b.equals(others, 0);
                b.either(
                    is_alone,
                    |_| {},
                    |b| _ = b.fetch(AtomicOp::Add, holders, word(!0)),
                );
                is_alone
            });
            b.bump(at(words, word(3)));
            b.fetch(AtomicOp::Add, holders, word(!0));
        });
    });
}

#[test]
fn a_spin_that_backs_off() {
    assert_counts(70, |b, words| {
        let (lock, delay) = (at(words, word(0)), b.declare("delay", word(1)));
        b.until(|b| {
            let old = b.read(delay);
            b.times(old, |b, _| _ = b.acquire(lock));
            let doubled = b.binary(Mul, old, word(2));
            let new = b.binary(Min, doubled, word(4));
            b.push(Op::Assign(delay, new));
            let was_held = b.fetch(AtomicOp::Swap, lock, word(1));
            b.equals(was_held, 0)
        });
        b.bump(at(words, word(3)));
        b.release(lock, word(0));
    });
}

#[test]
fn a_spin_that_gives_up_after_many_attempts() {
    assert_counts(70, |b, words| {
        let (lock, attempts) = (at(words, word(0)), b.declare("attempts", word(0)));
        b.until(|b| {
            let made = b.increment(attempts);
            let is_hopeless = b.equals(made, 1 << 40);
            b.when(is_hopeless, |b| b.push(Op::Return));
            b.try_lock(lock)
        });
        b.bump(at(words, word(3)));
        b.release(lock, word(0));
    });
}

#[test]
fn threads_poll_a_plain_word_under_a_lock() {
    let mut b = Builder::new("in_order", 5);
    let (words, rank) = (b.buffer(), b.rank());
    let (next, seen) = (at(words, word(1)), b.declare("seen", word(0)));
    let turn = b.binary(warploom_ir::BinaryOp::Sub, word(14), rank);
    b.until(|b| {
        b.locked(at(words, word(0)), |b| {
            let now = b.load(next);
            b.push(Op::Assign(seen, now));
        });
        let now = b.read(seen);
        b.compare(warploom_ir::CompareOp::Eq, now, turn)
    });
    b.locked(at(words, word(0)), |b| b.bump(next));
    launch(b, 3, &[2], |out| assert_eq!(out.unwrap()[0], [0, 15]));
}
