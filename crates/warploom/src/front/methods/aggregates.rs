//! The methods of slices, arrays, `Option` and `Result`.

use warploom_ir::{CompareOp, Operand};

use super::scalar;
use crate::front::lower::{Lowered, Lowering, message};
use crate::front::syntax::Variant;
use crate::front::value::Val;

siblings! {
    trait __Slices in slices for [T] [T] {
        fn __kernel_len(&self) -> usize = |_, a| scalar(len(&a[0]));
        fn __kernel_is_empty(&self) -> bool = |cx, a| {
            scalar(cx.builder.compare(CompareOp::Eq, len(&a[0]), Operand::constant(0_usize)))
        };
    }
}

siblings! {
    trait __Options<T>: Sized in options for [T] Option<T> {
        fn __kernel_is_some(self) -> bool = |cx, a| scalar(split(cx, &a[0], Variant::Some).0);
        fn __kernel_is_none(self) -> bool = |cx, a| scalar(split(cx, &a[0], Variant::None).0);
        fn __kernel_unwrap(self) -> T = |cx, a| unwrap(cx, &a[0], Variant::Some, "`None`");
        fn __kernel_unwrap_or(self, _: T) -> T = |cx, a| unwrap_or(cx, a, Variant::Some);
    }
}

siblings! {
    trait __Results<T>: Sized in results for [T, E] Result<T, E> {
        fn __kernel_is_ok(self) -> bool = |cx, a| scalar(split(cx, &a[0], Variant::Ok).0);
        fn __kernel_is_err(self) -> bool = |cx, a| scalar(split(cx, &a[0], Variant::Err).0);
        fn __kernel_unwrap(self) -> T = |cx, a| unwrap(cx, &a[0], Variant::Ok, "an `Err`");
        fn __kernel_unwrap_or(self, _: T) -> T = |cx, a| unwrap_or(cx, a, Variant::Ok);
    }
}

fn len(sequence: &Val) -> Operand {
    sequence.clone().pointee().elements().len
}

/// Whether an enum is `variant`, and that variant's payload.
fn split(cx: &mut Lowering, value: &Val, variant: Variant) -> (Operand, Val) {
    let (builder, parts) = (&mut cx.builder, value.clone().pointee().parts());
    let (tag, position) = variant.encoding();
    let found = parts[0].read(builder).scalar(builder);
    let is_it = builder.compare(CompareOp::Eq, found, Operand::constant(tag));
    (is_it, parts[position].read(builder))
}

fn unwrap(cx: &mut Lowering, value: &Val, variant: Variant, other: &str) -> Lowered<Val> {
    let (is_it, payload) = split(cx, value, variant);
    cx.check(is_it, message!["`unwrap` was called on ", other]);
    Ok(payload)
}

fn unwrap_or(cx: &mut Lowering, arguments: &[Val], variant: Variant) -> Lowered<Val> {
    let (is_it, payload) = split(cx, &arguments[0], variant);
    Ok(payload.or_else(is_it, arguments[1].clone(), &mut cx.builder))
}
