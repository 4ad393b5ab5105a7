//! Comparisons, of scalars and of whole values.

use std::cmp::Ordering;

use warploom_ir::{BinaryOp, CompareOp, Op, Operand, Type};

use super::aggregates::tag;
use super::control::Exit;
use super::{Lowered, Lowering};
use crate::Element;
use crate::front::layout::Form;
use crate::front::ops::{self, Overload};
use crate::front::place::Place;
use crate::front::syntax::{Comparison, Expr, LeafId};
use crate::front::twin::Callee;
use crate::front::value::Val;

/// A derived comparison, as that of each field of each variant in turn.
pub(crate) enum Fieldwise {
    Equality(Vec<fn() -> Callee>),
    Order(Vec<fn() -> Callee>),
}

/// Two values of one type, and how to compare them if `applies`.
struct Fields {
    applies: Operand,
    callee: fn() -> Callee,
    sides: Vec<Val>,
}

impl Lowering {
    /// Whether the comparison holds, and its two sides.
    pub(super) fn comparison(
        &mut self,
        comparison: Comparison,
        callee: LeafId,
        [a, b]: [&Expr; 2],
    ) -> Lowered<(Operand, [Val; 2])> {
        let (a, b) = (self.value(a)?, self.value(b)?);
        let sides = [self.read(&a.pointee())?, self.read(&b.pointee())?];
        if let [Val::Scalar(a), Val::Scalar(b)] = sides {
            return Ok((self.compare_scalars(comparison, a, b), sides));
        }
        let callee = self.callee(callee);
        let outcome = self.call(
            callee,
            sides.iter().map(|side| side.pointee().borrow()).collect(),
        )?;
        let holds = match comparison {
            Comparison::Eq | Comparison::Ne => {
                let equal = self.scalar(&outcome)?;
                self.compare_scalars(comparison, equal, Operand::constant(true))
            }
            _ => self.order_satisfies(&outcome, comparison)?,
        };
        Ok((holds, sides))
    }

    fn compare_scalars(&mut self, comparison: Comparison, a: Operand, b: Operand) -> Operand {
        let (op, a, b) = match comparison {
            Comparison::Eq => (CompareOp::Eq, a, b),
            Comparison::Ne => (CompareOp::Ne, a, b),
            Comparison::Lt => (CompareOp::Lt, a, b),
            Comparison::Le => (CompareOp::Le, a, b),
            Comparison::Gt => (CompareOp::Lt, b, a),
            Comparison::Ge => (CompareOp::Le, b, a),
        };
        self.compare(op, a, b)
    }

    /// Whether an `Option<Ordering>` is one that `comparison` accepts.
    fn order_satisfies(&mut self, order: &Val, comparison: Comparison) -> Lowered<Operand> {
        let Some(&[is_some, position]) = order.scalars().as_deref() else {
            return self.unreachable();
        };
        let accepted = self.compare_scalars(comparison, position, Operand::constant(1_u8));
        Ok(self.binary(BinaryOp::And, is_some, accepted))
    }

    /// The `eq` of a primitive.
    pub fn equal_scalars(&mut self, sides: &[Val]) -> Lowered<Val> {
        let [a, b] = self.scalars(sides)?;
        Ok(self.compare(CompareOp::Eq, a, b).into())
    }

    /// The `partial_cmp` of a primitive.
    pub fn order_scalars(&mut self, sides: &[Val]) -> Lowered<Val> {
        let [a, b] = self.scalars(sides)?;
        let [less, at_least, greater] = [Comparison::Lt, Comparison::Ge, Comparison::Gt]
            .map(|comparison| self.compare_scalars(comparison, a, b));
        let is_some = self.binary(BinaryOp::Or, less, at_least);
        let [at_least, greater] = [at_least, greater].map(|holds| self.convert(Type::U8, holds));
        let position = self.binary(BinaryOp::Add, at_least, greater);
        Ok(Val::of(
            &Option::<Ordering>::__layout(),
            [is_some, position],
        ))
    }

    /// The `eq` of an enum with no fields, from that of the host's `variant` for each tag.
    pub fn equal_by_table<E: PartialEq>(
        &mut self,
        sides: &[Val],
        variant: impl Fn(u64) -> E,
    ) -> Lowered<Val> {
        let [a, b] = [&sides[0], &sides[1]].map(Val::pointee);
        let Some(Form::Enum(variants)) = a.form().and(b.form()) else {
            return self.unreachable();
        };
        let (a, b, count) = (
            self.tag(&a, variants)?,
            self.tag(&b, variants)?,
            variants.names.len(),
        );
        let mut holds = self.compare(CompareOp::Eq, a, b);
        let all: Vec<_> = (0..count as u64).map(variant).collect();
        let pairs = (0..count).flat_map(|i| (0..count).map(move |j| (i, j)));
        for (i, j) in pairs.filter(|&(i, j)| (all[i] == all[j]) != (i == j)) {
            let [is_i, is_j] =
                [(a, i), (b, j)].map(|(x, n)| self.compare(CompareOp::Eq, x, tag(variants, n)));
            let is_exception = self.binary(BinaryOp::And, is_i, is_j);
            holds = self.binary(BinaryOp::Xor, holds, is_exception);
        }
        Ok(holds.into())
    }

    pub(super) fn fieldwise(&mut self, comparison: &Fieldwise, sides: &[Val]) -> Lowered<Val> {
        match comparison {
            Fieldwise::Equality(callees) => {
                let mut all = Operand::constant(true);
                for fields in
                    self.fields(sides, <i64 as Overload<ops::PartialEq>>::__callee, callees)?
                {
                    let skipped = self.unary(warploom_ir::UnaryOp::Not, fields.applies);
                    let equal = |cx: &mut Self| {
                        cx.call((fields.callee)(), fields.sides)
                            .and_then(|e| cx.scalar(&e))
                    };
                    all = self.and_then(all, |cx| cx.or_else(skipped, equal))?;
                }
                Ok(all.into())
            }
            Fieldwise::Order(callees) => self.scope(|cx, exit| {
                for fields in
                    cx.fields(sides, <i64 as Overload<ops::PartialOrd>>::__callee, callees)?
                {
                    cx.when(fields.applies, |cx| cx.leave_unless_equal(fields, exit))?;
                }
                cx.deliver(&exit.join, &Val::constant(Some(Ordering::Equal)))
            }),
        }
    }

    fn leave_unless_equal(&mut self, fields: Fields, exit: &Exit) -> Lowered<()> {
        let order = self.call((fields.callee)(), fields.sides)?;
        let is_equal = self.order_satisfies(&order, Comparison::Eq)?;
        let leave = |cx: &mut Self| {
            cx.deliver(&exit.join, &order)?;
            cx.builder.push(Op::Break(exit.label));
            Ok(())
        };
        self.branch(is_equal, |_| Ok(()), leave)
    }

    /// What a derived comparison compares, in order: for an enum, the discriminants come first.
    fn fields(
        &mut self,
        sides: &[Val],
        on_discriminants: fn() -> Callee,
        callees: &[fn() -> Callee],
    ) -> Lowered<Vec<Fields>> {
        let [a, b] = [&sides[0], &sides[1]].map(Val::pointee);
        let (always, mut all) = (Operand::constant(true), Vec::new());
        let mut records = vec![(always, a.clone(), b.clone())];
        if let Some(Form::Enum(variants)) = a.form() {
            let sides = vec![
                self.discriminant(&a, variants)?.into(),
                self.discriminant(&b, variants)?.into(),
            ];
            all.push(Fields {
                applies: always,
                callee: on_discriminants,
                sides,
            });
            records.clear();
            for name in variants.names {
                let (applies, fields) = self.variant(&a, name)?;
                records.push((applies, fields, self.field(&b, name)?));
            }
        }
        // An array has one callee for all its elements.
        let mut callees = callees.iter().copied().cycle();
        for (applies, a, b) in records {
            let (a, b) = (self.parts(&a)?, self.parts(&b)?);
            all.extend(
                a.iter()
                    .zip(b.iter())
                    .zip(&mut callees)
                    .map(|((a, b), callee)| Fields {
                        applies,
                        callee,
                        sides: [a, b].map(Place::borrow).into(),
                    }),
            );
        }
        Ok(all)
    }
}
