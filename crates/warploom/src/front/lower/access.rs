//! Reads and writes places.

use std::rc::Rc;

use warploom_ir::{CompareOp, Op, Operand};

use super::{Lowered, Lowering};
use crate::front::layout::Form;
use crate::front::place::Place;
use crate::front::value::Val;

/// `*x`, for an `x: &&[T]` that leads to an array, gives the array itself. So two values of one
/// type may differ in length.
pub(super) const COPIED_SLICES: &str =
    "slices that were copied out of a `&&[T]` cannot be chosen at run time; write `&x[..]`";

impl Lowering {
    pub(super) fn check_same_length(&self, a: usize, b: usize) -> Lowered<()> {
        if a == b {
            Ok(())
        } else {
            self.refuse(COPIED_SLICES)
        }
    }

    /// The scalar that `value` is or points to.
    pub fn scalar(&mut self, value: &Val) -> Lowered<Operand> {
        match self.read(&value.pointee())? {
            Val::Scalar(operand) => Ok(operand),
            Val::Unset => self.unreachable(),
            _ => self.refuse("expected a number or a `bool`"),
        }
    }

    /// The scalars that the first `N` of `values` are or point to.
    pub fn scalars<const N: usize>(&mut self, values: &[Val]) -> Lowered<[Operand; N]> {
        let mut scalars = [Operand::constant(false); N];
        for (scalar, value) in scalars.iter_mut().zip(values) {
            *scalar = self.scalar(value)?;
        }
        Ok(scalars)
    }

    /// The parts of the aggregate that a place holds or points to.
    pub fn parts(&mut self, place: &Place) -> Lowered<Rc<[Place]>> {
        match place.dereferenced() {
            Place::Fixed(Val::Unset) => self.unreachable(),
            place => place
                .parts()
                .map_or_else(|| self.refuse("expected a value with parts"), Ok),
        }
    }

    /// The value in a place. What cannot be copied, such as a slice or an atomic, gives a reference.
    pub fn read(&mut self, place: &Place) -> Lowered<Val> {
        match place {
            Place::Fixed(value) => Ok(value.clone()),
            Place::Local(local) => Ok(self.builder.read(*local).into()),
            Place::Parts(form, parts) => self.read_parts(*form, parts),
            Place::Stored(stored) if stored.atomic.is_none() => self.load(stored),
            Place::Stored(_) | Place::View(_) => Ok(place.borrow()),
            Place::Picked(..) if place.is_slice() => Ok(place.borrow()),
            Place::Picked(which, options) if place.is_in_variables() => {
                let mut picked = self.read(&options[0])?;
                for (n, option) in options.iter().enumerate().skip(1) {
                    let (is_it, value) = (self.is_picked(*which, n), self.read(option)?);
                    picked = self.select_value(is_it, &value, &picked)?;
                }
                Ok(picked)
            }
            Place::Picked(..) => self.for_picked(place, &mut |cx, option| cx.read(option)),
        }
    }

    pub(super) fn read_parts(&mut self, form: Form, parts: &[Place]) -> Lowered<Val> {
        let parts = parts.iter().map(|part| self.read(part));
        Ok(Val::Parts(form, parts.collect::<Lowered<_>>()?))
    }

    /// Assigns an element.
    pub fn write(&mut self, place: &Place, value: &Val) -> Lowered<()> {
        match (place, value) {
            (_, Val::Unset) | (Place::Fixed(Val::Unset), _) => return self.unreachable(),
            (Place::Local(local), Val::Scalar(value)) => {
                self.builder.push(Op::Assign(*local, *value))
            }
            (Place::Stored(stored), value) => self.store(stored, value)?,
            (Place::Parts(_, places), Val::Parts(_, values)) => {
                self.check_same_length(places.len(), values.len())?;
                let mut pairs = places.iter().zip(values.iter());
                pairs.try_for_each(|(place, value)| self.write(place, value))?;
            }
            (Place::Picked(which, options), value) if place.is_in_variables() => {
                for (n, option) in options.iter().enumerate() {
                    let (is_it, old) = (self.is_picked(*which, n), self.read(option)?);
                    let new = self.select_value(is_it, value, &old)?;
                    self.write(option, &new)?;
                }
            }
            (Place::Picked(..), value) => {
                self.for_picked(place, &mut |cx, option| {
                    cx.write(option, value).map(|()| Val::unit())
                })?;
            }
            _ => return self.refuse("only an `Element` can be assigned"),
        }
        Ok(())
    }

    /// What `access` gives for the place that `place` is at run time.
    pub fn for_picked(
        &mut self,
        place: &Place,
        access: &mut dyn FnMut(&mut Self, &Place) -> Lowered<Val>,
    ) -> Lowered<Val> {
        let Place::Picked(which, options) = place else {
            return access(self, place);
        };
        self.joined(|cx, join| {
            options.iter().enumerate().try_for_each(|(n, option)| {
                let is_it = cx.is_picked(*which, n);
                cx.when(is_it, |cx| {
                    let value = cx.for_picked(option, access)?;
                    cx.deliver(join, &value)
                })
            })
        })
    }

    pub(super) fn is_picked(&mut self, which: Operand, option: usize) -> Operand {
        self.compare(CompareOp::Eq, which, Operand::constant(option))
    }

    /// `if condition { a } else { b }`, for values that have only scalars.
    fn select_value(&mut self, condition: Operand, a: &Val, b: &Val) -> Lowered<Val> {
        match (a, b) {
            (Val::Scalar(a), Val::Scalar(b)) => Ok(self.select(condition, *a, *b).into()),
            (Val::Parts(form, a), Val::Parts(_, b)) => {
                self.check_same_length(a.len(), b.len())?;
                let pairs = a.iter().zip(b.iter());
                let parts = pairs.map(|(a, b)| self.select_value(condition, a, b));
                Ok(Val::Parts(*form, parts.collect::<Lowered<_>>()?))
            }
            _ => unreachable!("the places have one type, and are in variables"),
        }
    }
}
