//! Adds the stops to a kernel, and the code that counts rounds and notices changes.

use std::ptr;

use rustc_hash::FxHashSet;

use super::{Reason, Schedule};
use crate::analysis::{assigned_locals, falls_through, walk};
use crate::{
    Address, AtomicOp, BinaryOp, Block, Builder, CompareOp, Expr, Handle, Kernel, Local, Location,
    Memory, Op, Operand, PrivateArray, Type,
};

/// A thread that is not idle yields only once in this many rounds, since it may well be working.
const PATIENCE: u64 = 8;

/// The marked kernel, its array of notes, and the reason for each mark in the order of the code.
pub(super) fn stops(
    source: &Kernel,
    waiting: &FxHashSet<*const Op>,
) -> (Kernel, Handle<PrivateArray>, Vec<Reason>) {
    let mut kernel = source.clone();
    kernel.body.clear();
    let notes = kernel.private.push(PrivateArray {
        name: "notes".to_owned(),
        element: Type::U64.into(),
        len: Schedule::ROUNDS + loop_depth(&source.body),
    });
    let location = Location::default();
    let mut marker = Marker {
        b: Builder { kernel, location },
        waiting,
        notes,
        reasons: Vec::new(),
        loops_passed: 0,
        barriers_passed: 0,
        rounds: Vec::new(),
        idle: Vec::new(),
    };
    marker.copy(&source.body, Lanes::Together);
    (marker.b.kernel, notes, marker.reasons)
}

fn loop_depth(block: &Block) -> usize {
    let depth = |op: &Op| {
        usize::from(matches!(op, Op::Loop(_))) + op.blocks().map(loop_depth).max().unwrap_or(0)
    };
    block.iter().map(|stmt| depth(&stmt.op)).max().unwrap_or(0)
}

/// Whether the lanes that run a statement at once are sure to be just its active lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lanes {
    Together,
    Apart,
}

struct Marker<'a> {
    b: Builder,
    waiting: &'a FxHashSet<*const Op>,
    notes: Handle<PrivateArray>,
    reasons: Vec<Reason>,
    loops_passed: usize,
    barriers_passed: usize,
    /// The round that each enclosing loop is in.
    rounds: Vec<Handle<Local>>,
    /// For each enclosing loop that may wait, whether the thread is idle so far.
    idle: Vec<Handle<Local>>,
}

impl Marker<'_> {
    fn waits(&self, op: &Op) -> bool {
        self.waiting.contains(&ptr::from_ref(op))
    }

    fn nested(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        let (enclosing, location) = (self.b.open(), self.b.location);
        build(self);
        self.b.location = location;
        self.b.close(enclosing)
    }

    fn copy(&mut self, block: &Block, mut lanes: Lanes) {
        for stmt in block {
            self.b.location = stmt.location;
            let parts_lanes = stmt.op.contains(&|op| self.waits(op));
            let after = if parts_lanes { Lanes::Apart } else { lanes };
            let op = match stmt.op {
                Op::Barrier => {
                    self.stop(Reason::Barrier(self.barriers_passed));
                    self.barriers_passed += 1;
                    lanes = Lanes::Together;
                    continue;
                }
                ref op if op.is_collective() && lanes == Lanes::Apart => {
                    self.stop(Reason::Gate);
                    self.b.push(op.clone());
                    lanes = Lanes::Together;
                    continue;
                }
                Op::If(condition, ref then, ref otherwise) => Op::If(
                    condition,
                    self.nested(|this| this.copy(then, lanes)),
                    self.nested(|this| this.copy(otherwise, lanes)),
                ),
                Op::Scope(label, ref body) => {
                    Op::Scope(label, self.nested(|this| this.copy(body, lanes)))
                }
                Op::Loop(ref body) => Op::Loop(self.copy_loop(&stmt.op, body, after)),
                ref op if self.idle.is_empty() => op.clone(),
                ref op => {
                    self.watch(op);
                    continue;
                }
            };
            self.b.push(op);
            lanes = after;
        }
    }

    /// Declares what the loop needs, and returns its new body.
    fn copy_loop(&mut self, op: &Op, body: &Block, lanes: Lanes) -> Block {
        let position = self.loops_passed;
        self.loops_passed += 1;
        if lanes == Lanes::Together || !op.contains(&|op| self.waits(op) || op.is_collective()) {
            return self.nested(|this| this.copy(body, lanes));
        }
        let counter = self.b.declare("round", Operand::constant(0_u64));
        let idle = (self.waits(op)).then(|| self.b.declare("idle", Operand::constant(false)));
        self.rounds.push(counter);
        let body = self.nested(|this| {
            let before = this.b.read(counter);
            let round = this
                .b
                .binary(BinaryOp::Add, before, Operand::constant(1_u64));
            this.b.push(Op::Assign(counter, round));
            match idle {
                Some(idle) => this.copy_waiting_round(body, position, idle, round),
                None => this.copy(body, lanes),
            }
        });
        self.rounds.pop();
        body
    }

    fn copy_waiting_round(
        &mut self,
        body: &Block,
        position: usize,
        idle: Handle<Local>,
        round: Operand,
    ) {
        let mut carried = assigned_locals(body);
        walk(body, |op| {
            if let Op::Declare(local, _) = op {
                carried.remove(local);
            }
        });
        let before: Vec<_> = carried.iter().map(|&local| self.b.read(local)).collect();
        let location = self.b.location;
        self.idle.push(idle);
        self.copy(body, Lanes::Apart);
        self.idle.pop();
        self.b.location = location;
        debug_assert!(falls_through(&self.b.kernel.body), "the loop repeats");

        let mut is_idle = self.b.read(idle);
        for (local, before) in carried.into_iter().zip(before) {
            let now = self.b.read(local);
            let is_same = self.same_bits(before, now);
            is_idle = self.b.binary(BinaryOp::And, is_idle, is_same);
        }
        self.b.push(Op::Assign(idle, is_idle));
        let waited = (self.b).binary(BinaryOp::Rem, round, Operand::constant(PATIENCE));
        let is_due = (self.b).compare(CompareOp::Eq, waited, Operand::constant(0_u64));
        let yields = self.b.binary(BinaryOp::Or, is_idle, is_due);
        let pause = self.nested(|this| {
            // An outer loop's round is no longer all that the thread has done since it resumed.
            this.stir_unless(Operand::constant(false));
            this.note(Schedule::IDLE, is_idle);
            this.stop(Reason::Yield(position));
            this.b.push(Op::Assign(idle, Operand::constant(true)));
        });
        self.b.push(Op::If(yields, pause, Block::new()));
    }

    /// Copies a simple statement of a loop that may wait, and notices if it changes memory.
    fn watch(&mut self, op: &Op) {
        let (old, new) = match *op {
            Op::Store(address, value, None) => {
                let old = self.b.compute(Expr::Load(address, None));
                self.b.push(op.clone());
                (old, value)
            }
            Op::Store(address, value, Some(order)) => {
                let swap = Expr::Atomic {
                    op: AtomicOp::Swap,
                    address,
                    value,
                    order,
                };
                (self.b.compute(swap), value)
            }
            Op::Let(old, Expr::Atomic { op: how, value, .. }) => {
                self.b.push(op.clone());
                let old = Operand::Value(old);
                let combine = |op| self.b.binary(op, old, value);
                (old, how.binary().map_or(value, combine))
            }
            Op::Let(old, Expr::CompareExchange { expected, new, .. }) => {
                self.b.push(op.clone());
                let old = Operand::Value(old);
                let succeeded = self.b.compare(CompareOp::Eq, old, expected);
                (old, self.b.select(succeeded, new, old))
            }
            _ => return self.b.push(op.clone()),
        };
        let is_same = self.same_bits(old, new);
        self.stir_unless(is_same);
    }

    /// Unless `condition` holds, the thread is idle in none of the enclosing loops.
    fn stir_unless(&mut self, condition: Operand) {
        for &idle in &self.idle {
            let before = self.b.read(idle);
            let now = self.b.binary(BinaryOp::And, before, condition);
            self.b.push(Op::Assign(idle, now));
        }
    }

    fn same_bits(&mut self, a: Operand, b: Operand) -> Operand {
        let [a, b] = [a, b].map(|operand| match self.b.kernel.type_of(operand) {
            Type::F16 | Type::BF16 => self.b.compute(Expr::Bitcast(Type::U16, operand)),
            Type::F32 => self.b.compute(Expr::Bitcast(Type::U32, operand)),
            Type::F64 => self.b.compute(Expr::Bitcast(Type::U64, operand)),
            _ => operand,
        });
        self.b.compare(CompareOp::Eq, a, b)
    }

    fn stop(&mut self, reason: Reason) {
        self.reasons.push(reason);
        self.note(Schedule::SEGMENT, Operand::constant(self.reasons.len()));
        if !matches!(reason, Reason::Barrier(_)) {
            for depth in 0..self.rounds.len() {
                let round = self.b.read(self.rounds[depth]);
                self.note(Schedule::ROUNDS + depth, round);
            }
        }
        self.b.push(Op::Barrier);
    }

    fn note(&mut self, note: usize, value: Operand) {
        let address = Address {
            memory: Memory::Private(self.notes),
            ty: Type::U64,
            index: Operand::constant(note),
        };
        let word = self.b.cast(Type::U64, value);
        self.b.push(Op::Store(address, word, None));
    }
}
