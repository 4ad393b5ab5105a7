//! Copies a loop under new names, without what has been proven.

use rustc_hash::FxHashMap;

use super::proof::Proof;
use crate::analysis::Counted;
use crate::{
    Address, BinaryOp, Builder, CompareOp, Expr, Handle, Input, Label, Local, Memory, Op, Operand,
    Stmt,
};

/// Appends the twin, which ends by leaving the scope `done`. Given a flag, it [defers](super::defer) its
/// other checks to that.
pub(super) fn repeat(
    b: &mut Builder,
    done: Handle<Label>,
    counted: &Counted<'_>,
    proof: &Proof,
    is_sound: Option<Handle<Local>>,
) {
    // A compiler unrolls a count of 32 bits more readily than the loop's own test.
    let (counter, location) = (b.declare("round", Operand::constant(0_u32)), b.location);
    let round = b.block(|b| {
        let earlier = b.read(counter);
        let more = b.compare(CompareOp::Lt, earlier, proof.rounds);
        b.break_unless(more, done);
        let next = b.binary(BinaryOp::Add, earlier, Operand::constant(1_u32));
        b.push(Op::Assign(counter, next));
        let at = (Operand::Value(counted.at), b.read(counted.counter));
        let mut twin = Twin {
            proof,
            is_sound,
            values: FxHashMap::from_iter([at]),
            locals: FxHashMap::default(),
            labels: FxHashMap::default(),
        };
        twin.copy(b, counted.body);
    });
    b.location = location;
    b.push(Op::Loop(round));
}

struct Twin<'p> {
    proof: &'p Proof,
    is_sound: Option<Handle<Local>>,
    values: FxHashMap<Operand, Operand>,
    locals: FxHashMap<Handle<Local>, Handle<Local>>,
    labels: FxHashMap<Handle<Label>, Handle<Label>>,
}

impl Twin<'_> {
    fn copy(&mut self, b: &mut Builder, block: &[Stmt]) {
        for stmt in block {
            b.location = stmt.location;
            self.statement(b, &stmt.op);
        }
    }

    fn statement(&mut self, b: &mut Builder, op: &Op) {
        let is_proven = |condition| self.proof.conditions.contains(condition);
        let mut copy = match (op, self.is_sound) {
            (Op::Check { holds, .. }, _) if is_proven(holds) => return,
            (Op::If(condition, then, _), _) if is_proven(condition) => return self.copy(b, then),
            (&Op::Check { holds, .. }, Some(is_sound)) => {
                let so_far = b.read(is_sound);
                let still = b.binary(BinaryOp::And, so_far, self.operand(holds));
                return b.push(Op::Assign(is_sound, still));
            }
            (&Op::Let(value, expr), _) => {
                let expr = self.expression(b, expr);
                self.values.insert(Operand::Value(value), b.compute(expr));
                return;
            }
            (&Op::Declare(local, first), _) => {
                let name = b.kernel.locals[local].name.clone();
                self.locals
                    .insert(local, b.declare(&name, self.operand(first)));
                return;
            }
            (&Op::Assign(local, value), _) => Op::Assign(self.local(local), value),
            (Op::If(condition, then, otherwise), _) => {
                let [then, otherwise] = [then, otherwise].map(|arm| b.block(|b| self.copy(b, arm)));
                Op::If(*condition, then, otherwise)
            }
            (Op::Scope(label, body), _) => {
                let own = b.label();
                self.labels.insert(*label, own);
                Op::Scope(own, b.block(|b| self.copy(b, body)))
            }
            (Op::Break(label), _) => Op::Break(*self.labels.get(label).unwrap_or(label)),
            _ => op.clone(),
        };
        copy.map_operands(|operand| self.operand(operand));
        b.push(copy);
    }

    fn expression(&self, b: &mut Builder, expr: Expr) -> Expr {
        match (expr, self.is_sound) {
            (Expr::Read(local), _) => Expr::Read(self.local(local)),
            (Expr::Load(address, order), Some(is_sound)) if !self.is_in_range(address) => {
                let is_sound = b.read(is_sound);
                let index = b.select(
                    is_sound,
                    self.operand(address.index),
                    Operand::constant(0_u64),
                );
                Expr::Load(Address { index, ..address }, order)
            }
            _ => expr.map(|operand| self.operand(operand)),
        }
    }

    /// A buffer has at least one scalar for each element, so this holds for records too.
    fn is_in_range(&self, Address { memory, index, .. }: Address) -> bool {
        matches!(memory, Memory::Buffer(buffer) if self.proof.bounds.contains(&(index, Input::Len(buffer).into())))
    }

    fn operand(&self, operand: Operand) -> Operand {
        *self.values.get(&operand).unwrap_or(&operand)
    }

    fn local(&self, local: Handle<Local>) -> Handle<Local> {
        *self.locals.get(&local).unwrap_or(&local)
    }
}
