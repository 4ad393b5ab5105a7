//! Branches, loops and jumps.

use warploom_ir::Op;

use super::{Exit, JumpTarget, Lowered, Lowering, Stop};
use crate::front::syntax::{Arm, Expr, Join, Kind};
use crate::front::value::{Place, Val};

impl Lowering {
    /// A scope that `lower` fills, and the value delivered to its exit.
    pub(super) fn scope(
        &mut self,
        join: Join,
        lower: impl FnOnce(&mut Self, &Exit) -> Lowered<()>,
    ) -> Lowered<Val> {
        self.joined(join, |cx, result| {
            let (label, result) = (cx.builder.label(), result.clone());
            let body = cx.nested(|cx| lower(cx, &Exit { label, result }))?;
            cx.builder.push(Op::Scope(label, body));
            Ok(())
        })
    }

    /// A loop whose every round is what `round` builds.
    pub fn repeat(&mut self, round: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<()> {
        let body = self.nested(round)?;
        self.builder.push(Op::Loop(body));
        Ok(())
    }

    fn targeted<T>(&mut self, target: JumpTarget, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.frame().targets.push(target);
        let lowered = lower(self);
        self.frame().targets.pop();
        lowered
    }

    /// The user's part of a loop's round, which `continue` cuts short and `break` leaves by `exit`.
    pub(super) fn round(
        &mut self,
        exit: &Exit,
        lower: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        let scope = self.scope(None, |cx, end| {
            let (exit, next_round) = (exit.clone(), Some(end.label));
            cx.targeted(JumpTarget { exit, next_round }, lower)
        });
        scope.map(drop)
    }

    pub(super) fn labelled(&mut self, body: &Expr, join: Join) -> Lowered<Val> {
        self.scope(join, |cx, exit| {
            let target = JumpTarget {
                exit: exit.clone(),
                next_round: None,
            };
            cx.targeted(target, |cx| cx.deliver(body, &exit.result))
        })
    }

    pub(super) fn endless_loop(&mut self, body: &Expr, join: Join) -> Lowered<Val> {
        self.scope(join, |cx, exit| {
            cx.repeat(|cx| cx.round(exit, |cx| cx.deliver(body, &None)))
        })
    }

    pub(super) fn while_loop(&mut self, condition: &Expr, body: &Expr) -> Lowered<Val> {
        self.scope(None, |cx, exit| {
            let round = |cx: &mut Self| {
                cx.require(condition, |cx| cx.leave(exit, None))?;
                cx.deliver(body, &None)
            };
            cx.repeat(|cx| cx.round(exit, round))
        })
    }

    /// Goes on only if `condition` holds, with its bindings in scope. `otherwise` diverges.
    fn require(
        &mut self,
        condition: &Expr,
        otherwise: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        let Kind::Matches(pattern, value) = condition.kind else {
            let holds = self.scalar(condition)?;
            return self.branch(holds, |_| Ok(()), otherwise);
        };
        let value = self.value(value)?;
        let matches = self.matches(pattern, &value)?;
        self.branch(matches, |_| Ok(()), otherwise)?;
        self.bind(pattern, value)
    }

    /// An `if` or `if let`.
    pub(super) fn conditional(
        &mut self,
        condition: &Expr,
        then: impl FnOnce(&mut Self) -> Lowered<()>,
        otherwise: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        let Kind::Matches(pattern, value) = condition.kind else {
            let holds = self.scalar(condition)?;
            return self.branch(holds, then, otherwise);
        };
        let value = self.value(value)?;
        let matches = self.matches(pattern, &value)?;
        let then = |cx: &mut Self| cx.bind(pattern, value).and_then(|()| then(cx));
        self.branch(matches, then, otherwise)
    }

    /// A `match`, as a chain of `if`s. rustc has proved that the last arm takes what is left.
    pub(super) fn arms(
        &mut self,
        place: &Place,
        arms: &[Arm],
        result: &Option<Place>,
    ) -> Lowered<()> {
        let Some((arm, rest)) = arms.split_first() else {
            return Ok(());
        };
        let take = |cx: &mut Self| {
            cx.bind_from(&arm.pattern, place)?;
            cx.deliver(&arm.body, result)
        };
        if rest.is_empty() {
            return take(self);
        }
        let mut chosen = self.test(&arm.pattern, place.clone())?;
        if let Some(guard) = arm.guard {
            chosen = self.and_then(chosen, |cx| {
                cx.bind_from(&arm.pattern, place)?;
                cx.scalar(guard)
            })?;
        }
        self.branch(chosen, take, |cx| cx.arms(place, rest, result))
    }

    pub(super) fn jump<T>(&mut self, kind: &Kind) -> Lowered<T> {
        let frame = self.frame();
        let (exit, value) = match *kind {
            Kind::Break(target, value) => (Some(frame.targets[target].exit.clone()), value),
            Kind::Continue(target) => {
                let label = frame.targets[target].next_round;
                (
                    label.map(|label| Exit {
                        label,
                        result: None,
                    }),
                    None,
                )
            }
            Kind::Return(value) => (frame.exit.clone(), value),
            _ => unreachable!("the caller matched one of these"),
        };
        self.leave(&exit.expect("rustc has checked each jump's target"), value)
    }

    fn leave<T>(&mut self, exit: &Exit, value: Option<&Expr>) -> Lowered<T> {
        if let Some(value) = value {
            self.deliver(value, &exit.result)?;
        }
        self.builder.push(Op::Break(exit.label));
        Err(Stop::Diverged)
    }
}
