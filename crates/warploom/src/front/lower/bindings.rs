//! Binds the variables of a pattern that is known to match.

use std::collections::BTreeSet;

use super::patterns::Cases;
use super::{Lowered, Lowering, message};
use crate::front::layout::Form;
use crate::front::place::Place;
use crate::front::syntax::{Access, Pattern, Sequence, VariableId};
use crate::front::value::Val;

impl Pattern {
    /// Calls `f` on the variable and the mode of each binding.
    fn for_each_binding(&self, f: &mut impl FnMut(VariableId, Option<Access>)) {
        match self {
            Self::Any | Self::Equals(_) | Self::Between(..) => {}
            Self::Bind {
                variable,
                by,
                inner,
            } => {
                f(*variable, *by);
                inner.for_each_binding(f);
            }
            Self::Deref(inner) | Self::Variant(_, inner) => inner.for_each_binding(f),
            Self::Sequence(Sequence { parts, .. }) | Self::Or(parts) => {
                parts.iter().for_each(|part| part.for_each_binding(f));
            }
            Self::Fields(fields) => fields
                .iter()
                .for_each(|(_, field)| field.for_each_binding(f)),
        }
    }

    fn variables(&self) -> BTreeSet<VariableId> {
        let mut variables = BTreeSet::new();
        self.for_each_binding(&mut |variable, _| _ = variables.insert(variable));
        variables
    }
}

/// What the `ref`s in `patterns` need of the place that they match.
pub(super) fn access<'p>(patterns: impl IntoIterator<Item = &'p Pattern>) -> Access {
    let mut most = Access::Copy;
    for pattern in patterns {
        pattern.for_each_binding(&mut |_, by| most = most.max(by.unwrap_or(Access::Copy)));
    }
    most
}

impl Lowering {
    pub(super) fn bind(&mut self, pattern: &Pattern, value: Val) -> Lowered<()> {
        let place = match access([pattern]) {
            Access::Mutable => self.variable("temporary", &value)?,
            _ => Place::Fixed(value),
        };
        self.bind_from(pattern, &place)
    }

    pub(super) fn bind_from(&mut self, pattern: &Pattern, place: &Place) -> Lowered<()> {
        self.bind_in_mode(pattern, place, Access::Copy)
    }

    /// Binds the variables of the case that was chosen.
    pub(super) fn bind_case(&mut self, cases: &Cases<'_>, place: &Place) -> Lowered<()> {
        self.bind_case_in_mode(cases, place, Access::Copy)
    }

    fn bind_case_in_mode(&mut self, cases: &Cases<'_>, place: &Place, mode: Access) -> Lowered<()> {
        let variables = cases[0].0.variables();
        if variables.is_empty() {
            return Ok(());
        }
        if let [(only, _)] = cases[..] {
            return self.bind_in_mode(only, place, mode);
        }
        let bound = self.joined(|cx, join| {
            cases.iter().try_for_each(|&(case, is_chosen)| {
                cx.when(is_chosen, |cx| {
                    cx.bind_in_mode(case, place, mode)?;
                    let places: Vec<_> =
                        variables.iter().map(|&v| cx.frame().variable(v)).collect();
                    let values = cx.read(&Place::Parts(Form::Tuple, places.into()))?;
                    cx.deliver(join, &values)
                })
            })
        })?;
        let values = self.parts(&Place::Fixed(bound))?;
        variables
            .iter()
            .zip(values.iter())
            .try_for_each(|(&variable, value)| self.declare_copy(variable, value))
    }

    /// `mode` is Rust's default binding mode.
    fn bind_in_mode(&mut self, pattern: &Pattern, place: &Place, mode: Access) -> Lowered<()> {
        // Taking apart what a reference points to borrows the parts.
        let inner_mode = if place.holds_reference() {
            Access::Shared
        } else {
            mode
        };
        match *pattern {
            Pattern::Any | Pattern::Equals(_) | Pattern::Between(..) => Ok(()),
            Pattern::Bind {
                variable,
                by,
                inner,
            } => {
                match by.unwrap_or(mode) {
                    Access::Copy => self.declare_copy(variable, place)?,
                    Access::Shared | Access::Mutable => self.declare(variable, &place.borrow())?,
                }
                self.bind_in_mode(inner, place, mode)
            }
            Pattern::Deref(inner) => self.bind_in_mode(inner, &place.dereferenced(), Access::Copy),
            Pattern::Sequence(ref sequence) => {
                // A race can fail every arm that fits, and the last arm is taken with no test.
                let has_room = self.has_room(sequence, place)?;
                self.check(has_room, message!["a slice changed while it was matched"]);
                sequence.parts.iter().enumerate().try_for_each(|(n, part)| {
                    let inner = self.part(sequence, place, n)?;
                    self.bind_in_mode(part, &inner, inner_mode)
                })
            }
            Pattern::Fields(fields) => fields.iter().try_for_each(|(name, field)| {
                let inner = self.field(place, name)?;
                self.bind_in_mode(field, &inner, inner_mode)
            }),
            Pattern::Variant(name, inner) => {
                let (_, fields) = self.variant(place, name)?;
                self.bind_in_mode(inner, &fields, inner_mode)
            }
            Pattern::Or(alternatives) => {
                let cases = self.first_case(alternatives, |cx, case| cx.test(case, place))?;
                self.bind_case_in_mode(&cases, place, mode)
            }
        }
    }
}
