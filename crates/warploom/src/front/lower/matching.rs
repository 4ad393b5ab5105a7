//! Picks the arm of a `match`.

use warploom_ir::{CompareOp, Operand};

use super::join::Join;
use super::patterns::Cases;
use super::{Lowered, Lowering};
use crate::front::place::Place;
use crate::front::syntax::{Arm, Expr};
use crate::front::value::Val;

/// More arms are searched by halves, since compilers are slow on `if`s that nest deeply.
const MAX_ARMS_IN_A_CHAIN: usize = 16;

impl Lowering {
    pub(super) fn match_expression(&mut self, scrutinee: &Expr, arms: &[Arm]) -> Lowered<Val> {
        let patterns = arms.iter().map(|arm| &arm.pattern);
        let has_guard = arms.iter().any(|arm| arm.guard.is_some());
        // A guard may change what is matched.
        let place = match has_guard {
            true => self.scrutinee_in_place(scrutinee, patterns)?,
            false => self.scrutinee(scrutinee, patterns)?,
        };
        if has_guard || arms.len() <= MAX_ARMS_IN_A_CHAIN {
            return self.joined(|cx, join| cx.chain(&place, arms, join));
        }

        // With no guard, a test has no effect, so all can be made at once.
        let cases = arms.iter().map(|arm| self.cases(arm, &place));
        let cases = cases.collect::<Lowered<Vec<_>>>()?;
        let mut first = Operand::constant(arms.len() as u32 - 1);
        for (number, cases) in cases.iter().enumerate().rev() {
            let matches = self.any_case(cases);
            first = self.select(matches, Operand::constant(number as u32), first);
        }
        self.joined(|cx, join| {
            cx.bisect(first, 0..arms.len(), &|cx, n| {
                cx.take_arm(&arms[n], &cases[n], &place, join)
            })
        })
    }

    /// A chain of `if`s. rustc has proved that the last arm takes what is left.
    fn chain(&mut self, place: &Place, arms: &[Arm], join: &Join) -> Lowered<()> {
        let Some((arm, rest)) = arms.split_first() else {
            return Ok(());
        };
        let cases = self.cases(arm, place)?;
        let take = |cx: &mut Self| cx.take_arm(arm, &cases, place, join);
        if rest.is_empty() {
            return take(self);
        }
        let chosen = self.any_case(&cases);
        self.branch(chosen, take, |cx| cx.chain(place, rest, join))
    }

    /// Runs `take` for the one of `numbers` that `chosen` equals.
    fn bisect(
        &mut self,
        chosen: Operand,
        numbers: std::ops::Range<usize>,
        take: &dyn Fn(&mut Self, usize) -> Lowered<()>,
    ) -> Lowered<()> {
        if numbers.len() == 1 {
            return take(self, numbers.start);
        }
        let middle = numbers.start.midpoint(numbers.end);
        let is_low = self.compare(CompareOp::Lt, chosen, Operand::constant(middle as u32));
        self.branch(
            is_low,
            |cx| cx.bisect(chosen, numbers.start..middle, take),
            |cx| cx.bisect(chosen, middle..numbers.end, take),
        )
    }

    fn take_arm(
        &mut self,
        arm: &Arm,
        cases: &Cases<'_>,
        place: &Place,
        join: &Join,
    ) -> Lowered<()> {
        self.bind_case(cases, place)?;
        self.deliver_expr(join, Some(&arm.body))
    }
}
