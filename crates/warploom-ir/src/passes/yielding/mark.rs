//! Adds the stops to a kernel, and the code that counts rounds and notices changes.

use std::ptr;

use rustc_hash::FxHashSet;

use super::{Notes, Reason};
use crate::analysis::{assigned_locals, walk};
use crate::{
    Address, AtomicOp, BinaryOp, Block, Builder, CompareOp, Expr, Handle, Kernel, Local, Location,
    Memory, Op, Operand, PrivateArray, Type,
};

/// A thread that is not idle yields only once in this many rounds, since it may well be working.
const PATIENCE: u8 = 8;

/// The marked kernel, its notes, and the reason for each mark in the order of the code.
pub(super) fn stops(
    source: &Kernel,
    waiting: &FxHashSet<*const Op>,
) -> (Kernel, Notes<Handle<PrivateArray>>, Vec<Reason>) {
    let mut kernel = source.clone();
    kernel.body.clear();
    let notes = Notes {
        segment: (Type::U32, 1),
        idle: (Type::U32, 1),
        rounds: (Type::U64, loop_depth(&source.body)),
    };
    let notes = notes.map(|(ty, len)| {
        let (name, element) = ("note".to_owned(), ty.into());
        kernel.private.push(PrivateArray { name, element, len })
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

/// What a loop that may wait keeps from one round to the next.
struct Wait {
    /// Its position in [`Kernel::loops`].
    position: usize,
    idle: Handle<Local>,
    /// The rounds left before the thread must yield.
    patience: Handle<Local>,
}

struct Marker<'a> {
    b: Builder,
    waiting: &'a FxHashSet<*const Op>,
    notes: Notes<Handle<PrivateArray>>,
    reasons: Vec<Reason>,
    loops_passed: usize,
    barriers_passed: usize,
    /// The round that each enclosing loop is in, if it may have a gate.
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
                Op::Barrier(_) => {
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
        let is_counted = lanes == Lanes::Apart && op.contains(&Op::is_collective);
        let round = is_counted.then(|| self.b.declare("round", Operand::constant(0_u64)));
        let wait = self.waits(op).then(|| Wait {
            position,
            idle: self.b.declare("idle", Operand::constant(false)),
            patience: self.b.declare("patience", Operand::constant(PATIENCE)),
        });
        let depth = self.rounds.len();
        self.rounds.extend(round);
        let body = self.nested(|this| {
            if let Some(round) = round {
                this.update(round, BinaryOp::Add, Operand::constant(1_u64));
            }
            match wait {
                Some(wait) => this.copy_waiting_round(body, wait),
                None => this.copy(body, lanes),
            }
        });
        self.rounds.truncate(depth);
        body
    }

    /// `local op= operand`. Returns the new value.
    fn update(&mut self, local: Handle<Local>, op: BinaryOp, operand: Operand) -> Operand {
        let old = self.b.read(local);
        let new = self.b.binary(op, old, operand);
        self.b.push(Op::Assign(local, new));
        new
    }

    fn copy_waiting_round(&mut self, body: &Block, wait: Wait) {
        let mut carried = assigned_locals(body);
        walk(body, |op| {
            if let Op::Declare(local, _) = op {
                carried.remove(local);
            }
        });
        let before: Vec<_> = carried.iter().map(|&local| self.b.read(local)).collect();
        let location = self.b.location;
        self.idle.push(wait.idle);
        self.copy(body, Lanes::Apart);
        self.idle.pop();
        self.b.location = location;

        for (local, before) in carried.into_iter().zip(before) {
            let now = self.b.read(local);
            let is_same = self.same_bits(before, now);
            self.update(wait.idle, BinaryOp::And, is_same);
        }
        let is_idle = self.b.read(wait.idle);
        let patience = self.update(wait.patience, BinaryOp::Sub, Operand::constant(1_u8));
        let is_due = (self.b).compare(CompareOp::Eq, patience, Operand::constant(0_u8));
        let yields = self.b.binary(BinaryOp::Or, is_idle, is_due);
        let pause = self.nested(|this| {
            // An outer loop's round is no longer all that the thread has done since it resumed.
            this.stir_unless(Operand::constant(false));
            let is_idle = this.b.cast(Type::U32, is_idle);
            this.note(this.notes.idle, 0, is_idle);
            this.stop(Reason::Yield(wait.position));
            this.b.push(Op::Assign(wait.idle, Operand::constant(true)));
            this.b
                .push(Op::Assign(wait.patience, Operand::constant(PATIENCE)));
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
        for idle in self.idle.clone() {
            self.update(idle, BinaryOp::And, condition);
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
        let segment = Operand::constant(self.reasons.len() as u32);
        self.note(self.notes.segment, 0, segment);
        if !matches!(reason, Reason::Barrier(_)) {
            for depth in 0..self.rounds.len() {
                let round = self.b.read(self.rounds[depth]);
                self.note(self.notes.rounds, depth, round);
            }
        }
        self.b.push(Op::BLOCK_BARRIER);
    }

    fn note(&mut self, array: Handle<PrivateArray>, index: usize, value: Operand) {
        let address = Address {
            memory: Memory::Private(array),
            ty: self.b.kernel.type_of(value),
            index: Operand::constant(index),
        };
        self.b.push(Op::Store(address, value, None));
    }
}
