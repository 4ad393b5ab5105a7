//! Makes variables, and decides where each lives.

use warploom_ir::{Memory, PrivateArray};

use super::{Lowered, Lowering};
use crate::front::layout::{Form, Layout};
use crate::front::place::{Place, Stored};
use crate::front::syntax::VariableId;
use crate::front::value::Val;

/// An array with more scalars lives in the thread's memory. A shorter one is a variable for each
/// scalar, and a computed index tests them all.
const MAX_SCALARS_IN_VARIABLES: usize = 16;

/// The most scalars in one value.
const MAX_SCALARS: usize = 4096;

impl Layout {
    pub(super) fn is_long_array(&self) -> bool {
        matches!(self, Self::Array(..)) && self.scalars() > MAX_SCALARS_IN_VARIABLES
    }
}

impl Lowering {
    pub(super) fn declare(&mut self, variable: VariableId, value: &Val) -> Lowered<()> {
        let declared = &self.frame().function.variables[variable];
        if !self.is_in_library() {
            self.name_array(declared.name, value);
        }
        let place = match declared.is_mutable {
            true => self.variable(declared.name, value)?,
            false => self.fixed_variable(declared.name, value)?,
        };
        self.frame().variables[variable] = Some(place);
        Ok(())
    }

    /// Declares a variable that starts with what `source` holds.
    pub(super) fn declare_copy(&mut self, variable: VariableId, source: &Place) -> Lowered<()> {
        match source {
            Place::Stored(source) if source.layout.is_long_array() && source.atomic.is_none() => {
                let name = self.frame().function.variables[variable].name;
                let array = self.private_array(name, source.layout.clone())?;
                self.frame().variables[variable] = Some(Place::Stored(array.clone()));
                self.copy(source, &array)
            }
            _ => self
                .read(source)
                .and_then(|value| self.declare(variable, &value)),
        }
    }

    /// A mutable variable that starts with `value`.
    pub fn variable(&mut self, name: &str, value: &Val) -> Lowered<Place> {
        match value {
            Val::Scalar(first) => Ok(Place::Local(self.builder.declare(name, *first))),
            Val::Parts(..) if is_long_array(value) => {
                let stored = self.private_array(name, value.layout(&self.builder.kernel))?;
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

    fn private_array(&mut self, name: &str, layout: Layout) -> Lowered<Stored> {
        self.check_size(&layout)?;
        let Layout::Array(element, len) = &layout else {
            unreachable!("only an array lives in the thread's memory");
        };
        let (name, element, len) = (name.to_owned(), element.element(), *len);
        let array = (self.builder.kernel.private).push(PrivateArray { name, element, len });
        Ok(Stored::first(Memory::Private(array), layout))
    }
}

fn is_long_array(value: &Val) -> bool {
    let is_long = |scalars: Vec<_>| scalars.len() > MAX_SCALARS_IN_VARIABLES;
    matches!(value, Val::Parts(Form::Array, _)) && value.scalars().is_some_and(is_long)
}
