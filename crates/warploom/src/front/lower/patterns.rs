//! Patterns. Testing one and binding its variables are separate steps, so nothing is read through
//! a pattern that does not match.

use std::collections::BTreeSet;

use warploom_ir::{BinaryOp, CompareOp, Operand, UnaryOp};

use super::{Lowered, Lowering};
use crate::front::layout::Form;
use crate::front::place::Place;
use crate::front::syntax::{Access, Arm, End, Expr, LeafId, Pattern, Sequence, VariableId};
use crate::front::value::Val;

/// The alternatives of a pattern, each with whether it is the first that matches.
pub(super) type Cases<'p> = Vec<(&'p Pattern, Operand)>;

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
fn access<'p>(patterns: impl IntoIterator<Item = &'p Pattern>) -> Access {
    let mut most = Access::Copy;
    for pattern in patterns {
        pattern.for_each_binding(&mut |_, by| most = most.max(by.unwrap_or(Access::Copy)));
    }
    most
}

impl Lowering {
    /// `let pattern = value else { otherwise };`.
    pub(super) fn declaration(
        &mut self,
        pattern: &Pattern,
        value: &Expr,
        otherwise: Option<&Expr>,
    ) -> Lowered<()> {
        let place = self.scrutinee(value, [pattern])?;
        if let Some(otherwise) = otherwise {
            let matches = self.test(pattern, &place)?;
            self.branch(matches, |_| Ok(()), |cx| cx.value(otherwise).map(drop))?;
        }
        self.bind_from(pattern, &place)
    }

    /// What `patterns` are matched against. Where it can, one read serves them all.
    pub(super) fn scrutinee<'p>(
        &mut self,
        expr: &Expr,
        patterns: impl IntoIterator<Item = &'p Pattern>,
    ) -> Lowered<Place> {
        let access = access(patterns);
        let place = self.place(expr, access)?;
        if access != Access::Copy || matches!(place.form(), Some(Form::Array)) {
            return Ok(place);
        }
        self.read(&place).map(Place::Fixed)
    }

    pub(super) fn scrutinee_in_place<'p>(
        &mut self,
        expr: &Expr,
        patterns: impl IntoIterator<Item = &'p Pattern>,
    ) -> Lowered<Place> {
        self.place(expr, access(patterns))
    }

    /// Whether what is in `place` matches `pattern`.
    pub(super) fn test(&mut self, pattern: &Pattern, place: &Place) -> Lowered<Operand> {
        let mut all = Operand::constant(true);
        match *pattern {
            Pattern::Any => {}
            Pattern::Bind { inner, .. } | Pattern::Deref(inner) => return self.test(inner, place),
            Pattern::Equals(leaf) => {
                for (value, constant) in self.against(place, leaf)? {
                    let equal = self.compare(CompareOp::Eq, value, constant);
                    all = self.and_then(all, |_| Ok(equal))?;
                }
            }
            Pattern::Between(start, end, kind) => {
                for (value, start) in
                    start.map_or(Ok(Vec::new()), |leaf| self.against(place, leaf))?
                {
                    all = self.compare(CompareOp::Le, start, value);
                }
                for (value, end) in end.map_or(Ok(Vec::new()), |leaf| self.against(place, leaf))? {
                    let below = self.compare(kind.admits(), value, end);
                    all = self.binary(BinaryOp::And, all, below);
                }
            }
            Pattern::Sequence(ref sequence) => {
                all = self.has_room(sequence, place)?;
                for (n, part) in sequence.parts.iter().enumerate() {
                    all = self.and_then(all, |cx| {
                        cx.part(sequence, place, n).and_then(|p| cx.test(part, &p))
                    })?;
                }
            }
            Pattern::Fields(fields) => {
                for (name, field) in fields {
                    all = self.and_then(all, |cx| {
                        cx.field(place, name).and_then(|p| cx.test(field, &p))
                    })?;
                }
            }
            Pattern::Variant(name, inner) => {
                let (is_it, fields) = self.variant(place, name)?;
                return self.and_then(is_it, |cx| cx.test(inner, &fields));
            }
            Pattern::Or(alternatives) => {
                let cases = self.first_case(alternatives, |cx, case| cx.test(case, place))?;
                return Ok(self.any_case(&cases));
            }
        }
        Ok(all)
    }

    /// The scalars in `place` that matter for equality with a constant, each beside the constant's.
    fn against(&mut self, place: &Place, constant: LeafId) -> Lowered<Vec<(Operand, Operand)>> {
        fn pair(value: &Val, constant: &Val, pairs: &mut Vec<(Operand, Operand)>) {
            match (value, constant) {
                (Val::Scalar(value), Val::Scalar(constant)) => pairs.push((*value, *constant)),
                (Val::Parts(form, values), Val::Parts(_, constants)) => {
                    let is_enum = matches!(form, Form::Enum(_));
                    let tag = constants
                        .first()
                        .and_then(Val::constants)
                        .filter(|_| is_enum);
                    let matters = |n| {
                        tag.as_ref()
                            .is_none_or(|tag| n == 0 || n == tag[0].bits() + 1)
                    };
                    let all = (0..).zip(values.iter().zip(constants.iter()));
                    all.filter(|(n, _)| matters(*n))
                        .for_each(|(_, (a, b))| pair(a, b, pairs));
                }
                _ => {}
            }
        }
        let (value, constant) = (self.read(&place.dereferenced())?, self.constant(constant));
        let mut pairs = Vec::new();
        pair(&value, &constant, &mut pairs);
        for (value, constant) in &mut pairs {
            *constant = self.convert(self.type_of(*value), *constant);
        }
        Ok(pairs)
    }

    /// Whether a slice has a length that `sequence` can match.
    fn has_room(&mut self, sequence: &Sequence, place: &Place) -> Lowered<Operand> {
        let len = self.view(place)?.len();
        Ok(match sequence.rest {
            Some(_) => self.compare(
                CompareOp::Le,
                Operand::constant(sequence.parts.len() - 1),
                len,
            ),
            None => self.compare(CompareOp::Eq, Operand::constant(sequence.parts.len()), len),
        })
    }

    /// What the part numbered `n` of `sequence` is matched against.
    fn part(&mut self, sequence: &Sequence, place: &Place, n: usize) -> Lowered<Place> {
        let (view, after) = (self.view(place)?, sequence.parts.len() - 1 - n);
        let end = self.binary(BinaryOp::Sub, view.len(), Operand::constant(after));
        match sequence.rest {
            Some(rest) if n == rest => Ok(match place.dereferenced().parts() {
                Some(all) => Place::Parts(Form::Array, all[n..all.len() - after].into()),
                None => Place::View(self.narrowed(view, 0, Operand::constant(n), end)),
            }),
            Some(rest) if n > rest => {
                let index = self.binary(BinaryOp::Sub, end, Operand::constant(1_usize));
                Ok(self.at(&view, index))
            }
            _ => Ok(self.at(&view, Operand::constant(n))),
        }
    }

    /// The cases of an arm. Its guard is tried for each one that matches, until it holds.
    pub(super) fn cases<'p>(&mut self, arm: &'p Arm, place: &Place) -> Lowered<Cases<'p>> {
        let alternatives = match &arm.pattern {
            Pattern::Or(alternatives) => alternatives,
            only => std::slice::from_ref(only),
        };
        self.first_case(alternatives, |cx, case| {
            let matches = cx.test(case, place)?;
            let Some(guard) = arm.guard else {
                return Ok(matches);
            };
            cx.and_then(matches, |cx| {
                cx.bind_from(case, place).and_then(|()| cx.condition(guard))
            })
        })
    }

    fn first_case<'p>(
        &mut self,
        alternatives: &'p [Pattern],
        mut test: impl FnMut(&mut Self, &Pattern) -> Lowered<Operand>,
    ) -> Lowered<Cases<'p>> {
        let mut cases = Cases::new();
        for case in alternatives {
            let taken = self.any_case(&cases);
            let is_open = self.unary(UnaryOp::Not, taken);
            cases.push((case, self.and_then(is_open, |cx| test(cx, case))?));
        }
        Ok(cases)
    }

    pub(super) fn any_case(&mut self, cases: &Cases<'_>) -> Operand {
        let chosen = cases.iter().map(|&(_, is_chosen)| is_chosen);
        let any = chosen.reduce(|a, b| self.binary(BinaryOp::Or, a, b));
        any.unwrap_or(Operand::constant(false))
    }

    /// Binds the variables of a pattern that `value` is known to match.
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
            .try_for_each(|(&variable, value)| {
                let value = self.read(value)?;
                self.declare(variable, &value)
            })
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
                let value = match by.unwrap_or(mode) {
                    Access::Copy => self.read(place)?,
                    Access::Shared | Access::Mutable => place.borrow(),
                };
                self.declare(variable, &value)?;
                self.bind_in_mode(inner, place, mode)
            }
            Pattern::Deref(inner) => self.bind_in_mode(inner, &place.dereferenced(), Access::Copy),
            Pattern::Sequence(ref sequence) => {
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

impl End {
    /// The comparison that holds between a range's members and its end.
    pub(crate) fn admits(self) -> CompareOp {
        match self {
            Self::Excluded => CompareOp::Lt,
            Self::Included => CompareOp::Le,
        }
    }
}
