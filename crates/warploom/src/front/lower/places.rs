//! Variables, indexing, borrowing and assignment.

use warploom_ir::{Address, BinaryOp, CompareOp, Operand};

use super::{Lowered, Lowering, message};
use crate::front::syntax::{Expr, Kind, LeafId, Range, VariableId};
use crate::front::value::{Place, Slice, Storage, Val};

impl Lowering {
    pub(super) fn declare(&mut self, variable: VariableId, value: Val, mutable: bool) {
        let name = self.frame().function.variables[variable];
        let place = if mutable {
            value.into_variable(name, &mut self.builder)
        } else {
            Place::Fixed(value)
        };
        self.frame().variables[variable] = Some(place);
    }

    /// The place that `expr` names, or a temporary that holds its value.
    pub(super) fn place(&mut self, expr: &Expr) -> Lowered<Place> {
        self.located(expr, |cx| match expr.kind {
            Kind::Variable(variable) => {
                let place = cx.frame().variables[variable].clone();
                Ok(place.expect("a variable is bound before it is used"))
            }
            Kind::Deref(pointer) => Ok(cx.place(pointer)?.dereferenced()),
            Kind::Field(base, n) => Ok(cx.place(base)?.parts().swap_remove(n)),
            Kind::Index(base, index, name) => {
                let (slice, index) = (cx.place(base)?.elements(), cx.scalar(index)?);
                let inside = cx.builder.compare(CompareOp::Lt, index, slice.len);
                let range = format!(" is out of range for `{name}` (length ");
                cx.check(inside, message!["index ", index, &*range, slice.len, ")"]);
                cx.element(&slice, index)
            }
            Kind::SubSlice(base, ref range, name) => {
                let slice = cx.place(base)?.elements();
                cx.sub_slice(slice, range, name).map(Place::Slice)
            }
            // A temporary may be borrowed mutably. The optimiser drops the variables if it is not.
            _ => Ok(cx.value(expr)?.into_variable("temporary", &mut cx.builder)),
        })
    }

    /// The element at an index that is known to be in range.
    pub fn element(&mut self, slice: &Slice, index: Operand) -> Lowered<Place> {
        let index = slice.offset(index, &mut self.builder);
        let parts = match &slice.storage {
            &Storage::Memory(memory, cell) => {
                let warploom_ir::Element::Scalar(ty) = self.builder.kernel.element_of(memory)
                else {
                    unreachable!("the front end makes no records");
                };
                return Ok(Place::Element(Address { memory, ty, index }, cell));
            }
            Storage::Parts(parts) => parts,
        };
        let fixed = index.as_constant().map(|index| index.bits() as usize);
        match fixed.and_then(|index| parts.get(index)) {
            Some(part) => Ok(part.clone()),
            None if parts.is_empty() => self.fail(message!["an empty array has no elements"]),
            None if parts.iter().all(Place::is_plain) => Ok(Place::Picked(index, parts.clone())),
            None => self.refuse("an array of references needs a literal index".to_owned()),
        }
    }

    fn sub_slice(&mut self, slice: Slice, range: &Range, name: &str) -> Lowered<Slice> {
        let mut bound =
            |bound: Option<&Expr>, default| bound.map_or(Ok(default), |b| self.scalar(b));
        let start = bound(range.start, Operand::constant(0_usize))?;
        let written_end = bound(range.end, slice.len)?;
        let (end, fits, dots) = if range.inclusive {
            let end = (self.builder).binary(BinaryOp::Add, written_end, Operand::constant(1_usize));
            (end, CompareOp::Lt, "..=")
        } else {
            (written_end, CompareOp::Le, "..")
        };
        let fits = self.builder.compare(fits, written_end, slice.len);
        let ordered = self.builder.compare(CompareOp::Le, start, end);
        let valid = self.builder.binary(BinaryOp::And, fits, ordered);
        let bad = format!(" is not a part of `{name}` (length ");
        let problem = message!["range ", start, dots, written_end, &*bad, slice.len, ")"];
        self.check(valid, problem);
        Ok(Slice {
            start: slice.offset(start, &mut self.builder),
            len: self.builder.binary(BinaryOp::Sub, end, start),
            storage: slice.storage,
        })
    }

    pub(super) fn borrow(&mut self, place: &Expr) -> Lowered<Val> {
        self.place(place).map(Place::borrow)
    }

    /// As in Rust, the value is evaluated before the place.
    pub(super) fn assign(&mut self, to: &Expr, value: &Expr) -> Lowered<()> {
        let value = self.value(value)?;
        self.destructure(to, value)
    }

    /// Rust evaluates the value first for a built-in operator, and the place first for a trait's.
    pub(super) fn update(
        &mut self,
        to: &Expr,
        op: BinaryOp,
        value: &Expr,
        is_built_in: LeafId,
    ) -> Lowered<()> {
        let is_built_in = self.constant(is_built_in).scalar(&mut self.builder);
        let (operand, place);
        if is_built_in == Operand::constant(true) {
            (operand, place) = (self.scalar(value)?, self.place(to)?);
        } else {
            (place, operand) = (self.place(to)?, self.scalar(value)?);
        }
        let old = place.read(&mut self.builder).scalar(&mut self.builder);
        let new = self.arithmetic(op, old, operand);
        place.write(Val::Scalar(new), &mut self.builder);
        Ok(())
    }

    fn destructure(&mut self, to: &Expr, value: Val) -> Lowered<()> {
        match (&to.kind, value) {
            (Kind::Tuple(targets), Val::Tuple(values)) => {
                let mut pairs = targets.iter().zip(values);
                pairs.try_for_each(|(target, value)| self.destructure(target, value))
            }
            (_, value) => {
                self.place(to)?.write(value, &mut self.builder);
                Ok(())
            }
        }
    }
}
