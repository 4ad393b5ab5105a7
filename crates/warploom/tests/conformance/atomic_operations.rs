//! What each atomic operation computes, for each type, memory, ordering and scope.

use std::fmt::Debug;

use warploom::AtomicElement;
use warploom::prelude::*;

use MemoryScope::{Block, Device, System};
use Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

/// For each operation on a cell that holds `a`: what it returned, and what it left.
type Outcomes<T, const N: usize> = [(T, T); N];

#[device]
fn outcome<T: AtomicElement>(cell: &Atomic<T>, a: T, operation: impl Fn() -> T) -> (T, T) {
    cell.store(a, Relaxed);
    (operation(), cell.load(Relaxed))
}

#[device]
fn arithmetic<T: AtomicElement>(cell: &Atomic<T>, (a, b): (T, T)) -> Outcomes<T, 8> {
    let found = |result: Result<T, T>| match result {
        Ok(old) | Err(old) => old,
    };
    [
        outcome(cell, a, || cell.swap(b, AcqRel)),
        outcome(cell, a, || cell.fetch_add(b, Relaxed)),
        outcome(cell, a, || cell.fetch_sub(b, Acquire)),
        outcome(cell, a, || cell.fetch_min(b, Release)),
        outcome(cell, a, || cell.fetch_max(b, SeqCst)),
        outcome(cell, a, || {
            found(cell.compare_exchange(a, b, Release, Acquire))
        }),
        outcome(cell, a, || {
            found(cell.compare_exchange_weak(b, b, Relaxed, SeqCst))
        }),
        outcome(cell, a, || {
            found(cell.fetch_update(AcqRel, Acquire, |old| (old < b).then_some(b)))
        }),
    ]
}

#[kernel]
fn calculate<T: AtomicElement>(
    t: Thread,
    pairs: &[(T, T)],
    global: &[Atomic<T>],
    out: Out<[[Outcomes<T, 8>; 2]]>,
) {
    let (i, shared) = (t.rank(), t.block().shared::<Atomic<T>, PAIRS>());
    out[i] = [
        arithmetic(&global[i], pairs[i]),
        arithmetic(&shared[i], pairs[i]),
    ];
}

const PAIRS: usize = 36;

fn each_pair<T: Copy>(values: [T; 6]) -> Vec<(T, T)> {
    values
        .iter()
        .flat_map(|&a| values.map(|b| (a, b)))
        .collect()
}

/// `operators` are `+`, `-`, `min` and `max`. Results are compared as text, to which all NaNs are
/// equal and the zeros differ.
fn check_arithmetic<T: AtomicElement + Debug>(
    ctx: &Context,
    values: [T; 6],
    operators: [fn(T, T) -> T; 4],
) {
    let (pairs, zero) = (each_pair(values), T::default());
    let out = ctx.data(vec![[[(zero, zero); 8]; 2]; PAIRS]);
    let call = calculate(&ctx.data(pairs.clone()), &ctx.data(vec![zero; PAIRS]), &out);
    ctx.launch(con(PAIRS), call).unwrap();
    for ((a, b), found) in pairs.into_iter().zip(out.to_vec().unwrap()) {
        let [sum, difference, least, greatest] = operators.map(|operator| operator(a, b));
        let raised = if a < b { b } else { a };
        let expected = [b, sum, difference, least, greatest, b, a, raised].map(|left| (a, left));
        let [found, expected] = [found, [expected; 2]].map(|all| format!("{all:?}"));
        assert_eq!(found, expected, "{a:?}, {b:?}");
    }
}

#[device]
fn logic<T: AtomicElement + Int>(cell: &Atomic<T>, (a, b): (T, T)) -> Outcomes<T, 3> {
    [
        outcome(cell, a, || cell.fetch_and(b, Relaxed)),
        outcome(cell, a, || cell.fetch_or(b, AcqRel)),
        outcome(cell, a, || cell.fetch_xor(b, SeqCst)),
    ]
}

#[kernel]
fn change_bits<T: AtomicElement + Int>(
    t: Thread,
    pairs: &[(T, T)],
    global: &[Atomic<T>],
    out: Out<[[Outcomes<T, 3>; 2]]>,
) {
    let (i, shared) = (t.rank(), t.block().shared::<Atomic<T>, PAIRS>());
    out[i] = [logic(&global[i], pairs[i]), logic(&shared[i], pairs[i])];
}

fn check_logic<T: AtomicElement + Int + Debug>(ctx: &Context, values: [T; 6]) {
    let (pairs, zero) = (each_pair(values), T::default());
    let expected = (pairs.iter()).map(|&(a, b)| [[(a, a & b), (a, a | b), (a, a ^ b)]; 2]);
    let out = ctx.data(vec![[[(zero, zero); 3]; 2]; PAIRS]);
    let call = change_bits(&ctx.data(pairs.clone()), &ctx.data(vec![zero; PAIRS]), &out);
    ctx.launch(con(PAIRS), call).unwrap();
    assert_eq!(out.to_vec(), Ok(expected.collect()));
}

fn integers(ctx: &Context) {
    macro_rules! check {
        ($($ty:ident)*) => {$(
            let values = [0, 1, !0, $ty::MIN + 6, $ty::MAX / 2 + 1, $ty::MAX - 2];
            let operators = [$ty::wrapping_add, $ty::wrapping_sub, $ty::min, $ty::max];
            check_arithmetic(ctx, values, operators);
            check_logic(ctx, values);
        )*};
    }
    check!(i32 u32 i64 u64 isize usize);
}

fn floats(ctx: &Context) {
    macro_rules! check {
        ($($ty:ident)*) => {$(
            let is_strict = ctx.require(warploom::Capability::StrictFloats).is_ok();
            let tiny = $ty::MIN_POSITIVE / if is_strict { 4.0 } else { 1.0 };
            let values = [-0.0, tiny, -2.5, 1e30, $ty::NEG_INFINITY, $ty::NAN];
            check_arithmetic(ctx, values, [|a, b| a + b, |a, b| a - b, $ty::min, $ty::max]);
        )*};
    }
    check!(f32 f64);
}

#[kernel]
fn replace_if<T: AtomicElement>(i: usize, current: &[T], new: T, x: &[Atomic<T>], ok: Out<[bool]>) {
    ok[i] = x[i]
        .compare_exchange(current[i], new, Relaxed, Relaxed)
        .is_ok();
}

fn floats_are_exchanged_by_their_bits(ctx: &Context) {
    macro_rules! check {
        ($($ty:ident)*) => {$(
            let other_nan = $ty::from_bits($ty::NAN.to_bits() + 1);
            let pairs = each_pair([0.0, -0.0, $ty::NAN, -$ty::NAN, other_nan, 1.0]);
            let (old, current): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
            let (x, ok) = (ctx.data(old), ctx.data(vec![false; PAIRS]));
            let call = replace_if(&ctx.data(current), 7.0, &x, &ok);
            ctx.parallel_for(PAIRS, call).unwrap();
            let results = x.to_vec().unwrap().into_iter().zip(ok.to_vec().unwrap());
            for ((old, current), (left, ok)) in pairs.into_iter().zip(results) {
                let is_same = old.to_bits() == current.to_bits();
                let expected = if is_same { 7.0 } else { old };
                assert_eq!((left.to_bits(), ok), (expected.to_bits(), is_same));
            }
        )*};
    }
    check!(f32 f64);
}

/// Adds 5 to a cell that no other thread uses, and 5 to one that its whole scope does.
#[device]
fn count_in_each_order(own: &Atomic<u64>, common: &Atomic<u64>) {
    own.store(own.load(Relaxed) + 1, Relaxed);
    own.store(own.load(Acquire) + 2, Release);
    own.store(own.load(SeqCst) + 2, SeqCst);
    common.fetch_add(1, Relaxed);
    common.fetch_add(1, Acquire);
    common.fetch_add(1, Release);
    common.fetch_add(1, AcqRel);
    common.fetch_add(1, SeqCst);
}

#[kernel]
fn count_in_each_scope(
    t: Thread,
    per_thread: &[Atomic<u64>],
    per_block: &[Atomic<u64>],
    per_launch: &Atomic<u64>,
) {
    let (own, block) = (&per_thread[t.rank()], &per_block[t.block().index()]);
    let alone = own.scoped(MemoryScope::Thread);
    count_in_each_order(alone, alone);
    count_in_each_order(own.scoped(Block), block.scoped(Block));
    count_in_each_order(own.scoped(Device), per_launch.scoped(Device));
    count_in_each_order(own.scoped(System), per_launch.scoped(System));
}

fn each_ordering_in_each_scope(ctx: &Context) {
    let (per_thread, per_block) = (ctx.data(vec![0; 30 * 70]), ctx.data(vec![0; 30]));
    let per_launch = ctx.scalar(0);
    let call = count_in_each_scope(&per_thread, &per_block, &per_launch);
    ctx.launch(par(30).con(70), call).unwrap();
    assert_eq!(per_thread.to_vec().unwrap(), [25; 30 * 70]);
    assert_eq!(per_block.to_vec().unwrap(), [5 * 70; 30]);
    assert_eq!(per_launch.get(), Ok(10 * 30 * 70));
}

on_every_place!(
    integers,
    floats,
    floats_are_exchanged_by_their_bits,
    each_ordering_in_each_scope,
);
