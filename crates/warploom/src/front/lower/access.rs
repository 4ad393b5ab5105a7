//! Makes variables, and reads and writes places.

use std::rc::Rc;

use warploom_ir::{
    Address, BinaryOp, CompareOp, Constant, Expr, Memory, Op, Operand, PrivateArray, Type,
};

use super::{Lowered, Lowering};
use crate::front::layout::{Form, Layout, Variants};
use crate::front::place::{Place, Stored};
use crate::front::value::Val;

/// An array with more scalars lives in the thread's memory. A shorter one is a variable for each
/// scalar, and a computed index tests them all.
const MAX_SCALARS_IN_VARIABLES: usize = 16;

/// The most scalars in one value.
const MAX_SCALARS: usize = 4096;

impl Lowering {
    /// A mutable variable that starts with `value`.
    pub fn variable(&mut self, name: &str, value: &Val) -> Lowered<Place> {
        match value {
            Val::Scalar(first) => Ok(Place::Local(self.builder.declare(name, *first))),
            Val::Parts(_, elements) if is_long_array(value) => {
                let layout = value.layout(&self.builder.kernel);
                self.check_size(&layout)?;
                let element = elements[0].layout(&self.builder.kernel).element();
                let (name, len) = (name.to_owned(), elements.len());
                let array = (self.builder.kernel.private).push(PrivateArray { name, element, len });
                let stored = Stored::first(Memory::Private(array), layout);
                self.store(&stored, value)?;
                Ok(Place::Stored(stored))
            }
            Val::Parts(form, parts) => {
                let parts = parts.iter().map(|part| self.variable(name, part));
                Ok(Place::Parts(*form, parts.collect::<Lowered<_>>()?))
            }
            fixed => Ok(Place::Fixed(fixed.clone())),
        }
    }

    /// An immutable variable.
    pub(super) fn fixed_variable(&mut self, name: &str, value: &Val) -> Lowered<Place> {
        if is_long_array(value) && value.constants().is_none() {
            return self.variable(name, value);
        }
        Ok(Place::Fixed(value.clone()))
    }

    /// Zeros in the shape of `layout`.
    pub fn zero(&self, layout: &Layout) -> Lowered<Val> {
        self.check_size(layout).map(|()| layout.zero())
    }

    pub(super) fn check_size(&self, layout: &Layout) -> Lowered<()> {
        match layout.scalars() {
            ..=MAX_SCALARS => Ok(()),
            count => self.refuse(format!(
                "a value has {count} numbers, and a thread holds at most {MAX_SCALARS} in one; \
                 borrow it, or use data or shared memory"
            )),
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
            Place::Picked(which, options) if place.is_in_variables() => {
                let mut picked = self.read(&options[0])?;
                for (n, option) in options.iter().enumerate().skip(1) {
                    let (is_it, value) = (self.is_picked(*which, n), self.read(option)?);
                    picked = self.select_value(is_it, &value, &picked);
                }
                Ok(picked)
            }
            Place::Picked(..) => self.for_picked(place, &mut |cx, option| cx.read(option)),
        }
    }

    fn read_parts(&mut self, form: Form, parts: &[Place]) -> Lowered<Val> {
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
                let mut pairs = places.iter().zip(values.iter());
                pairs.try_for_each(|(place, value)| self.write(place, value))?;
            }
            (Place::Picked(which, options), value) if place.is_in_variables() => {
                for (n, option) in options.iter().enumerate() {
                    let (is_it, old) = (self.is_picked(*which, n), self.read(option)?);
                    let new = self.select_value(is_it, value, &old);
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
    fn select_value(&mut self, condition: Operand, a: &Val, b: &Val) -> Val {
        match (a, b) {
            (Val::Scalar(a), Val::Scalar(b)) => self.select(condition, *a, *b).into(),
            (Val::Parts(form, a), Val::Parts(_, b)) => {
                let pairs = a.iter().zip(b.iter());
                Val::Parts(
                    *form,
                    pairs
                        .map(|(a, b)| self.select_value(condition, a, b))
                        .collect(),
                )
            }
            _ => unreachable!("the places have one type, and are in variables"),
        }
    }

    /// The address of a scalar of type `ty`. Every size on the way there is a multiple of its own.
    pub fn address(&mut self, stored: &Stored, ty: Type) -> Address {
        let mut index = Operand::constant(stored.offset / ty.size());
        for &(count, size) in &stored.steps {
            index = self.offset(index, count, Operand::constant(size / ty.size()));
        }
        let memory = stored.memory;
        Address { memory, ty, index }
    }

    fn load(&mut self, stored: &Stored) -> Lowered<Val> {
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

    fn store(&mut self, stored: &Stored, value: &Val) -> Lowered<()> {
        match (&stored.layout, value) {
            (&Layout::Scalar(ty), &Val::Scalar(value)) => {
                let address = self.address(stored, ty);
                self.builder.push(Op::Store(address, value, None));
                Ok(())
            }
            (Layout::Array(element, len), Val::Parts(_, all))
                if is_long_array(value) && are_alike(all) =>
            {
                let first = stored.inside(0, element);
                self.count_to(Operand::constant(*len), |cx, n| {
                    cx.store(&first.after(n), &all[0])
                })
            }
            (_, Val::Parts(form, _)) => {
                let parts = self.parts(&Place::Stored(stored.clone()))?;
                self.write(&Place::Parts(*form, parts), value)
            }
            _ => self.refuse("only an `Element` can be stored"),
        }
    }
}

fn is_long_array(value: &Val) -> bool {
    let is_long = |scalars: Vec<_>| scalars.len() > MAX_SCALARS_IN_VARIABLES;
    matches!(value, Val::Parts(Form::Array, _)) && value.scalars().is_some_and(is_long)
}

fn are_alike(values: &[Val]) -> bool {
    values
        .windows(2)
        .all(|pair| pair[0].scalars() == pair[1].scalars())
}
