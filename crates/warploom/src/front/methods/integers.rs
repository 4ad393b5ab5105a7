//! The methods of the integer types.

use warploom_ir::BinaryOp::{Add, Div, Max, Min, Mul, Or, Rem, Shl, Shr, Sub};
use warploom_ir::{BinaryOp, CompareOp, Constant, Type, UnaryOp};

use super::scalar;
use crate::front::lower::{Lowered, Lowering, message};
use crate::front::value::Val;

/// A primitive integer. Users cannot name it, for the same reason as `Float`.
pub trait Integer {}

/// An integer with `abs`.
pub trait Signed: Integer {}

/// An integer with `div_ceil`.
pub trait Unsigned: Integer {}

macro_rules! integers {
    ($kind:ident: $($ty:ty),*) => {$(
        impl Integer for $ty {}
        impl $kind for $ty {}
    )*};
}

integers!(Signed: i8, i16, i32, i64, isize);
integers!(Unsigned: u8, u16, u32, u64, usize);

siblings! {
    trait __Signed<I>: Sized in signed for [I: Signed] I {
        fn __kernel_abs(self) -> I = |cx, a| cx.unary_intrinsic(UnaryOp::Abs, a);
    }
}

siblings! {
    trait __Unsigned<I>: Sized in unsigned for [I: Unsigned] I {
        fn __kernel_div_ceil(self, _: I) -> I = div_ceil;
    }
}

siblings! {
    trait __Integers<I>: Sized in markers for [I: Integer] I {
        fn __kernel_min(self, _: I) -> I = |cx, a| cx.binary_intrinsic(Min, a);
        fn __kernel_max(self, _: I) -> I = |cx, a| cx.binary_intrinsic(Max, a);
        fn __kernel_clamp(self, _: I, _: I) -> I = clamp;
        fn __kernel_wrapping_neg(self) -> I = |cx, a| cx.unary_intrinsic(UnaryOp::Neg, a);
        fn __kernel_wrapping_add(self, _: I) -> I = |cx, a| cx.binary_intrinsic(Add, a);
        fn __kernel_wrapping_sub(self, _: I) -> I = |cx, a| cx.binary_intrinsic(Sub, a);
        fn __kernel_wrapping_mul(self, _: I) -> I = |cx, a| cx.binary_intrinsic(Mul, a);
        fn __kernel_wrapping_shl(self, _: u32) -> I = |cx, a| cx.binary_intrinsic(Shl, a);
        fn __kernel_wrapping_shr(self, _: u32) -> I = |cx, a| cx.binary_intrinsic(Shr, a);
        fn __kernel_saturating_add(self, _: I) -> I = |cx, a| saturating(cx, a, Add);
        fn __kernel_saturating_sub(self, _: I) -> I = |cx, a| saturating(cx, a, Sub);
        fn __kernel_rotate_left(self, _: u32) -> I = |cx, a| rotate(cx, a, [Shl, Shr]);
        fn __kernel_rotate_right(self, _: u32) -> I = |cx, a| rotate(cx, a, [Shr, Shl]);
        fn __kernel_count_ones(self) -> u32 = |cx, a| count(cx, a, UnaryOp::CountOnes);
        fn __kernel_leading_zeros(self) -> u32 = |cx, a| count(cx, a, UnaryOp::LeadingZeros);
        fn __kernel_trailing_zeros(self) -> u32 = |cx, a| count(cx, a, UnaryOp::TrailingZeros);
    }
}

/// For floats too: it keeps a NaN, as `min` and `max` would not.
pub(super) fn clamp(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let [x, least, greatest] = cx.scalars(arguments);
    let ordered = cx.builder.compare(CompareOp::Le, least, greatest);
    cx.check(
        ordered,
        message!["cannot clamp from ", least, " to ", greatest],
    );
    let builder = &mut cx.builder;
    let below = builder.compare(CompareOp::Lt, x, least);
    let above = builder.compare(CompareOp::Lt, greatest, x);
    let raised = builder.select(below, least, x);
    scalar(builder.select(above, greatest, raised))
}

fn count(cx: &mut Lowering, arguments: &[Val], op: UnaryOp) -> Lowered<Val> {
    let [x] = cx.scalars(arguments);
    let bits = cx.builder.unary(op, x);
    scalar(cx.builder.cast(Type::U32, bits))
}

/// The result has wrapped if it moved from `a` the other way than `b` should take it.
fn saturating(cx: &mut Lowering, arguments: &[Val], op: BinaryOp) -> Lowered<Val> {
    let ([a, b], builder) = (cx.scalars(arguments), &mut cx.builder);
    let ty = builder.kernel.type_of(a);
    let result = builder.binary(op, a, b);
    let negative = builder.compare(CompareOp::Lt, b, Constant::zero(ty).into());
    let fell = builder.compare(CompareOp::Lt, result, a);
    let rose = builder.compare(CompareOp::Lt, a, result);
    let upwards = builder.select(fell, Constant::int_max(ty).into(), result);
    let downwards = builder.select(rose, Constant::int_min(ty).into(), result);
    scalar(match op {
        Add => builder.select(negative, downwards, upwards),
        _ => builder.select(negative, upwards, downwards),
    })
}

fn div_ceil(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    let [a, b] = cx.scalars(arguments);
    let (quotient, remainder) = (cx.arithmetic(Div, a, b), cx.arithmetic(Rem, a, b));
    let one = Constant::from_bits(cx.builder.kernel.type_of(a), 1);
    let extra = cx.builder.binary(Min, remainder, one.into());
    scalar(cx.builder.binary(Add, quotient, extra))
}

fn rotate(cx: &mut Lowering, arguments: &[Val], [forth, back]: [BinaryOp; 2]) -> Lowered<Val> {
    let [x, amount] = cx.scalars(arguments);
    let ty = cx.builder.kernel.type_of(x);
    let unsigned = [Type::U8, Type::U16, Type::U32, Type::U64][ty.size().ilog2() as usize];
    let (x, rest) = (
        cx.builder.cast(unsigned, x),
        cx.builder.unary(UnaryOp::Neg, amount),
    );
    let (moved, wrapped) = (
        cx.arithmetic(forth, x, amount),
        cx.arithmetic(back, x, rest),
    );
    let rotated = cx.builder.binary(Or, moved, wrapped);
    scalar(cx.builder.cast(ty, rotated))
}
