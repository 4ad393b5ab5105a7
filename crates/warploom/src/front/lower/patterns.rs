//! Patterns. Testing one and binding its variables are separate steps, so nothing is read through
//! a pattern that does not match.

use warploom_ir::{BinaryOp, CompareOp, Operand};

use super::{Lowered, Lowering};
use crate::front::plain::Layout;
use crate::front::syntax::{Expr, LeafId, Pattern, Variant};
use crate::front::value::{Place, Val};

/// Rust's default binding mode.
#[derive(Clone, Copy)]
enum Mode {
    Copy,
    Borrow,
}

impl Variant {
    /// The value of the enum's first part, and the position of this variant's payload.
    pub(crate) fn encoding(self) -> (bool, usize) {
        match self {
            Self::None | Self::Ok => (false, 1),
            Self::Some => (true, 1),
            Self::Err => (true, 2),
        }
    }

    pub(super) fn construct(self, payload: Vec<Val>, layout: &Layout) -> Val {
        let Val::Tuple(mut parts) = layout.zero() else {
            unreachable!("an enum has a tag and payloads");
        };
        let (tag, position) = self.encoding();
        parts[0] = Val::Scalar(Operand::constant(tag));
        parts.splice(position..position + payload.len(), payload);
        Val::Tuple(parts)
    }
}

impl Lowering {
    /// `let pattern = value else { otherwise };`.
    pub(super) fn declaration(
        &mut self,
        pattern: &Pattern,
        value: &Expr,
        otherwise: Option<&Expr>,
    ) -> Lowered<()> {
        let value = self.value(value)?;
        if let Some(otherwise) = otherwise {
            let matches = self.matches(pattern, &value)?;
            self.branch(matches, |_| Ok(()), |cx| cx.value(otherwise).map(drop))?;
        }
        self.bind(pattern, value)
    }

    /// Whether `value` matches `pattern`.
    pub(super) fn matches(&mut self, pattern: &Pattern, value: &Val) -> Lowered<Operand> {
        self.test(pattern, Place::Fixed(value.clone()))
    }

    /// Binds the variables of a pattern that `value` is known to match.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: Val) -> Lowered<()> {
        self.bind_from(pattern, &Place::Fixed(value))
    }

    pub(super) fn bind_from(&mut self, pattern: &Pattern, place: &Place) -> Lowered<()> {
        self.bind_place(pattern, place.clone(), Mode::Copy)
    }

    pub(super) fn test(&mut self, pattern: &Pattern, place: Place) -> Lowered<Operand> {
        let mut all = Operand::constant(true);
        match *pattern {
            Pattern::Any => {}
            Pattern::Bind { inner, .. } | Pattern::Deref(inner) => return self.test(inner, place),
            Pattern::Equals(leaf) => {
                let (value, constant) = self.against(&place, leaf);
                return Ok(self.builder.compare(CompareOp::Eq, value, constant));
            }
            Pattern::Between {
                start,
                end,
                inclusive,
            } => {
                if let Some((value, start)) = start.map(|leaf| self.against(&place, leaf)) {
                    all = self.builder.compare(CompareOp::Le, start, value);
                }
                if let Some((value, end)) = end.map(|leaf| self.against(&place, leaf)) {
                    let op = if inclusive {
                        CompareOp::Le
                    } else {
                        CompareOp::Lt
                    };
                    let below = self.builder.compare(op, value, end);
                    all = self.builder.binary(BinaryOp::And, all, below);
                }
            }
            Pattern::Tuple(patterns) => {
                let (slice, count) = (place.elements(), Operand::constant(patterns.len()));
                all = self.builder.compare(CompareOp::Eq, slice.len, count);
                for (n, pattern) in patterns.iter().enumerate() {
                    all = self.and_then(all, |cx| {
                        let part = cx.element(&slice, Operand::constant(n))?;
                        cx.test(pattern, part)
                    })?;
                }
            }
            Pattern::Variant(variant, payload) => {
                let (parts, (tag, position)) = (place.parts(), variant.encoding());
                let found = parts[0].read(&mut self.builder).scalar(&mut self.builder);
                all = (self.builder).compare(CompareOp::Eq, found, Operand::constant(tag));
                for pattern in payload {
                    all = self.and_then(all, |cx| cx.test(pattern, parts[position].clone()))?;
                }
            }
            Pattern::Or(cases) => {
                let mut any = Operand::constant(false);
                for case in cases {
                    let matches = self.test(case, place.clone())?;
                    any = self.builder.binary(BinaryOp::Or, any, matches);
                }
                return Ok(any);
            }
        }
        Ok(all)
    }

    /// The scalar in `place`, and a pattern's constant in the same type.
    fn against(&mut self, place: &Place, leaf: LeafId) -> (Operand, Operand) {
        let value = place.read(&mut self.builder).scalar(&mut self.builder);
        let constant = self.constant(leaf).scalar(&mut self.builder);
        let ty = self.builder.kernel.type_of(value);
        (value, self.builder.cast(ty, constant))
    }

    fn bind_place(&mut self, pattern: &Pattern, place: Place, mode: Mode) -> Lowered<()> {
        // Taking apart what a reference points to borrows the parts.
        let inner_mode = match place {
            Place::Fixed(Val::Ref(_)) => Mode::Borrow,
            _ => mode,
        };
        match *pattern {
            Pattern::Bind {
                variable,
                mutable,
                inner,
            } => {
                let value = match mode {
                    Mode::Borrow if !mutable => place.clone().borrow(),
                    _ => place.read(&mut self.builder),
                };
                self.declare(variable, value, mutable);
                self.bind_place(inner, place, mode)
            }
            Pattern::Deref(inner) => self.bind_place(inner, place.dereferenced(), Mode::Copy),
            Pattern::Tuple(patterns) => {
                let slice = place.elements();
                patterns.iter().enumerate().try_for_each(|(n, pattern)| {
                    let part = self.element(&slice, Operand::constant(n))?;
                    self.bind_place(pattern, part, inner_mode)
                })
            }
            Pattern::Variant(variant, [payload]) => {
                let part = place.parts().swap_remove(variant.encoding().1);
                self.bind_place(payload, part, inner_mode)
            }
            _ => Ok(()),
        }
    }
}
