//! The loops behind iterators. Each steps through progressions of integers, which may index slices.

use warploom_ir::BinaryOp::{Add, And, Div, Min, Mul, Sub};
use warploom_ir::{CompareOp, Constant, Handle, Label, Op, Operand, Type, UnaryOp};

use super::{Lowered, Lowering, Walk};
use crate::front::syntax::End;

/// A walk as numbers. It counts the rounds after the first, which cannot overflow.
struct Plan {
    is_nonempty: Operand,
    later: Operand,
    terms: Vec<Progression>,
}

/// It starts at `first`, and moves by `delta` in wrapping arithmetic.
struct Progression {
    first: Operand,
    delta: Operand,
}

/// Builds a round's code from the value of each progression.
pub(super) type Round<'r> = &'r mut dyn FnMut(&mut Lowering, &[Operand]) -> Lowered<()>;

impl Lowering {
    /// Runs `round` for each number below `end`.
    pub(super) fn count_to(
        &mut self,
        end: Operand,
        mut round: impl FnMut(&mut Self, Operand) -> Lowered<()>,
    ) -> Lowered<()> {
        let zero = Operand::constant(0_usize);
        self.breakable(|cx, done| {
            cx.ascend([zero, end], None, done, &mut |cx, at| round(cx, at[0]))
        })
    }

    /// Runs `round` for each position of a walk, and then leaves the scope `done`.
    pub(super) fn walk(
        &mut self,
        walk: &Walk,
        done: Handle<Label>,
        round: Round<'_>,
    ) -> Lowered<()> {
        let (inner, step) = match walk {
            Walk::StepBy(inner, step) => (&**inner, Some(*step)),
            Walk::Copied(inner) => (&**inner, None),
            Walk::Shifted(inner, _) => return self.walk(inner, done, round),
            walk => (walk, None),
        };
        match inner {
            &Walk::Range(start, Some((end, End::Excluded))) => {
                self.ascend([start, end], step, done, round)
            }
            Walk::Elements(view) => {
                self.ascend([Operand::constant(0_usize), view.len()], step, done, round)
            }
            _ => {
                let plan = self.plan(walk);
                self.count_down(&plan, done, round)
            }
        }
    }

    /// The common loop, `start..end` with an optional step, which needs no division.
    fn ascend(
        &mut self,
        [start, end]: [Operand; 2],
        step: Option<Operand>,
        done: Handle<Label>,
        round: Round<'_>,
    ) -> Lowered<()> {
        let ty = self.type_of(start);
        let counter = self.builder.declare("counter", start);
        self.repeat(|cx| {
            let at = cx.builder.read(counter);
            let inside = cx.compare(CompareOp::Lt, at, end);
            cx.builder.break_unless(inside, done);
            round(cx, &[at])?;
            let mut delta = Constant::from_bits(ty, 1).into();
            if let Some(step) = step {
                // Stepping past the end might wrap round to below it.
                let left = cx.distance(at, end);
                let more = cx.compare(CompareOp::Lt, step, left);
                cx.builder.break_unless(more, done);
                delta = cx.convert(ty, step);
            }
            let next = cx.binary(Add, at, delta);
            cx.builder.push(Op::Assign(counter, next));
            Ok(())
        })
    }

    /// Any loop.
    fn count_down(&mut self, plan: &Plan, done: Handle<Label>, round: Round<'_>) -> Lowered<()> {
        let [zero, one] = [0_usize, 1].map(Operand::constant);
        self.builder.break_unless(plan.is_nonempty, done);
        let left = self.builder.declare("left", plan.later);
        let counters = plan
            .terms
            .iter()
            .map(|term| self.builder.declare("counter", term.first));
        let counters: Vec<_> = counters.collect();
        self.repeat(|cx| {
            let at: Vec<_> = counters.iter().map(|&c| cx.builder.read(c)).collect();
            round(cx, &at)?;
            let later = cx.builder.read(left);
            let more = cx.compare(CompareOp::Ne, later, zero);
            cx.builder.break_unless(more, done);
            let fewer = cx.binary(Sub, later, one);
            cx.builder.push(Op::Assign(left, fewer));
            for ((&counter, at), term) in counters.iter().zip(at).zip(&plan.terms) {
                let next = cx.binary(Add, at, term.delta);
                cx.builder.push(Op::Assign(counter, next));
            }
            Ok(())
        })
    }

    fn plan(&mut self, walk: &Walk) -> Plan {
        let [zero, one] = [0_usize, 1].map(Operand::constant);
        let mut plan = match walk {
            Walk::Range(start, end) => return self.plan_range(*start, *end),
            Walk::Elements(view) => {
                return self.plan_range(zero, Some((view.len(), End::Excluded)));
            }
            Walk::Pieces(pieces) => {
                return self.plan_range(zero, Some((pieces.count, End::Excluded)));
            }
            Walk::Copied(inner)
            | Walk::Enumerate(inner)
            | Walk::Rev(inner)
            | Walk::Shifted(inner, _)
            | Walk::StepBy(inner, _)
            | Walk::Skip(inner, _)
            | Walk::Take(inner, _)
            | Walk::Zip(inner, _) => self.plan(inner),
        };
        match *walk {
            Walk::Range(..)
            | Walk::Elements(_)
            | Walk::Pieces(_)
            | Walk::Copied(_)
            | Walk::Shifted(..) => {}
            Walk::Enumerate(_) => plan.terms.push(Progression {
                first: zero,
                delta: one,
            }),
            Walk::Rev(_) => {
                for term in &mut plan.terms {
                    self.advance(term, plan.later);
                    term.delta = self.unary(UnaryOp::Neg, term.delta);
                }
            }
            Walk::StepBy(_, step) => {
                for term in &mut plan.terms {
                    term.delta = self.deltas(term, step);
                }
                plan.later = self.binary(Div, plan.later, step);
            }
            Walk::Skip(_, count) => {
                plan.terms
                    .iter_mut()
                    .for_each(|term| self.advance(term, count));
                let some_left = self.compare(CompareOp::Le, count, plan.later);
                plan.is_nonempty = self.binary(And, plan.is_nonempty, some_left);
                plan.later = self.binary(Sub, plan.later, count);
            }
            Walk::Take(_, count) => {
                let limit = self.plan_range(zero, Some((count, End::Excluded)));
                self.shorten(&mut plan, &limit);
            }
            Walk::Zip(_, ref other) => {
                let other = self.plan(other);
                self.shorten(&mut plan, &other);
                plan.terms.extend(other.terms);
            }
        }
        plan
    }

    fn plan_range(&mut self, first: Operand, end: Option<(Operand, End)>) -> Plan {
        let delta = Constant::from_bits(self.type_of(first), 1).into();
        let (is_nonempty, later) = match end {
            None => (Operand::constant(true), Operand::constant(u64::MAX)),
            Some((end, kind)) => {
                let (span, excluded) =
                    (self.distance(first, end), u64::from(kind == End::Excluded));
                (
                    self.compare(kind.admits(), first, end),
                    self.binary(Sub, span, Operand::constant(excluded)),
                )
            }
        };
        Plan {
            is_nonempty,
            later,
            terms: vec![Progression { first, delta }],
        }
    }

    fn shorten(&mut self, plan: &mut Plan, limit: &Plan) {
        plan.is_nonempty = self.binary(And, plan.is_nonempty, limit.is_nonempty);
        plan.later = self.binary(Min, plan.later, limit.later);
    }

    fn advance(&mut self, term: &mut Progression, count: Operand) {
        let span = self.deltas(term, count);
        term.first = self.binary(Add, term.first, span);
    }

    /// How far a progression moves in `count` rounds.
    fn deltas(&mut self, term: &Progression, count: Operand) -> Operand {
        let count = self.convert(self.type_of(term.first), count);
        self.binary(Mul, term.delta, count)
    }

    /// `to - from` as a `U64`, given that `from <= to`.
    fn distance(&mut self, from: Operand, to: Operand) -> Operand {
        let [from, to] = [from, to].map(|end| self.convert(Type::U64, end));
        self.binary(Sub, to, from)
    }
}
