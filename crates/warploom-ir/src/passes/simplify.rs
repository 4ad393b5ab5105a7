//! One forward walk that folds constants, reuses values, forwards locals, drops repeated checks
//! and flattens needless control flow.

use std::collections::BTreeMap;
use std::mem;

use rustc_hash::FxHashMap;

use super::identities;
use crate::analysis::{assigned_locals, contains, falls_through};
use crate::{Block, Expr, Handle, Input, Kernel, Label, Local, Location, Op, Operand, Stmt, Value};

/// The most statements in a branch that is turned into selects.
const MAX_SPECULATED: usize = 12;

pub(super) fn run(kernel: &mut Kernel) {
    let body = mem::take(&mut kernel.body);
    let mut facts = Facts::default();
    if kernel.warps() == 1 {
        let warp = Operand::from(Input::Warp);
        facts.equal.insert(warp, Operand::constant(0_u64));
    }
    if kernel.block_size == 1 {
        let ranks = [Input::ThreadRank, Input::Lane];
        (facts.equal).extend(ranks.map(|rank| (rank.into(), Operand::constant(0_u64))));
    }
    let mut simplifier = Simplifier {
        kernel,
        facts,
        out: Block::new(),
    };
    simplifier.inline(body);
    kernel.body = simplifier.out;
}

/// What holds at one point of the program.
#[derive(Clone, Default)]
struct Facts {
    /// Operands that have a simpler equal.
    equal: FxHashMap<Operand, Operand>,
    /// The operand that holds each pure expression or local.
    computed: FxHashMap<Expr, Operand>,
}

struct Simplifier<'k> {
    kernel: &'k mut Kernel,
    facts: Facts,
    out: Block,
}

impl Simplifier<'_> {
    /// Simplifies `block` onto the end of the output, as far as it can be reached.
    fn inline(&mut self, block: Block) {
        for stmt in block {
            if !falls_through(&self.out) {
                return;
            }
            self.statement(stmt);
        }
    }

    /// Simplifies an inner block, where a condition may be known. What it learns stays inside.
    fn nested(&mut self, block: Block, known: Option<(Operand, bool)>) -> Block {
        let (facts, outer) = (self.facts.clone(), mem::take(&mut self.out));
        if let Some((condition, truth)) = known {
            self.assume(condition, truth);
        }
        self.inline(block);
        self.facts = facts;
        mem::replace(&mut self.out, outer)
    }

    fn assume(&mut self, condition: Operand, truth: bool) {
        if condition.as_constant().is_none() {
            self.facts.equal.insert(condition, Operand::constant(truth));
        }
    }

    fn forget_assigned(&mut self, block: &[Stmt]) {
        for local in assigned_locals(block) {
            self.facts.computed.remove(&Expr::Read(local));
        }
    }

    fn resolve(&self, mut operand: Operand) -> Operand {
        while let Some(&simpler) = self.facts.equal.get(&operand) {
            operand = simpler;
        }
        operand
    }

    fn statement(&mut self, Stmt { mut op, location }: Stmt) {
        op.map_operands(|operand| self.resolve(operand));
        match op {
            Op::Let(value, expr) => return self.define(value, expr, location),
            Op::Declare(local, value) | Op::Assign(local, value) => {
                self.facts.computed.insert(Expr::Read(local), value);
            }
            Op::Check { holds, .. } if holds == Operand::constant(true) => return,
            Op::Check { holds, .. } => self.assume(holds, true),
            Op::If(condition, then, otherwise) => {
                return self.branch(condition, then, otherwise, location);
            }
            Op::Scope(label, body) => return self.scope(label, body, location),
            Op::Loop(ref mut body) => {
                self.forget_assigned(body);
                *body = self.nested(mem::take(body), None);
            }
            _ => {}
        }
        self.out.push(Stmt { op, location });
    }

    fn define(&mut self, value: Handle<Value>, expr: Expr, location: Location) {
        let (result, expr) = (Operand::Value(value), identities::canonical(expr));
        let known = self.facts.computed.get(&expr).copied();
        if let Some(same) = known.or_else(|| identities::reduce(self.kernel, &expr)) {
            self.facts.equal.insert(result, same);
            return;
        }
        let repeatable = match expr {
            Expr::Read(_) => true,
            Expr::Load(address, None) => !self.kernel.is_writable(address.memory),
            _ => expr.is_pure(),
        };
        if repeatable {
            self.facts.computed.insert(expr, result);
        }
        let op = Op::Let(value, expr);
        self.out.push(Stmt { op, location });
    }

    fn compute(&mut self, expr: Expr, location: Location) -> Operand {
        let ty = self.kernel.result_of(&expr);
        let value = self.kernel.values.push(Value { ty });
        let op = Op::Let(value, expr);
        self.statement(Stmt { op, location });
        Operand::Value(value)
    }

    fn scope(&mut self, label: Handle<Label>, mut body: Block, location: Location) {
        drop_final_breaks(&mut body, label);
        if !contains(&body, |op| matches!(op, Op::Break(to) if *to == label)) {
            return self.inline(body);
        }
        let body = self.nested(body, None);
        self.forget_assigned(&body);
        let op = Op::Scope(label, body);
        self.out.push(Stmt { op, location });
    }

    fn branch(&mut self, condition: Operand, then: Block, otherwise: Block, location: Location) {
        if let Some(constant) = condition.as_constant() {
            return self.inline(if constant.bits() == 0 {
                otherwise
            } else {
                then
            });
        }
        let then = self.nested(then, Some((condition, true)));
        let otherwise = self.nested(otherwise, Some((condition, false)));
        if can_flatten(&then) && can_flatten(&otherwise) {
            return self.flatten(condition, [then, otherwise], location);
        }
        for (arm, other_truth) in [(&then, false), (&otherwise, true)] {
            if falls_through(arm) {
                self.forget_assigned(arm);
            } else {
                self.assume(condition, other_truth);
            }
        }
        let op = Op::If(condition, then, otherwise);
        self.out.push(Stmt { op, location });
    }

    /// Runs both arms for every thread, and selects what they would have assigned.
    fn flatten(&mut self, condition: Operand, arms: [Block; 2], location: Location) {
        // An arm is already simplified, so it never reads a local after assigning it.
        let mut assigned = BTreeMap::<Handle<Local>, [Option<Operand>; 2]>::new();
        for (side, arm) in arms.into_iter().enumerate() {
            for stmt in arm {
                match stmt.op {
                    Op::Assign(local, value) => {
                        assigned.entry(local).or_default()[side] = Some(value);
                    }
                    _ => self.statement(stmt),
                }
            }
        }
        for (local, sides) in assigned {
            let before = self.compute(Expr::Read(local), location);
            let [a, b] = sides.map(|side| side.unwrap_or(before));
            let op = Op::Assign(local, self.compute(Expr::Select(condition, a, b), location));
            self.statement(Stmt { op, location });
        }
    }
}

fn can_flatten(arm: &Block) -> bool {
    arm.len() <= MAX_SPECULATED
        && arm.iter().all(|stmt| match &stmt.op {
            Op::Let(_, expr) => identities::can_speculate(expr),
            Op::Declare(..) | Op::Assign(..) => true,
            _ => false,
        })
}

/// Removes each break to `label` that is the last thing its scope would do anyway.
fn drop_final_breaks(block: &mut Block, label: Handle<Label>) {
    match block.last_mut().map(|last| &mut last.op) {
        Some(Op::Break(to)) if *to == label => drop(block.pop()),
        Some(op @ (Op::If(..) | Op::Scope(..))) => {
            op.blocks_mut()
                .for_each(|inner| drop_final_breaks(inner, label));
        }
        _ => {}
    }
}
