//! Iterators and `for`. Every loop walks some progressions of integers, which may index slices.

use std::rc::Rc;

use warploom_ir::BinaryOp::{Add, And, Div, Min, Mul, Sub};
use warploom_ir::{CompareOp, Constant, Handle, Label, Op, Operand, Type, UnaryOp};

use super::{Lowered, Lowering};
use crate::front::layout::Form;
use crate::front::place::{Place, View};
use crate::front::syntax::{End, Expr, Pattern};
use crate::front::value::{Static, Val};

/// An iterator.
#[derive(Clone)]
pub(crate) struct Items {
    pub walk: Walk,
    pub stages: Vec<Stage>,
}

/// An iterator whose length, and item at any position, can be computed.
#[derive(Clone)]
pub(crate) enum Walk {
    Range(Operand, Option<(Operand, End)>),
    /// Gives references.
    Elements(View),
    Copied(Rc<Walk>),
    Enumerate(Rc<Walk>),
    Rev(Rc<Walk>),
    /// The step is not 0.
    StepBy(Rc<Walk>, Operand),
    Skip(Rc<Walk>, Operand),
    Take(Rc<Walk>, Operand),
    Zip(Rc<Walk>, Rc<Walk>),
}

/// An adaptor that must see each item in turn.
#[derive(Clone)]
pub(crate) enum Stage {
    Map(Val),
    Filter(Val),
    Copied,
    Enumerate,
}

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
type Round<'r> = &'r mut dyn FnMut(&mut Lowering, &[Operand]) -> Lowered<()>;

impl From<Items> for Val {
    fn from(items: Items) -> Self {
        Self::Static(Static::Iterator(Rc::new(items)))
    }
}

impl From<Walk> for Val {
    fn from(walk: Walk) -> Self {
        Items {
            walk,
            stages: Vec::new(),
        }
        .into()
    }
}

impl Lowering {
    /// Rust's `into_iter`.
    pub fn items(&mut self, value: &Val) -> Lowered<Items> {
        let place = value.pointee();
        let walk = match (&place, place.form()) {
            (Place::Fixed(Val::Static(Static::Iterator(items))), _) => {
                return Ok(Items::clone(items));
            }
            (_, Some(Form::Range(kind))) => {
                let ends = self.parts(&place)?;
                let end = match self.read(&ends[1])? {
                    Val::Unset => None,
                    end => Some((self.scalar(&end)?, kind)),
                };
                Walk::Range(self.scalar(&ends[0].borrow())?, end)
            }
            (_, Some(Form::Array)) if matches!(value, Val::Ref(_)) => {
                Walk::Elements(self.view(&place)?)
            }
            (_, Some(Form::Array)) => {
                let array = self.fixed_variable("array", value)?;
                Walk::Copied(Rc::new(Walk::Elements(self.view(&array)?)))
            }
            (Place::Fixed(Val::Unset), _) => return self.unreachable(),
            _ => {
                return self.refuse(
                    "only a range, a slice or an array can be walked; write a `while let`",
                );
            }
        };
        Ok(Items {
            walk,
            stages: Vec::new(),
        })
    }

    pub(super) fn for_loop(
        &mut self,
        pattern: &Pattern,
        items: &Expr,
        body: &Expr,
    ) -> Lowered<Val> {
        let items = self.value(items)?;
        let items = self.items(&items)?;
        self.scope(|cx, exit| {
            cx.for_each(&items, exit.label, &mut |cx, item| {
                cx.bind(pattern, item)?;
                cx.round(exit, |cx| cx.value(body))
            })
        })?;
        Ok(Val::unit())
    }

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

    /// Runs `round` for each item, and then leaves the scope `done`.
    fn for_each(
        &mut self,
        items: &Items,
        done: Handle<Label>,
        round: &mut dyn FnMut(&mut Self, Val) -> Lowered<()>,
    ) -> Lowered<()> {
        let state = items.stages.iter().map(|stage| match stage {
            Stage::Map(closure) | Stage::Filter(closure) => self.variable("closure", closure),
            Stage::Copied | Stage::Enumerate => self.variable("count", &Val::constant(0_usize)),
        });
        let state = state.collect::<Lowered<Vec<_>>>()?;
        let round: Round<'_> = &mut |cx, terms| {
            cx.breakable(|cx, skip| {
                let mut item = cx.item(&items.walk, &mut terms.iter().copied())?;
                for (stage, state) in items.stages.iter().zip(&state) {
                    item = cx.stage(stage, state, item, skip)?;
                }
                round(cx, item)
            })
        };
        let (inner, step) = match &items.walk {
            Walk::StepBy(inner, step) => (&**inner, Some(*step)),
            Walk::Copied(inner) => (&**inner, None),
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
                let plan = self.plan(&items.walk);
                self.count_down(&plan, done, round)
            }
        }
    }

    fn item(&mut self, walk: &Walk, terms: &mut dyn Iterator<Item = Operand>) -> Lowered<Val> {
        const PLANNED: &str = "the plan has a term for each range, slice and `enumerate`";
        Ok(match walk {
            Walk::Range(..) => terms.next().expect(PLANNED).into(),
            Walk::Elements(view) => Val::Ref(Rc::new(self.at(view, terms.next().expect(PLANNED)))),
            Walk::Copied(inner) => {
                let reference = self.item(inner, terms)?;
                self.read(&reference.pointee())?
            }
            Walk::Enumerate(inner) => {
                let item = self.item(inner, terms)?;
                Val::tuple([terms.next().expect(PLANNED).into(), item])
            }
            Walk::Zip(a, b) => Val::tuple([self.item(a, terms)?, self.item(b, terms)?]),
            Walk::Rev(inner)
            | Walk::StepBy(inner, _)
            | Walk::Skip(inner, _)
            | Walk::Take(inner, _) => self.item(inner, terms)?,
        })
    }

    fn stage(
        &mut self,
        stage: &Stage,
        state: &Place,
        item: Val,
        skip: Handle<Label>,
    ) -> Lowered<Val> {
        match stage {
            Stage::Map(_) => self.apply(state, vec![item]),
            Stage::Filter(_) => {
                let keep = self.apply(state, vec![item.pointee().borrow()])?;
                let keep = self.scalar(&keep)?;
                self.branch(keep, |_| Ok(()), |cx| cx.leave(skip))?;
                Ok(item)
            }
            Stage::Copied => self.read(&item.pointee()),
            Stage::Enumerate => {
                let count = self.scalar(&state.borrow())?;
                let next = self.binary(Add, count, Operand::constant(1_usize));
                self.write(state, &next.into())?;
                Ok(Val::tuple([count.into(), item]))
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
            Walk::Copied(inner)
            | Walk::Enumerate(inner)
            | Walk::Rev(inner)
            | Walk::StepBy(inner, _)
            | Walk::Skip(inner, _)
            | Walk::Take(inner, _)
            | Walk::Zip(inner, _) => self.plan(inner),
        };
        match *walk {
            Walk::Range(..) | Walk::Elements(_) | Walk::Copied(_) => {}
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
