//! `for` loops. Every one walks a progression of integers, which may index a slice.

use warploom_ir::{BinaryOp, CompareOp, Constant, Op, Operand, Type, UnaryOp};

use super::{Exit, Lowered, Lowering, message};
use crate::front::syntax::{Adaptor, Expr, Iteration, Pattern, Source};
use crate::front::value::{Slice, Val};

/// The integers of a range, before any adaptor.
struct Bounds {
    start: Operand,
    end: Operand,
    inclusive: bool,
}

/// An adaptor whose argument has been evaluated.
#[derive(Clone, Copy)]
enum Step {
    Rev,
    By(Operand),
    Enumerate,
}

/// A term of the walk: it starts at `first`, and moves by `delta` in wrapping arithmetic.
struct Progression {
    first: Operand,
    delta: Operand,
}

/// Builds a round's code from the loop's integer and its `enumerate` counters, innermost first.
type Round<'r> = &'r dyn Fn(&mut Lowering, &[Operand]) -> Lowered<()>;

impl Lowering {
    pub(super) fn for_loop(
        &mut self,
        pattern: &Pattern,
        iteration: &Iteration,
        body: &Expr,
    ) -> Lowered<Val> {
        let (bounds, sequence) = self.source(&iteration.source)?;
        let steps = iteration.adaptors.iter().map(|adaptor| self.step(adaptor));
        let steps = steps.collect::<Lowered<Vec<_>>>()?;
        self.scope(None, |cx, exit| {
            let round = |cx: &mut Self, terms: &[Operand]| {
                let mut item = match &sequence {
                    None => Val::Scalar(terms[0]),
                    Some((Val::Ref(_), slice)) => cx.element(slice, terms[0])?.borrow(),
                    Some((_, array)) => cx.element(array, terms[0])?.read(&mut cx.builder),
                };
                for &counter in &terms[1..] {
                    item = Val::Tuple(vec![Val::Scalar(counter), item]);
                }
                cx.bind(pattern, item)?;
                cx.round(exit, |cx| cx.deliver(body, &None))
            };
            match steps[..] {
                [] if !bounds.inclusive => cx.ascend(&bounds, None, exit, &round),
                [Step::By(step)] if !bounds.inclusive => {
                    cx.ascend(&bounds, Some(step), exit, &round)
                }
                _ => cx.count_down(&bounds, &steps, exit, &round),
            }
        })
    }

    fn source(&mut self, source: &Source) -> Lowered<(Bounds, Option<(Val, Slice)>)> {
        match source {
            Source::Range(range) => {
                let mut bound =
                    |bound: Option<&Expr>| self.scalar(bound.expect("it has both ends"));
                let bounds = Bounds {
                    start: bound(range.start)?,
                    end: bound(range.end)?,
                    inclusive: range.inclusive,
                };
                Ok((bounds, None))
            }
            Source::Elements(sequence) => {
                let sequence = self.value(sequence)?;
                let slice = sequence.clone().pointee().elements();
                let bounds = Bounds {
                    start: Operand::constant(0_usize),
                    end: slice.len,
                    inclusive: false,
                };
                Ok((bounds, Some((sequence, slice))))
            }
        }
    }

    fn step(&mut self, adaptor: &Adaptor) -> Lowered<Step> {
        Ok(match adaptor {
            Adaptor::Rev => Step::Rev,
            Adaptor::Enumerate => Step::Enumerate,
            Adaptor::StepBy(step) => {
                let step = self.scalar(step)?;
                let moves = (self.builder).compare(CompareOp::Ne, step, Operand::constant(0_usize));
                self.check(moves, message!["`step_by` was given a step of 0"]);
                Step::By(step)
            }
        })
    }

    /// The common loop, `start..end` with an optional step, which needs no division.
    fn ascend(
        &mut self,
        bounds: &Bounds,
        step: Option<Operand>,
        exit: &Exit,
        round: Round<'_>,
    ) -> Lowered<()> {
        let ty = self.builder.kernel.type_of(bounds.start);
        let counter = self.builder.declare("counter", bounds.start);
        self.repeat(|cx| {
            let at = cx.builder.read(counter);
            let inside = cx.builder.compare(CompareOp::Lt, at, bounds.end);
            cx.builder.break_unless(inside, exit.label);
            round(cx, &[at])?;
            let mut delta = Constant::from_bits(ty, 1).into();
            if let Some(step) = step {
                // Stepping past the end might wrap round to below it.
                let left = cx.distance(at, bounds.end);
                let more = cx.builder.compare(CompareOp::Lt, step, left);
                cx.builder.break_unless(more, exit.label);
                delta = cx.builder.cast(ty, step);
            }
            let next = cx.builder.binary(BinaryOp::Add, at, delta);
            cx.builder.push(Op::Assign(counter, next));
            Ok(())
        })
    }

    /// Any loop. It counts the rounds that are left after the current one, which cannot overflow.
    fn count_down(
        &mut self,
        bounds: &Bounds,
        steps: &[Step],
        exit: &Exit,
        round: Round<'_>,
    ) -> Lowered<()> {
        let (zero, one) = (Operand::constant(0_usize), Operand::constant(1_usize));
        let order = if bounds.inclusive {
            CompareOp::Le
        } else {
            CompareOp::Lt
        };
        let any = self.builder.compare(order, bounds.start, bounds.end);
        self.builder.break_unless(any, exit.label);

        let mut later = self.distance(bounds.start, bounds.end);
        if !bounds.inclusive {
            later = self.builder.binary(BinaryOp::Sub, later, one);
        }
        let (first, ty) = (bounds.start, self.builder.kernel.type_of(bounds.start));
        let delta = Constant::from_bits(ty, 1).into();
        let mut terms = vec![Progression { first, delta }];
        for &step in steps {
            for term in &mut terms {
                self.adapt(term, step, later);
            }
            match step {
                Step::Rev => {}
                Step::By(step) => later = self.builder.binary(BinaryOp::Div, later, step),
                Step::Enumerate => terms.push(Progression {
                    first: zero,
                    delta: one,
                }),
            }
        }

        let left = self.builder.declare("left", later);
        let counters = terms
            .iter()
            .map(|t| self.builder.declare("counter", t.first));
        let counters: Vec<_> = counters.collect();
        self.repeat(|cx| {
            let at: Vec<_> = counters.iter().map(|&c| cx.builder.read(c)).collect();
            round(cx, &at)?;
            let later = cx.builder.read(left);
            let more = cx.builder.compare(CompareOp::Ne, later, zero);
            cx.builder.break_unless(more, exit.label);
            let fewer = cx.builder.binary(BinaryOp::Sub, later, one);
            cx.builder.push(Op::Assign(left, fewer));
            for ((&counter, at), term) in counters.iter().zip(at).zip(&terms) {
                let next = cx.builder.binary(BinaryOp::Add, at, term.delta);
                cx.builder.push(Op::Assign(counter, next));
            }
            Ok(())
        })
    }

    /// Applies an adaptor to a progression that has `later` terms after its first.
    fn adapt(&mut self, term: &mut Progression, step: Step, later: Operand) {
        let builder = &mut self.builder;
        let ty = builder.kernel.type_of(term.first);
        let mut delta_times = |factor| {
            let factor = builder.cast(ty, factor);
            builder.binary(BinaryOp::Mul, term.delta, factor)
        };
        match step {
            Step::Rev => {
                let span = delta_times(later);
                term.first = builder.binary(BinaryOp::Add, term.first, span);
                term.delta = builder.unary(UnaryOp::Neg, term.delta);
            }
            Step::By(step) => term.delta = delta_times(step),
            Step::Enumerate => {}
        }
    }

    /// `to - from` as a `U64`, given that `from <= to`.
    fn distance(&mut self, from: Operand, to: Operand) -> Operand {
        let [from, to] = [from, to].map(|end| self.builder.cast(Type::U64, end));
        self.builder.binary(BinaryOp::Sub, to, from)
    }
}
