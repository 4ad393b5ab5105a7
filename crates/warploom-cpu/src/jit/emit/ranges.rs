//! Takes range checks out of a serial loop.
//!
//! A round of `for i in start..end` begins by leaving unless `i < end`. So if `end <= len`, no check
//! of `i < len` can fail. The loop gets a copy for that case, and the first keeps every check, so a
//! fault is still found in its own round.

use warploom_ir::analysis::{Counted, contains, defines, size, walk};
use warploom_ir::{CompareOp, Expr, Handle, Label, Op, Operand, Stmt, Type, Value};

use super::Emitter;
use super::text::Odds;

/// The checks of a loop that hold if its end is within their limits.
pub(super) struct Range {
    end: Operand,
    /// Each comparison of the counter, with its limit.
    limits: Vec<(Handle<Value>, Operand)>,
}

impl Emitter<'_> {
    /// Present if the scope is an innermost loop with such checks, and its copy can be afforded.
    pub(super) fn range_of(&self, label: Handle<Label>, scope: &[Stmt]) -> Option<Range> {
        let Op::Loop(round) = &scope.last()?.op else {
            return None;
        };
        let Counted { at, end, body, .. } = Counted::of(self.kernel, label, round)?;
        let is_checked = |value| {
            contains(
                body,
                |op| matches!(op, Op::Check { holds, .. } if *holds == Operand::Value(value)),
            )
        };
        let suits = self.only_lane.is_some()
            && self.kernel.type_of(end) == Type::U64
            && size(scope) <= self.copy_budget
            && !contains(round, |op| matches!(op, Op::Loop(_)));
        if !suits {
            return None;
        }
        let mut limits = Vec::new();
        walk(body, |op| {
            if let Op::Let(value, Expr::Compare(CompareOp::Lt, left, limit)) = *op
                && left == Operand::Value(at)
                && !defines(scope, limit)
                && is_checked(value)
            {
                limits.push((value, limit));
            }
        });
        (!limits.is_empty()).then_some(Range { end, limits })
    }

    pub(super) fn ranged_scope(&mut self, label: Handle<Label>, scope: &[Stmt], range: &Range) {
        self.copy_budget -= size(scope);
        let (entering, kept) = (self.active.clone(), self.kept_through(&[scope]));
        self.framed(Some(label), false, kept, |this| {
            let (end, checked) = (this.scalar(range.end), this.text.target());
            for &(_, limit) in &range.limits {
                let limit = this.scalar(limit);
                let is_within = this.text.test("icmp ule", &end, &limit);
                this.text.proceed_if(&is_within, Odds::Likely, checked);
            }
            this.proven = Vec::from_iter(range.limits.iter().map(|&(holds, _)| holds));
            this.block(scope);
            this.proven.clear();
            // A loop is left only by a jump, so the first copy does not run on into the second.
            this.text.begin(checked);
            this.active = entering;
            this.block(scope);
        });
    }
}
