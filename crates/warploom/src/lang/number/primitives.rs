//! Single operations of the IR, on any type of number. On the host, the IR's evaluator runs them.

use warploom_ir::{BinaryOp, CompareOp, Constant, Expr, Library, Operand, UnaryOp, eval};

use super::Ordered;
use crate::device;
use crate::front::lower::{Lowered, Lowering, conversions, message, widened};
use crate::front::value::{Static, Val};
use crate::lang::Reader;

#[device]
#[intrinsic(lower_unary)]
pub fn unary<T: Ordered>(op: UnaryOp, a: T) -> T {
    evaluate([a], |[a]| Expr::Unary(op, a))
}

#[device]
#[intrinsic(lower_unary)]
pub fn library<T: Ordered>(function: Library, a: T) -> T {
    unary(UnaryOp::Library(function), a)
}

/// Integers wrap, and a division is not checked.
#[device]
#[intrinsic(|cx, arguments| match (&arguments[0], cx.scalars(&arguments[1..])?) {
    (&Val::Static(Static::Binary(op)), [a, b]) => Ok(cx.binary(op, a, b).into()),
    _ => cx.unreachable(),
})]
pub fn binary<T: Ordered>(op: BinaryOp, a: T, b: T) -> T {
    evaluate([a, b], |[a, b]| Expr::Binary(op, a, b))
}

#[device]
#[intrinsic(|cx, arguments| {
    let operands = cx.scalars(arguments)?;
    Ok(cx.in_own_type(operands, |[a, b, c]| Expr::Fma(a, b, c)).into())
})]
pub fn fma<T: Ordered>(a: T, b: T, c: T) -> T {
    evaluate([a, b, c], |[a, b, c]| Expr::Fma(a, b, c))
}

#[device]
#[intrinsic(|cx, arguments| cx.scalars(arguments).map(|[a]| cx.convert(U::__IR_TYPE, a).into()))]
pub fn convert<T: Ordered, U: Ordered>(a: T) -> U {
    number(converted(U::__IR_TYPE, constant(a)))
}

/// Between a float and the integer of its width.
#[device]
#[intrinsic(|cx, a| cx.scalars(a).map(|[a]| cx.compute(Expr::Bitcast(U::__IR_TYPE, a)).into()))]
pub fn reinterpret<T: Ordered, U: Ordered>(a: T) -> U {
    number(constant(a))
}

#[device]
#[intrinsic(|cx, arguments| {
    let [least, greatest] = cx.scalars(arguments)?;
    let is_ordered = cx.compare(CompareOp::Le, least, greatest);
    cx.check(is_ordered, message!["cannot clamp from ", least, " to ", greatest]);
    Ok(Val::unit())
})]
pub fn check_clamp<T: Ordered>(least: T, greatest: T) {
    let [from, to] = [least, greatest].map(constant);
    assert!(least <= greatest, "cannot clamp from {from} to {to}");
}

fn lower_unary(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    match (&arguments[0], cx.scalar(&arguments[1])?) {
        (&Val::Static(Static::Unary(op)), a) => Ok(cx.unary(op, a).into()),
        _ => cx.unreachable(),
    }
}

#[inline]
fn evaluate<T: Ordered, const N: usize>(
    operands: [T; N],
    build: impl FnOnce([Operand; N]) -> Expr,
) -> T {
    let wide = widened(T::__IR_TYPE);
    let expr = build(operands.map(|operand| converted(wide, constant(operand)).into()));
    number(converted(
        T::__IR_TYPE,
        eval::fold(&expr).expect("its operands are constants"),
    ))
}

#[inline]
fn converted(to: warploom_ir::Type, value: Constant) -> Constant {
    let steps = conversions(value.ty(), to);
    let [bits] = steps.fold([value.bits()], |bits, (from, to)| {
        eval::cast(from, to, &bits)
    });
    Constant::from_bits(to, bits)
}

#[inline]
fn constant<T: Ordered>(number: T) -> Constant {
    Constant::from_bits(T::__IR_TYPE, number.__bits())
}

#[inline]
fn number<T: Ordered>(constant: Constant) -> T {
    T::__read(&mut Reader::new(&[constant.bits()]))
}
