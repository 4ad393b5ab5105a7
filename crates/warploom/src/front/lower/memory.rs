//! Loads and stores values that live in memory.

use std::rc::Rc;

use warploom_ir::{Address, BinaryOp, Constant, Expr, Op, Operand, Type};

use super::{Lowered, Lowering};
use crate::front::layout::{Form, Layout, Variants};
use crate::front::place::{Place, Stored};
use crate::front::value::Val;

impl Lowering {
    /// The address of a scalar of type `ty`. Every size on the way there is a multiple of its own.
    pub fn address(&mut self, stored: &Stored, ty: Type) -> Address {
        let mut index = Operand::constant(stored.offset / ty.size());
        for &(count, size) in &stored.steps {
            index = self.offset(index, count, Operand::constant(size / ty.size()));
        }
        let memory = stored.memory;
        Address { memory, ty, index }
    }

    pub(super) fn load(&mut self, stored: &Stored) -> Lowered<Val> {
        if let Layout::Scalar(ty) = stored.layout {
            let address = self.address(stored, ty);
            return Ok(self.builder.compute(Expr::Load(address, None)).into());
        }
        self.check_size(&stored.layout)?;
        let place = Place::Stored(stored.clone());
        let (form, parts) = (place.form().unwrap_or(Form::Tuple), self.parts(&place)?);
        let mut value = self.read_parts(form, &parts)?;
        if let Val::Parts(Form::Enum(variants), parts) = &mut value {
            Rc::make_mut(parts)[0] = self.tag(&place, variants)?.into();
        }
        Ok(value)
    }

    /// The position of an enum's current variant. A race may leave any bits in memory, so there
    /// a tag that is too great means the last variant.
    pub(super) fn tag(&mut self, place: &Place, variants: &Variants) -> Lowered<Operand> {
        let first = self.parts(place)?[0].borrow();
        let (tag, ty) = (self.scalar(&first)?, variants.tag());
        let last = Constant::from_bits(ty, variants.names.len() as u64 - 1).into();
        Ok(match ty {
            _ if first.pointee().is_in_variables() => tag,
            Type::Bool => self.arithmetic(BinaryOp::And, tag, last),
            _ => self.arithmetic(BinaryOp::Min, tag, last),
        })
    }

    pub(super) fn store(&mut self, stored: &Stored, value: &Val) -> Lowered<()> {
        match (&stored.layout, value) {
            (&Layout::Scalar(ty), &Val::Scalar(value)) => {
                let address = self.address(stored, ty);
                self.builder.push(Op::Store(address, value, None));
                Ok(())
            }
            (Layout::Array(element, len), Val::Parts(_, all))
                if stored.layout.is_long_array() && are_alike(all) =>
            {
                let first = stored.inside(0, element);
                self.count_to(Operand::constant(*len), |cx, n| {
                    cx.store(&first.after(n), &all[0])
                })
            }
            (_, Val::Parts(form, _)) => {
                if stored.layout.is_long_array()
                    && let Some(table) = self.table_of(value)
                {
                    return self.copy(&table, stored);
                }
                let parts = self.parts(&Place::Stored(stored.clone()))?;
                self.write(&Place::Parts(*form, parts), value)
            }
            _ => self.refuse("only an `Element` can be stored"),
        }
    }

    /// Copies between places that do not overlap, with a loop for a long array.
    pub(super) fn copy(&mut self, from: &Stored, to: &Stored) -> Lowered<()> {
        match (&from.layout, &to.layout) {
            (Layout::Array(source, len), Layout::Array(target, _)) if to.layout.is_long_array() => {
                let (from, to) = (from.inside(0, source), to.inside(0, target));
                self.count_to(Operand::constant(*len), |cx, n| {
                    cx.copy(&from.after(n), &to.after(n))
                })
            }
            _ => self.load(from).and_then(|value| self.store(to, &value)),
        }
    }

    /// A table that holds `array`, if that is all constants.
    fn table_of(&mut self, array: &Val) -> Option<Stored> {
        let first = self.table(&array.pointee().parts()?)?;
        Some(first.inside(0, &array.layout(&self.builder.kernel)))
    }
}

fn are_alike(values: &[Val]) -> bool {
    values
        .windows(2)
        .all(|pair| pair[0].scalars() == pair[1].scalars())
}
