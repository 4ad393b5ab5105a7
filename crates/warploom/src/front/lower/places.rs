//! Expressions that name places, and assignment.

use warploom_ir::Operand;

use super::{Lowered, Lowering};
use crate::front::place::Place;
use crate::front::syntax::{Access, Assignee, Expr, Kind, LeafId};
use crate::front::value::{Static, Val};

impl Lowering {
    /// The place that `expr` names, or a temporary that holds its value.
    pub(super) fn place(&mut self, expr: &Expr, access: Access) -> Lowered<Place> {
        self.located(expr, |cx| match expr.kind {
            Kind::Variable(variable) => Ok(cx.frame().variable(variable)),
            Kind::Deref(pointer) => Ok(cx.place(pointer, access)?.dereferenced()),
            Kind::Field(base, name) => {
                let base = cx.place(base, access)?;
                cx.field(&base, name)
            }
            Kind::Index {
                base,
                index,
                name,
                shared,
                mutable,
            } => {
                let callee = cx.callee(if access == Access::Mutable {
                    mutable
                } else {
                    shared
                });
                let (base, index) = (cx.place(base, access)?.borrow(), cx.value(index)?);
                // A type's own `index` has no parameter for the name.
                let arguments = vec![base, index, Val::Static(Static::Text(name))];
                Ok(cx.call(callee, arguments)?.element())
            }
            _ => match (cx.value(expr)?, access) {
                (value, Access::Mutable) => cx.variable("temporary", &value),
                (value, _) => Ok(Place::Fixed(value)),
            },
        })
    }

    /// As in Rust, the value is evaluated before the place.
    pub(super) fn assign(&mut self, to: &Assignee, value: &Expr) -> Lowered<()> {
        let value = self.value(value)?;
        self.destructure(to, &value)
    }

    fn destructure(&mut self, to: &Assignee, value: &Val) -> Lowered<()> {
        match (to, value) {
            (Assignee::Nothing, _) => Ok(()),
            (Assignee::Place(place), value) => {
                let place = self.place(place, Access::Mutable)?;
                self.write(&place, value)
            }
            (Assignee::Parts(targets), Val::Parts(_, values)) => {
                let mut pairs = targets.iter().zip(values.iter());
                pairs.try_for_each(|(target, value)| self.destructure(target, value))
            }
            (Assignee::Parts(_), _) => self.unreachable(),
        }
    }

    /// Rust evaluates the value first for primitives, and the place first for a trait's method.
    pub(super) fn update(
        &mut self,
        to: &Expr,
        value: &Expr,
        callee: LeafId,
        is_primitive: LeafId,
    ) -> Lowered<Val> {
        let (callee, is_primitive) = (self.callee(callee), self.constant(is_primitive));
        let (place, operand);
        if self.scalar(&is_primitive)? == Operand::constant(true) {
            (operand, place) = (self.value(value)?, self.place(to, Access::Mutable)?);
        } else {
            (place, operand) = (self.place(to, Access::Mutable)?, self.value(value)?);
        }
        self.call(callee, vec![place.borrow(), operand])
    }
}

impl Expr {
    /// Whether this names a place that outlives it.
    pub(super) fn is_place(&self) -> bool {
        matches!(
            self.kind,
            Kind::Variable(_) | Kind::Deref(_) | Kind::Field(..) | Kind::Index { .. }
        )
    }
}
