//! Branches, loops and jumps.

use warploom_ir::{Handle, Label, Op};

use super::calls::Return;
use super::join::Join;
use super::{Lowered, Lowering, Stop};
use crate::front::layout::Form;
use crate::front::place::Place;
use crate::front::syntax::{Expr, Kind, LeafId};
use crate::front::value::Val;

/// The end of a scope, and what carries a value there.
#[derive(Clone)]
pub(super) struct Exit {
    pub label: Handle<Label>,
    pub join: Join,
}

/// A loop or a labelled block.
#[derive(Clone)]
pub(super) struct JumpTarget {
    exit: Exit,
    next_round: Option<Handle<Label>>,
}

impl Lowering {
    /// A scope that `lower` fills, and the value delivered to its exit.
    pub(super) fn scope(
        &mut self,
        lower: impl FnOnce(&mut Self, &Exit) -> Lowered<()>,
    ) -> Lowered<Val> {
        self.joined(|cx, join| {
            let join = join.clone();
            cx.breakable(|cx, label| lower(cx, &Exit { label, join }))
        })
    }

    /// A scope with no value.
    pub fn breakable(
        &mut self,
        lower: impl FnOnce(&mut Self, Handle<Label>) -> Lowered<()>,
    ) -> Lowered<()> {
        let label = self.builder.label();
        let body = self.nested(|cx| lower(cx, label))?;
        self.builder.push(Op::Scope(label, body));
        Ok(())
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
        lower: impl FnOnce(&mut Self) -> Lowered<Val>,
    ) -> Lowered<()> {
        self.breakable(|cx, end| {
            let (exit, next_round) = (exit.clone(), Some(end));
            cx.targeted(JumpTarget { exit, next_round }, lower)
                .map(drop)
        })
    }

    pub(super) fn labelled(&mut self, body: &Expr) -> Lowered<Val> {
        self.scope(|cx, exit| {
            let target = JumpTarget {
                exit: exit.clone(),
                next_round: None,
            };
            cx.targeted(target, |cx| cx.deliver_expr(&exit.join, Some(body)))
        })
    }

    pub(super) fn endless_loop(&mut self, body: &Expr) -> Lowered<Val> {
        self.scope(|cx, exit| cx.repeat(|cx| cx.round(exit, |cx| cx.value(body))))
    }

    pub(super) fn while_loop(&mut self, condition: &Expr, body: &Expr) -> Lowered<Val> {
        self.scope(|cx, exit| {
            let round = |cx: &mut Self| {
                cx.require(condition, exit.label)
                    .and_then(|()| cx.value(body))
            };
            cx.repeat(|cx| cx.round(exit, round))
        })?;
        Ok(Val::unit())
    }

    /// Leaves the scope `otherwise` unless `condition` holds, and brings its bindings into scope.
    fn require(&mut self, condition: &Expr, otherwise: Handle<Label>) -> Lowered<()> {
        let leave = |cx: &mut Self| cx.leave(otherwise);
        match condition.kind {
            Kind::And(a, b) if has_let(condition) => self
                .require(a, otherwise)
                .and_then(|()| self.require(b, otherwise)),
            Kind::Matches(pattern, value) => {
                let place = self.scrutinee(value, [pattern])?;
                let matches = self.test(pattern, &place)?;
                self.branch(matches, |_| Ok(()), leave)?;
                self.bind_from(pattern, &place)
            }
            _ => {
                let holds = self.condition(condition)?;
                self.branch(holds, |_| Ok(()), leave)
            }
        }
    }

    pub(super) fn if_expression(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
    ) -> Lowered<Val> {
        if let Kind::Matches(pattern, value) = condition.kind {
            let place = self.scrutinee(value, [pattern])?;
            let matches = self.test(pattern, &place)?;
            let then = |cx: &mut Self| cx.bind_from(pattern, &place).and_then(|()| cx.value(then));
            return self.either(matches, then, |cx| cx.optional_value(otherwise));
        }
        if !has_let(condition) {
            let holds = self.condition(condition)?;
            return self.either(
                holds,
                |cx| cx.value(then),
                |cx| cx.optional_value(otherwise),
            );
        }
        self.scope(|cx, exit| {
            cx.breakable(|cx, failed| {
                cx.require(condition, failed)?;
                cx.leave_with(exit, Some(then))
            })?;
            cx.deliver_expr(&exit.join, otherwise)
        })
    }

    /// The value of `if condition { then } else { otherwise }`.
    fn either(
        &mut self,
        condition: warploom_ir::Operand,
        then: impl FnOnce(&mut Self) -> Lowered<Val>,
        otherwise: impl FnOnce(&mut Self) -> Lowered<Val>,
    ) -> Lowered<Val> {
        if let Some(constant) = condition.as_constant() {
            return if constant.bits() == 0 {
                otherwise(self)
            } else {
                then(self)
            };
        }
        self.joined(|cx, join| {
            cx.branch(
                condition,
                |cx| then(cx).and_then(|value| cx.deliver(join, &value)),
                |cx| otherwise(cx).and_then(|value| cx.deliver(join, &value)),
            )
        })
    }

    pub(super) fn jump<T>(&mut self, kind: &Kind) -> Lowered<T> {
        match *kind {
            Kind::Break(target, value) => {
                let exit = self.frame().targets[target].exit.clone();
                self.leave_with(&exit, value)
            }
            Kind::Continue(target) => {
                let label = self.frame().targets[target].next_round;
                self.leave(label.expect("rustc allows `continue` only in a loop"))
            }
            Kind::Return(value) => {
                let value = self.optional_value(value)?;
                self.return_with(value)
            }
            _ => unreachable!("the caller matched one of these"),
        }
    }

    pub(super) fn question_mark(
        &mut self,
        operand: &Expr,
        layout: LeafId,
        convert: LeafId,
    ) -> Lowered<Val> {
        let operand = Place::Fixed(self.value(operand)?);
        let is_result = operand
            .form()
            .and_then(|form: Form| form.position("Err"))
            .is_some();
        let (good, bad) = if is_result {
            ("Ok", "Err")
        } else {
            ("Some", "None")
        };
        let (has_failed, failure) = self.variant(&operand, bad)?;
        self.when(has_failed, |cx| {
            let mut fields = Vec::new();
            if let Some(error) = cx.parts(&failure)?.first() {
                let (convert, error) = (cx.callee(convert), cx.read(error)?);
                fields.push(("0", cx.call(convert, vec![error])?));
            }
            let blank = cx.layout(layout).zero();
            let result = cx.assemble(blank, bad, fields)?;
            cx.return_with(result)
        })?;
        let success = self.field(&operand, good)?;
        let payload = self.field(&success, "0")?;
        self.read(&payload)
    }

    fn return_with<T>(&mut self, value: Val) -> Lowered<T> {
        let exit = self.frame().exit.clone();
        match exit.expect("the macro has noted that this body returns") {
            Return::To(exit) => {
                self.deliver(&exit.join, &value)?;
                self.leave(exit.label)
            }
            Return::Last(finish) => {
                finish(self, value)?;
                self.builder.push(Op::Return);
                Err(Stop::Diverged)
            }
        }
    }

    fn leave_with<T>(&mut self, exit: &Exit, value: Option<&Expr>) -> Lowered<T> {
        self.deliver_expr(&exit.join, value)?;
        self.leave(exit.label)
    }

    pub(super) fn leave<T>(&mut self, label: Handle<Label>) -> Lowered<T> {
        self.builder.push(Op::Break(label));
        Err(Stop::Diverged)
    }
}

/// Whether a condition is a chain with a `let` in it.
fn has_let(condition: &Expr) -> bool {
    match condition.kind {
        Kind::Matches(..) => true,
        Kind::And(a, b) => has_let(a) || has_let(b),
        _ => false,
    }
}
