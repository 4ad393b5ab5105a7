//! Operators on scalars, with the checks that a release build makes.

use warploom_ir::{BinaryOp, CompareOp, Constant, Op, Operand, UnaryOp};

use super::{Lowered, Lowering, message};
use crate::front::plain::Layout;
use crate::front::syntax::{Comparison, Kind};
use crate::front::value::Val;

impl Lowering {
    pub(super) fn operation(&mut self, kind: &Kind) -> Lowered<Operand> {
        Ok(match *kind {
            Kind::Unary(op, a) => {
                let a = self.scalar(a)?;
                self.builder.unary(op, a)
            }
            Kind::Binary(op, a, b) => {
                let (a, b) = (self.scalar(a)?, self.scalar(b)?);
                self.arithmetic(op, a, b)
            }
            Kind::Compare(comparison, a, b) => {
                let (a, b) = (self.scalar(a)?, self.scalar(b)?);
                let (op, a, b) = match comparison {
                    Comparison::Eq => (CompareOp::Eq, a, b),
                    Comparison::Ne => (CompareOp::Ne, a, b),
                    Comparison::Lt => (CompareOp::Lt, a, b),
                    Comparison::Le => (CompareOp::Le, a, b),
                    Comparison::Gt => (CompareOp::Lt, b, a),
                    Comparison::Ge => (CompareOp::Le, b, a),
                };
                self.builder.compare(op, a, b)
            }
            Kind::Cast(a, layout) => {
                let a = self.scalar(a)?;
                let Layout::Scalar(ty) = self.layout(layout) else {
                    return self.refuse("only a number or a `bool` can be cast".to_owned());
                };
                self.builder.cast(ty, a)
            }
            Kind::And(a, b) => {
                let a = self.scalar(a)?;
                self.and_then(a, |cx| cx.scalar(b))?
            }
            Kind::Or(a, b) => {
                let a = self.scalar(a)?;
                let result = self.builder.declare("either", Operand::constant(true));
                self.branch(
                    a,
                    |_| Ok(()),
                    |cx| cx.assign_with(result, |cx| cx.scalar(b)),
                )?;
                self.builder.read(result)
            }
            _ => unreachable!("the caller matched one of these"),
        })
    }

    /// `first && second`, where `second` is evaluated only if `first` holds.
    pub(super) fn and_then(
        &mut self,
        first: Operand,
        second: impl FnOnce(&mut Self) -> Lowered<Operand>,
    ) -> Lowered<Operand> {
        let result = self.builder.declare("both", Operand::constant(false));
        self.when(first, |cx| cx.assign_with(result, second))?;
        Ok(self.builder.read(result))
    }

    fn assign_with(
        &mut self,
        local: warploom_ir::Handle<warploom_ir::Local>,
        value: impl FnOnce(&mut Self) -> Lowered<Operand>,
    ) -> Lowered<()> {
        let value = value(self)?;
        self.builder.push(Op::Assign(local, value));
        Ok(())
    }

    /// Rust's `a op b`.
    pub fn arithmetic(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        let ty = self.builder.kernel.type_of(a);
        // Only a shift's amount can be of another type, and only its low bits count.
        let b = self.builder.cast(ty, b);
        if ty.is_int() && matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            let sign = if op == BinaryOp::Div { " / " } else { " % " };
            let nonzero = (self.builder).compare(CompareOp::Ne, b, Constant::zero(ty).into());
            self.check(nonzero, message!["division by zero in ", a, sign, b]);
            if ty.is_signed() {
                let (least, minus_one) = (Constant::int_min(ty), Constant::from_bits(ty, !0));
                let a_differs = self.builder.compare(CompareOp::Ne, a, least.into());
                let b_differs = self.builder.compare(CompareOp::Ne, b, minus_one.into());
                let fits = self.builder.binary(BinaryOp::Or, a_differs, b_differs);
                self.check(fits, message!["overflow in ", a, sign, b]);
            }
        }
        self.builder.binary(op, a, b)
    }

    /// The scalars that a built-in function's `N` arguments are or point to.
    pub fn scalars<const N: usize>(&mut self, arguments: &[Val]) -> [Operand; N] {
        std::array::from_fn(|n| arguments[n].scalar(&mut self.builder))
    }

    /// A built-in function that is one unary operator.
    pub fn unary_intrinsic(&mut self, op: UnaryOp, arguments: &[Val]) -> Lowered<Val> {
        let [a] = self.scalars(arguments);
        Ok(Val::Scalar(self.builder.unary(op, a)))
    }

    /// A built-in function that is one binary operator.
    pub fn binary_intrinsic(&mut self, op: BinaryOp, arguments: &[Val]) -> Lowered<Val> {
        let [a, b] = self.scalars(arguments);
        Ok(Val::Scalar(self.arithmetic(op, a, b)))
    }
}
