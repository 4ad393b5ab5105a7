//! Statements that every thread of a block runs, so that each barrier is in uniform control flow.
//!
//! A thread that would have gone elsewhere is *away*: it passes through with the others and does nothing.
//! Its flag `away` names the point at which it joins in again, and is 0 while it is there in truth. A
//! [steady](super::steady) branch or jump needs no flag, as all threads take it alike.

use std::collections::BTreeSet;
use std::mem;

use warploom_ir::analysis::contains;
use warploom_ir::{
    BinaryOp, Block, CompareOp, Constant, Expr, Handle, Label, Local, Op, Operand, Stmt,
};

use super::company::Company;
use super::emitter::Emitter;
use super::jumps::{Construct, Target, final_loop};

/// A loop with a steady way out asks, once in this many rounds, whether any thread is left and none has
/// failed. Without that, a block with nothing to do could count to 2^64.
const ROUNDS_BETWEEN_POLLS: u32 = 64;

impl Emitter<'_> {
    /// A kernel, or a segment of one, in which the `saved` locals are in scope.
    pub fn body(&mut self, body: &Block, saved: &BTreeSet<Handle<Local>>) {
        let meets =
            |op: &Op| op.is_collective() || matches!(op, Op::Barrier(_)) || self.meets_after(op);
        let company = Company::of(body, saved, meets);
        if body.iter().any(|stmt| company.has(&stmt.op)) {
            self.is_accompanied = true;
            self.out.lines("var leaving = 0u;\nvar rounds = 0u;");
        }
        self.together(body, &company);
    }

    /// Writes the statements that threads run alone between two that they run together.
    ///
    /// A loop among them may never end, for want of a value from a thread that has failed. So no thread
    /// begins one after a fault.
    fn end_run(&mut self, run: &mut Vec<&Stmt>, company: &Company) {
        let is_steady = |op: &Op| company.steady.has(op);
        let may_never_end = |op: &Op| matches!(op, Op::Loop(body) if !has_exit(body, is_steady));
        if self.is_accompanied && run.iter().any(|stmt| stmt.op.contains(&may_never_end)) {
            self.end_if(&format!(
                "atomicLoad(&control[{}]) != 0u",
                self.fault_record()
            ));
        }
        self.guarded(&mem::take(run));
    }

    fn together(&mut self, block: &[Stmt], company: &Company) {
        let mut run = Vec::new();
        for stmt in block {
            match &stmt.op {
                op if !company.has(op) => run.push(stmt),
                // What steers needs nothing from the run, so it may as well come first.
                op @ (Op::Let(..) | Op::Declare(..)) if company.steady.has(op) => self.alone(stmt),
                op if self.meets_after(op) => {
                    run.push(stmt);
                    self.end_run(&mut run, company);
                    self.meet();
                }
                _ => {
                    self.end_run(&mut run, company);
                    self.common(stmt, company);
                }
            }
        }
        self.end_run(&mut run, company);
    }

    fn common(&mut self, stmt: &Stmt, company: &Company) {
        self.out.mark(stmt.location);
        match stmt.op {
            Op::Barrier(_) | Op::WarpBarrier => self.meet(),
            Op::Let(result, Expr::Shuffle { value, lane }) => self.shuffle(result, value, lane),
            Op::Let(result, Expr::Ballot(holds)) => self.ballot(result, holds),
            Op::If(condition, ref then, ref otherwise) if company.steady.has(&stmt.op) => {
                self.out.open(format!("if {}", self.operand(condition)));
                self.together(then, company);
                if !otherwise.is_empty() {
                    self.out.otherwise("else");
                    self.together(otherwise, company);
                }
                self.out.close();
            }
            Op::If(condition, ref then, ref otherwise) => {
                self.both_arms(condition, [then, otherwise], company);
            }
            Op::Scope(label, ref body) => self.common_scope(label, body, company),
            Op::Loop(_) => self.common_loop(None, &stmt.op, company),
            Op::Break(label) => self.common_jumps.jump(&mut self.out, Target::Scope(label)),
            _ => self.alone(stmt),
        }
    }

    /// The threads of each arm are away for the other.
    fn both_arms(&mut self, condition: Operand, [then, otherwise]: [&Block; 2], company: &Company) {
        let (condition, aside) = (self.operand(condition), self.number());
        (self.out).line(format!(
            "if away == 0u && !{condition} {{ away = {aside}u; }}"
        ));
        self.together(then, company);
        if !otherwise.is_empty() {
            (self.out).line(format!(
                "if away == 0u || away == {aside}u {{ away ^= {aside}u; }}"
            ));
            self.together(otherwise, company);
        }
        self.out
            .line(format!("if away == {aside}u {{ away = 0u; }}"));
    }

    fn common_scope(&mut self, label: Handle<Label>, body: &Block, company: &Company) {
        let is_left = |by_all: bool| {
            contains(body, |op| {
                matches!(op, Op::Break(to) if *to == label) && company.has(op) == by_all
            })
        };
        if let Some((before, repeat)) = final_loop(label, body).filter(|(_, op)| company.has(op)) {
            self.together(before, company);
            self.common_loop(Some(label), repeat, company);
        } else if is_left(true) {
            (self.common_jumps).open(&mut self.out, Construct::Once, Some(label), body);
            self.together(body, company);
            self.common_jumps.close(&mut self.out);
        } else {
            self.together(body, company);
        }
        if is_left(false) {
            let number = Target::Scope(label).number();
            self.out
                .line(format!("if away == {number}u {{ away = 0u; }}"));
        }
    }

    fn common_loop(&mut self, label: Option<Handle<Label>>, repeat: &Op, company: &Company) {
        let Op::Loop(body) = repeat else {
            unreachable!("{repeat:?} is not a loop")
        };
        (self.common_jumps).open(&mut self.out, Construct::Loop, label, body);
        let is_common = |test: fn(&Op) -> bool| contains(body, |op| test(op) && company.has(op));
        if !is_common(|op| matches!(op, Op::Break(_) | Op::Assign(..) | Op::Barrier(_))) {
            let has_any = self.poll_warp();
            self.out.line(format!("if !{has_any} {{ break; }}"));
        } else if !has_exit(body, |op| company.has(op)) {
            let has_any = self.poll_block();
            self.out.line(format!("if !{has_any} {{ break; }}"));
        } else if !is_brief(body, company) {
            self.out.line("rounds += 1u;");
            (self.out).open(format!("if rounds % {ROUNDS_BETWEEN_POLLS}u == 0u"));
            let has_any = self.poll_block();
            // The loop round this one then asks at once.
            (self.out).line(format!("if !{has_any} {{ rounds -= 1u; break; }}"));
            self.out.close();
        }
        self.together(body, company);
        self.common_jumps.close(&mut self.out);
    }
}

/// Whether a jump of some kind leaves the loop with this body.
fn has_exit(body: &Block, is_of_kind: impl Fn(&Op) -> bool) -> bool {
    let is_inner = |label| contains(body, |op| matches!(op, Op::Scope(own, _) if *own == label));
    contains(
        body,
        |op| matches!(op, Op::Break(label) if is_of_kind(op) && !is_inner(*label)),
    )
}

/// Whether it counts up to a small constant and has no such loop inside it, as those of collectives do. It
/// then needs no poll.
fn is_brief(body: &Block, company: &Company) -> bool {
    let [
        Op::Let(count, Expr::Read(counter)),
        Op::Let(more, Expr::Compare(CompareOp::Lt, low, Operand::Constant(end))),
        exit @ Op::If(condition, then, otherwise),
    ] = Vec::from_iter(body.iter().take(3).map(|stmt| &stmt.op))[..]
    else {
        return false;
    };
    let (count, one) = (
        Operand::Value(*count),
        Constant::from_bits(end.ty(), 1).into(),
    );
    let is_next = |value: &Operand| {
        let step = Expr::Binary(BinaryOp::Add, count, one);
        (body.iter()).any(|stmt| matches!(stmt.op, Op::Let(sum, expr) if *value == Operand::Value(sum) && expr == step))
    };
    let steps =
        |op: &Op| matches!(op, Op::Assign(local, value) if local == counter && is_next(value));
    let strays = |op: &Op| matches!(op, Op::Assign(local, _) if local == counter) && !steps(op);
    (*low, *condition) == (count, Operand::Value(*more))
        && !end.ty().is_signed()
        && end.bits() <= ROUNDS_BETWEEN_POLLS.into()
        && company.has(exit)
        && company.steady.has(exit)
        && then.is_empty()
        && matches!(&otherwise[..], [Stmt { op: jump @ Op::Break(_), .. }] if company.has(jump))
        && body.iter().any(|stmt| steps(&stmt.op))
        && !contains(body, |op| {
            strays(op) || (matches!(op, Op::Loop(_)) && company.has(op))
        })
}
