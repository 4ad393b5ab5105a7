//! Tests patterns. Binding their variables is a later step, so nothing is read through a pattern
//! that does not match.

use warploom_ir::{BinaryOp, CompareOp, Operand, UnaryOp};

use super::bindings::access;
use super::{Lowered, Lowering};
use crate::front::layout::Form;
use crate::front::place::Place;
use crate::front::syntax::{Access, Arm, End, Expr, LeafId, Pattern, Sequence};
use crate::front::value::Val;

/// The alternatives of a pattern, each with whether it is the first that matches.
pub(super) type Cases<'p> = Vec<(&'p Pattern, Operand)>;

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
    pub(super) fn has_room(&mut self, sequence: &Sequence, place: &Place) -> Lowered<Operand> {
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
    pub(super) fn part(&mut self, sequence: &Sequence, place: &Place, n: usize) -> Lowered<Place> {
        let (view, after) = (self.view(place)?, sequence.parts.len() - 1 - n);
        let end = self.binary(BinaryOp::Sub, view.len(), Operand::constant(after));
        match sequence.rest {
            Some(rest) if n == rest => Ok(match place.dereferenced().parts() {
                // A slice's last arm is built even for an array that is too short to reach it.
                Some(all) if n + after <= all.len() => {
                    Place::Parts(Form::Array, all[n..all.len() - after].into())
                }
                _ => Place::View(self.narrowed(view, 0, Operand::constant(n), end)),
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

    pub(super) fn first_case<'p>(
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
