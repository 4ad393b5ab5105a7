//! Loops that cannot wait are left whole, which is what keeps them fast.

use warploom_ir::BinaryOp::{Add, And, Or};
use warploom_ir::passes::make_resumable;
use warploom_ir::*;

use crate::harness::{launch, optimised};
use crate::writing::*;

fn kernel(build: impl FnOnce(&mut Builder, Address)) -> Builder {
    let mut b = Builder::new("loop", 64);
    let cell = at(b.buffer(), word(0));
    build(&mut b, cell);
    b
}

fn is_cut(build: impl FnOnce(&mut Builder, Address)) -> bool {
    make_resumable(&optimised(kernel(build))).segments.len() > 1
}

#[test]
fn a_histogram_is_not_cut() {
    assert!(!is_cut(|b, cell| {
        b.times(BLOCK, |b, index| {
            let key = b.load(at(cell.memory, index));
            let old = b.fetch(AtomicOp::Add, at(cell.memory, key), word(1));
            let (skip, is_first) = (b.label(), b.equals(old, 0));
            let rest = b.block(|b| {
                b.break_unless(is_first, skip);
                b.store(cell, old);
            });
            b.push(Op::Scope(skip, rest));
        });
    }));
}

/// Draws numbers from a counter and does `work`, until one is not below what `len` gives.
fn drain(
    b: &mut Builder,
    counter: Address,
    len: impl FnOnce(&mut Builder) -> Operand,
    work: impl FnOnce(&mut Builder),
) {
    b.repeat(|b, exit| {
        let (next, len) = (b.fetch(AtomicOp::Add, counter, word(1)), len(b));
        let more = b.compare(CompareOp::Lt, next, len);
        b.break_unless(more, exit);
        work(b);
    });
}

#[test]
fn a_queue_of_work_is_cut_only_if_other_threads_can_hold_it_up() {
    assert!(!is_cut(|b, cell| {
        let sum = at(b.buffer(), word(0));
        drain(b, cell, |_| BLOCK, |b| add_float(b, sum));
    }));
    assert!(is_cut(|b, cell| {
        let tail = at(b.buffer(), word(0));
        drain(b, cell, |b| b.acquire(tail), |_| {});
    }));
    assert!(is_cut(|b, cell| {
        drain(
            b,
            cell,
            |_| BLOCK,
            |b| _ = b.fetch(AtomicOp::Add, cell, word(!0)),
        );
    }));
}

#[test]
fn a_plain_poll_behind_a_fence_is_cut() {
    assert!(is_cut(|b, cell| {
        b.until(|b| {
            b.push(Op::Fence(MemoryOrder::Acquire.into()));
            let seen = b.load(cell);
            b.equals(seen, 1)
        });
    }));
}

/// Adds 1.0 to a float, with the old value carried round the loop as `Result` would carry it.
fn add_float(b: &mut Builder, cell: Address) {
    let bits = b.acquire(cell);
    let first = b.compute(Expr::Bitcast(Type::F64, bits));
    let current = b.declare("current", first);
    b.repeat(|b, exit| {
        let old = b.read(current);
        let new = b.binary(Add, old, Operand::constant(1.0));
        let [expected, new] = [old, new].map(|float| b.compute(Expr::Bitcast(Type::U64, float)));
        let found = b.exchange(cell, expected, new);
        let failed = b.compare(CompareOp::Ne, found, expected);
        let error = b.select(failed, found, word(0));
        b.break_unless(failed, exit);
        let next = b.compute(Expr::Bitcast(Type::F64, error));
        b.push(Op::Assign(current, next));
    });
}

/// Loads a word, and replaces it with what `change` makes of it if it is as `expect` says.
fn retry(b: &mut Builder, cell: Address, expect: impl FnOnce(&mut Builder, Operand) -> Operand) {
    b.until(|b| {
        let old = b.acquire(cell);
        let (expected, new) = (expect(b, old), b.binary(Or, old, word(1)));
        let found = b.exchange(cell, expected, new);
        b.compare(CompareOp::Eq, found, expected)
    });
}

#[test]
fn a_lock_free_retry_is_not_cut() {
    assert!(!is_cut(add_float));
    assert!(!is_cut(|b, cell| b.times(BLOCK, |b, _| add_float(b, cell))));
    assert!(!is_cut(|b, cell| retry(b, cell, |_, old| old)));
    launch(kernel(add_float), 10, &[1], |out| {
        assert_eq!(out.unwrap()[0], [640_f64.to_bits()]);
    });
}

#[test]
fn a_lock_that_looks_like_a_retry_is_cut() {
    assert!(is_cut(|b, cell| retry(b, cell, |b, old| b.binary(
        And,
        old,
        word(!1)
    ))));
    assert!(is_cut(|b, cell| {
        b.repeat(|b, exit| {
            let old = b.acquire(cell);
            let is_free = b.equals(old, 0);
            b.when(is_free, |b| {
                let found = b.exchange(cell, old, word(1));
                let failed = b.compare(CompareOp::Ne, found, old);
                b.break_unless(failed, exit);
            });
        });
    }));
}

#[test]
fn an_exit_that_an_atomic_sways_through_a_local_is_cut() {
    assert!(is_cut(|b, cell| {
        let done = b.declare("done", Operand::constant(false));
        b.until(|b| {
            let (was_done, got_it) = (b.read(done), b.try_lock(cell));
            b.when(got_it, |b| {
                b.store(cell, word(2));
                b.push(Op::Assign(done, Operand::constant(true)));
            });
            was_done
        });
    }));
}
