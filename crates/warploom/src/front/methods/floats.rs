//! The methods of `f32` and `f64`.

use warploom_ir::{BinaryOp, CompareOp, Expr, Operand, Type, UnaryOp};

use super::integers::clamp;
use super::scalar;
use crate::front::lower::{Lowered, Lowering};
use crate::front::value::Val;

/// `f32` or `f64`. Users cannot name it, so a generic `x.sqrt()` from a trait of their own is
/// never taken for the built-in.
pub trait Float {
    type Bits;
}

impl Float for f32 {
    type Bits = u32;
}

impl Float for f64 {
    type Bits = u64;
}

siblings! {
    trait __Floats<F>: Sized in markers for [F: Float] F {
        fn __kernel_abs(self) -> F = |cx, a| cx.unary_intrinsic(UnaryOp::Abs, a);
        fn __kernel_sqrt(self) -> F = |cx, a| cx.unary_intrinsic(UnaryOp::Sqrt, a);
        fn __kernel_floor(self) -> F = |cx, a| cx.unary_intrinsic(UnaryOp::Floor, a);
        fn __kernel_ceil(self) -> F = |cx, a| cx.unary_intrinsic(UnaryOp::Ceil, a);
        fn __kernel_trunc(self) -> F = |cx, a| cx.unary_intrinsic(UnaryOp::Trunc, a);
        fn __kernel_round(self) -> F = |cx, a| cx.unary_intrinsic(UnaryOp::Round, a);
        fn __kernel_exp(self) -> F = |cx, a| cx.unary_intrinsic(UnaryOp::Library(warploom_ir::Library::Exp), a);
        fn __kernel_ln(self) -> F = |cx, a| cx.unary_intrinsic(UnaryOp::Library(warploom_ir::Library::Ln), a);
        fn __kernel_sin(self) -> F = |cx, a| cx.unary_intrinsic(UnaryOp::Library(warploom_ir::Library::Sin), a);
        fn __kernel_cos(self) -> F = |cx, a| cx.unary_intrinsic(UnaryOp::Library(warploom_ir::Library::Cos), a);
        fn __kernel_tanh(self) -> F = |cx, a| cx.unary_intrinsic(UnaryOp::Library(warploom_ir::Library::Tanh), a);
        fn __kernel_powf(self, _: F) -> F = |cx, a| cx.binary_intrinsic(BinaryOp::Pow, a);
        fn __kernel_min(self, _: F) -> F = |cx, a| cx.binary_intrinsic(BinaryOp::Min, a);
        fn __kernel_max(self, _: F) -> F = |cx, a| cx.binary_intrinsic(BinaryOp::Max, a);
        fn __kernel_copysign(self, _: F) -> F = |cx, a| cx.binary_intrinsic(BinaryOp::CopySign, a);
        fn __kernel_clamp(self, _: F, _: F) -> F = clamp;
        fn __kernel_mul_add(self, _: F, _: F) -> F = |cx, a| {
            let [a, b, c] = cx.scalars(a);
            scalar(cx.builder.compute(Expr::Fma(a, b, c)))
        };
        fn __kernel_recip(self) -> F = |cx, a| {
            let [x] = cx.scalars(a);
            let one = like(cx, x, 1.0);
            scalar(cx.builder.binary(BinaryOp::Div, one, x))
        };
        fn __kernel_is_nan(self) -> bool = |cx, a| {
            let [x] = cx.scalars(a);
            scalar(cx.builder.compare(CompareOp::Ne, x, x))
        };
        fn __kernel_is_finite(self) -> bool = |cx, a| against_infinity(cx, a, CompareOp::Lt);
        fn __kernel_is_infinite(self) -> bool = |cx, a| against_infinity(cx, a, CompareOp::Eq);
    }
}

siblings! {
    trait __FloatBits<F, Bits>: Sized in bits for [F: Float<Bits = Bits>, Bits] F {
        fn __kernel_to_bits(self) -> Bits = |cx, a| bitcast(cx, a, [Type::U32, Type::U64]);
        fn __kernel_from_bits(_: Bits) -> F = |cx, a| bitcast(cx, a, [Type::F32, Type::F64]);
    }
}

/// `value` in the type of `x`.
fn like(cx: &mut Lowering, x: Operand, value: f64) -> Operand {
    let ty = cx.builder.kernel.type_of(x);
    cx.builder.cast(ty, Operand::constant(value))
}

fn against_infinity(cx: &mut Lowering, arguments: &[Val], op: CompareOp) -> Lowered<Val> {
    let [x] = cx.scalars(arguments);
    let (size, infinity) = (
        cx.builder.unary(UnaryOp::Abs, x),
        like(cx, x, f64::INFINITY),
    );
    scalar(cx.builder.compare(op, size, infinity))
}

fn bitcast(cx: &mut Lowering, arguments: &[Val], [narrow, wide]: [Type; 2]) -> Lowered<Val> {
    let [x] = cx.scalars(arguments);
    let is_narrow = cx.builder.kernel.type_of(x).size() == narrow.size();
    let ty = if is_narrow { narrow } else { wide };
    scalar(cx.builder.compute(Expr::Bitcast(ty, x)))
}
