//! Operators on scalars, with the checks that a release build makes.
//!
//! An `f16` or `bf16` is widened to `f32` for each operation and rounded after it, as in `half`.

use warploom_ir::{BinaryOp, CompareOp, Constant, Expr, Op, Operand, Type, UnaryOp, eval};

use super::{Lowered, Lowering, message};
use crate::front::layout::{Form, Layout};
use crate::front::syntax::{self, LeafId};
use crate::front::value::Val;

/// The type in which `ty` computes.
pub(crate) fn widened(ty: Type) -> Type {
    if ty.is_half() { Type::F32 } else { ty }
}

/// The types through which `from` passes on its way to `to`, each after the one before it.
pub(crate) fn conversions(from: Type, to: Type) -> impl Iterator<Item = (Type, Type)> {
    let first = if from == Type::Bool {
        Type::U8
    } else {
        widened(from)
    };
    let steps = [(from, first), (first, widened(to)), (widened(to), to)];
    steps.into_iter().filter(move |(a, b)| a != b && from != to)
}

impl Lowering {
    pub fn type_of(&self, operand: Operand) -> Type {
        self.builder.kernel.type_of(operand)
    }

    /// Computes an expression, as a constant if it is one.
    pub fn compute(&mut self, expr: Expr) -> Operand {
        eval::fold(&expr).map_or_else(|| self.builder.compute(expr), Operand::from)
    }

    /// Rust's `as`, for any two types of number.
    pub fn convert(&mut self, to: Type, a: Operand) -> Operand {
        let steps = conversions(self.type_of(a), to);
        steps.fold(a, |a, (_, next)| self.compute(Expr::Cast(next, a)))
    }

    fn widen(&mut self, a: Operand) -> Operand {
        self.convert(widened(self.type_of(a)), a)
    }

    /// Computes `build` of operands of one type, and gives a result of that type.
    pub fn in_own_type<const N: usize>(
        &mut self,
        operands: [Operand; N],
        build: impl FnOnce([Operand; N]) -> Expr,
    ) -> Operand {
        let wide = operands.map(|operand| self.widen(operand));
        let result = self.compute(build(wide));
        self.convert(self.type_of(operands[0]), result)
    }

    pub fn unary(&mut self, op: UnaryOp, a: Operand) -> Operand {
        self.in_own_type([a], |[a]| Expr::Unary(op, a))
    }

    pub fn compare(&mut self, op: CompareOp, a: Operand, b: Operand) -> Operand {
        let [a, b] = [a, b].map(|operand| self.widen(operand));
        self.compute(Expr::Compare(op, a, b))
    }

    pub fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Operand {
        match condition.as_constant() {
            Some(constant) if constant.bits() == 0 => b,
            Some(_) => a,
            // A part of a tuple that is picked at run time has a position that must stay constant.
            None if a == b => a,
            None => self.builder.select(condition, a, b),
        }
    }

    /// `a op b` with no check.
    pub fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        self.in_own_type([a, b], |[a, b]| Expr::Binary(op, a, b))
    }

    /// Rust's `a op b`.
    pub fn arithmetic(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        let ty = self.type_of(a);
        // Only a shift's amount can be of another type, and only its low bits count.
        let b = self.convert(ty, b);
        if ty.is_int() && matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            let sign = if op == BinaryOp::Div { " / " } else { " % " };
            let nonzero = self.compare(CompareOp::Ne, b, Constant::zero(ty).into());
            self.check(nonzero, message!["division by zero in ", a, sign, b]);
            if ty.is_signed() {
                let (least, minus_one) = (Constant::int_min(ty), Constant::from_bits(ty, !0));
                let a_differs = self.compare(CompareOp::Ne, a, least.into());
                let b_differs = self.compare(CompareOp::Ne, b, minus_one.into());
                let fits = self.binary(BinaryOp::Or, a_differs, b_differs);
                self.check(fits, message!["overflow in ", a, sign, b]);
            }
        }
        self.binary(op, a, b)
    }

    /// `start + count * stride`, on indices.
    pub fn offset(&mut self, start: Operand, count: Operand, stride: Operand) -> Operand {
        let [zero, one] = [0_usize, 1].map(Operand::constant);
        let distance = if stride == one {
            count
        } else {
            self.binary(BinaryOp::Mul, count, stride)
        };
        if start == zero {
            distance
        } else {
            self.binary(BinaryOp::Add, start, distance)
        }
    }

    pub(super) fn cast_expression(&mut self, operand: &syntax::Expr, to: LeafId) -> Lowered<Val> {
        let value = self.value(operand)?;
        let Layout::Scalar(to) = self.layout(to) else {
            return Ok(value);
        };
        let operand = match value {
            Val::Parts(Form::Enum(variants), _) => self.discriminant(&value.pointee(), variants)?,
            Val::Scalar(operand) => operand,
            _ => return self.refuse("only a number, a `bool` or an enum can be cast"),
        };
        Ok(self.convert(to, operand).into())
    }

    /// `first && second`, where `second` is evaluated only if `first` holds.
    pub(super) fn and_then(
        &mut self,
        first: Operand,
        second: impl FnOnce(&mut Self) -> Lowered<Operand>,
    ) -> Lowered<Operand> {
        self.short_circuit(false, first, second)
    }

    /// `first || second`, where `second` is evaluated only if `first` fails.
    pub(super) fn or_else(
        &mut self,
        first: Operand,
        second: impl FnOnce(&mut Self) -> Lowered<Operand>,
    ) -> Lowered<Operand> {
        self.short_circuit(true, first, second)
    }

    fn short_circuit(
        &mut self,
        decisive: bool,
        first: Operand,
        second: impl FnOnce(&mut Self) -> Lowered<Operand>,
    ) -> Lowered<Operand> {
        if first.as_constant().is_some() {
            return if first == Operand::constant(decisive) {
                Ok(first)
            } else {
                second(self)
            };
        }
        let name = if decisive { "either" } else { "both" };
        let result = self.builder.declare(name, Operand::constant(decisive));
        let go_on =
            |cx: &mut Self| second(cx).map(|value| cx.builder.push(Op::Assign(result, value)));
        if decisive {
            self.branch(first, |_| Ok(()), go_on)?;
        } else {
            self.when(first, go_on)?;
        }
        Ok(self.builder.read(result))
    }
}
