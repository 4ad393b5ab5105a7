//! The methods of `Atomic`.

use std::sync::atomic::Ordering;

use warploom_ir::{
    Address, AtomicOp, CompareOp, Constant, Expr, MemoryOrder, Op, Operand, UnaryOp,
};

use super::scalar;
use crate::Atomic;
use crate::front::lower::{Lowered, Lowering};
use crate::front::value::{Place, Val};

siblings! {
    trait __Atomics<T> in markers for [T] Atomic<T> {
        fn __kernel_load(&self, _: Ordering) -> T = |cx, a| {
            let order = load_order(cx, &a[1])?;
            scalar(cx.builder.compute(Expr::Load(address(&a[0]), Some(order.into()))))
        };
        fn __kernel_store(&self, _: T, _: Ordering) -> () = store;
        fn __kernel_swap(&self, _: T, _: Ordering) -> T = |cx, a| fetch(cx, a, AtomicOp::Swap);
        fn __kernel_fetch_add(&self, _: T, _: Ordering) -> T = |cx, a| fetch(cx, a, AtomicOp::Add);
        fn __kernel_fetch_sub(&self, _: T, _: Ordering) -> T = |cx, a| {
            let negated = cx.unary_intrinsic(UnaryOp::Neg, &a[1..])?;
            fetch(cx, &[a[0].clone(), negated, a[2].clone()], AtomicOp::Add)
        };
        fn __kernel_fetch_min(&self, _: T, _: Ordering) -> T = |cx, a| fetch(cx, a, AtomicOp::Min);
        fn __kernel_fetch_max(&self, _: T, _: Ordering) -> T = |cx, a| fetch(cx, a, AtomicOp::Max);
        fn __kernel_fetch_and(&self, _: T, _: Ordering) -> T = |cx, a| fetch(cx, a, AtomicOp::And);
        fn __kernel_fetch_or(&self, _: T, _: Ordering) -> T = |cx, a| fetch(cx, a, AtomicOp::Or);
        fn __kernel_fetch_xor(&self, _: T, _: Ordering) -> T = |cx, a| fetch(cx, a, AtomicOp::Xor);
        fn __kernel_compare_exchange(&self, _: T, _: T, _: Ordering, _: Ordering) -> Result<T, T> =
            compare_exchange;
        fn __kernel_compare_exchange_weak(&self, _: T, _: T, _: Ordering, _: Ordering)
            -> Result<T, T> = compare_exchange;
    }
}

fn address(atomic: &Val) -> Address {
    match atomic.clone().pointee() {
        Place::Element(address, _) => address,
        other => unreachable!("an atomic lies in memory, not in {other:?}"),
    }
}

fn order(ordering: &Val) -> MemoryOrder {
    match ordering.clone().pointee() {
        Place::Fixed(Val::Ordering(Ordering::Relaxed)) => MemoryOrder::Relaxed,
        Place::Fixed(Val::Ordering(Ordering::Acquire)) => MemoryOrder::Acquire,
        Place::Fixed(Val::Ordering(Ordering::Release)) => MemoryOrder::Release,
        Place::Fixed(Val::Ordering(Ordering::AcqRel)) => MemoryOrder::AcqRel,
        _ => MemoryOrder::SeqCst,
    }
}

fn load_order(cx: &Lowering, ordering: &Val) -> Lowered<MemoryOrder> {
    match order(ordering) {
        order @ (MemoryOrder::Release | MemoryOrder::AcqRel) => {
            cx.refuse(format!("a load cannot be `{order:?}`; use `Acquire`"))
        }
        order => Ok(order),
    }
}

fn store(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let (order, [value]) = (order(&arguments[2]), cx.scalars(&arguments[1..]));
    if matches!(order, MemoryOrder::Acquire | MemoryOrder::AcqRel) {
        return cx.refuse(format!("a store cannot be `{order:?}`; use `Release`"));
    }
    (cx.builder).push(Op::Store(address(&arguments[0]), value, Some(order.into())));
    Ok(Val::UNIT)
}

fn fetch(cx: &mut Lowering, arguments: &[Val], op: AtomicOp) -> Lowered<Val> {
    let [value] = cx.scalars(&arguments[1..]);
    scalar(cx.builder.compute(Expr::Atomic {
        op,
        address: address(&arguments[0]),
        value,
        order: order(&arguments[2]).into(),
    }))
}

fn compare_exchange(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let [expected, new] = cx.scalars(&arguments[1..]);
    // The IR has one ordering, so it takes the weakest that covers both.
    let order = match (order(&arguments[3]), load_order(cx, &arguments[4])?) {
        (_, MemoryOrder::SeqCst) => MemoryOrder::SeqCst,
        (MemoryOrder::Relaxed, failure) => failure,
        (MemoryOrder::Release, MemoryOrder::Acquire) => MemoryOrder::AcqRel,
        (success, _) => success,
    };
    let builder = &mut cx.builder;
    let old = builder.compute(Expr::CompareExchange {
        address: address(&arguments[0]),
        expected,
        new,
        order: order.into(),
    });
    let is_err = builder.compare(CompareOp::Ne, old, expected);
    let zero = Operand::from(Constant::zero(builder.kernel.type_of(old)));
    let (ok, err) = (
        builder.select(is_err, zero, old),
        builder.select(is_err, old, zero),
    );
    Ok(Val::Tuple([is_err, ok, err].map(Val::Scalar).into()))
}
