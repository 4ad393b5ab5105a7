//! Cuts a kernel into segments that each run to completion: at its barriers and, if its threads
//! may wait for each other, at the other stops that [`yielding`] adds.
//!
//! A segment is everything a thread may do from one cut until it meets the next. For a cut inside
//! a loop that is the rest of the round, then the loop again, then what follows it. Whatever must
//! outlive a segment is held in a *saved* local, or computed afresh if it depends only on the
//! thread's inputs. So a suspended thread is just a segment number and its saved locals, and
//! needs no stack.

use std::collections::BTreeSet;
use std::{mem, ptr};

use rustc_hash::FxHashMap;

use super::yielding::{self, Schedule};
use crate::analysis::{contains, falls_through, size, walk};
use crate::{
    Block, Builder, Expr, Handle, Kernel, Label, Local, Location, Memory, Op, Operand, Reach, Stmt,
    Value,
};

/// The longest chain of expressions that is computed afresh in place of being saved.
const MAX_RECOMPUTED_DEPTH: u32 = 4;

/// A kernel with [`Op::Suspend`] at each cut.
#[derive(Clone, Debug)]
pub struct Resumable {
    /// The tables that the segments point into. Its body is empty.
    pub kernel: Kernel,
    /// Threads start in the first segment, and return when they reach the end of any. With no
    /// schedule, segment `n + 1` follows the barrier at position `n` in [`Kernel::barriers`].
    pub segments: Vec<Segment>,
    /// The reach of each of the source's [barriers](Kernel::barriers). A cut is the same for any.
    pub barriers: Vec<Reach>,
    /// The locals that keep their values between segments. They have no declaration.
    pub saved: BTreeSet<Handle<Local>>,
    /// How threads must take turns, if they may wait for each other. If not, it is enough to run
    /// each segment for the whole block before the next.
    pub schedule: Option<Schedule>,
    /// The number of statements before the cutting, which copies some many times.
    pub source_size: usize,
}

impl Resumable {
    /// Whether `test` holds for a statement of any segment.
    pub fn contains(&self, test: impl Fn(&Op) -> bool) -> bool {
        (self.segments.iter()).any(|segment| contains(&segment.body, &test))
    }

    /// Whether any barrier reaches beyond the block.
    pub fn has_wide_barrier(&self) -> bool {
        self.barriers.iter().any(|&reach| reach > Reach::Block)
    }

    /// Whether any segment accesses an array.
    pub fn accesses(&self, memory: Memory) -> bool {
        self.contains(|op| op.address().is_some_and(|at| at.memory == memory))
    }
}

/// The code between one cut and the next.
#[derive(Clone, Debug)]
pub struct Segment {
    /// The code.
    pub body: Block,
}

/// Cuts `source` wherever a thread may have to stop.
pub fn make_resumable(source: &Kernel) -> Resumable {
    let mut barriers = Vec::new();
    walk(&source.body, |op| {
        if let Op::Barrier(reach) = *op {
            barriers.push(reach);
        }
    });
    match yielding::prepare(source) {
        Some((marked, schedule)) => cut_at_barriers(&marked, barriers, Some(schedule)),
        None => cut_at_barriers(source, barriers, None),
    }
}

fn cut_at_barriers(source: &Kernel, barriers: Vec<Reach>, schedule: Option<Schedule>) -> Resumable {
    let mut survey = Survey::default();
    survey.block(&source.body);

    let mut kernel = source.clone();
    kernel.body.clear();
    let mut homes = FxHashMap::default();
    let mut saved = survey.crossing_locals;
    for &value in &survey.crossing_values {
        if !survey.recomputable.contains_key(&value) {
            let (name, ty) = ("saved".to_owned(), kernel.values[value].ty);
            let home = kernel.locals.push(Local { name, ty });
            homes.insert(value, home);
            saved.insert(home);
        }
    }

    let mut cuts = Vec::new();
    walk(&source.body, |op| cuts.extend(is_cut(op).then_some(op)));
    let mut cutter = Cutter {
        builder: Builder {
            kernel,
            location: Location::default(),
        },
        saved: &saved,
        homes,
        recomputable: survey.recomputable,
        cuts: &cuts,
        prologue: Block::new(),
        values: FxHashMap::default(),
        locals: FxHashMap::default(),
        labels: FxHashMap::default(),
    };
    let mut segments = vec![cutter.segment(&source.body, None)];
    for cut in &cuts {
        segments.push(cutter.segment(&source.body, Some(cut)));
    }
    Resumable {
        kernel: cutter.builder.kernel,
        segments,
        barriers,
        saved,
        schedule,
        source_size: size(&source.body),
    }
}

fn is_cut(op: &Op) -> bool {
    matches!(op, Op::Barrier(_))
}

/// Finds the values and locals that may be used on the far side of a cut.
#[derive(Default)]
struct Survey {
    /// Rises at each cut, and at each loop that may come round through one.
    epoch: u32,
    value_epochs: FxHashMap<Handle<Value>, u32>,
    local_epochs: FxHashMap<Handle<Local>, u32>,
    crossing_values: BTreeSet<Handle<Value>>,
    crossing_locals: BTreeSet<Handle<Local>>,
    /// The values that follow from inputs alone, with the depth of each.
    recomputable: FxHashMap<Handle<Value>, (Expr, u32)>,
}

impl Survey {
    fn block(&mut self, block: &Block) {
        for Stmt { op, .. } in block {
            op.for_each_operand(|operand| {
                if let Operand::Value(value) = operand
                    && self.value_epochs[&value] != self.epoch
                {
                    self.crossing_values.insert(value);
                }
            });
            if let Some(local) = op.local()
                && self.local_epochs[&local] != self.epoch
            {
                self.crossing_locals.insert(local);
            }
            match op {
                Op::Let(value, expr) => self.define(*value, expr),
                Op::Declare(local, _) => drop(self.local_epochs.insert(*local, self.epoch)),
                Op::Loop(body) => self.epoch += u32::from(contains(body, is_cut)),
                _ => self.epoch += u32::from(is_cut(op)),
            }
            op.blocks().for_each(|inner| self.block(inner));
        }
    }

    fn define(&mut self, value: Handle<Value>, expr: &Expr) {
        self.value_epochs.insert(value, self.epoch);
        // A division must stay below its check, unless its divisor is known to be harmless.
        let guarded = matches!(
            expr,
            Expr::Binary(crate::BinaryOp::Div | crate::BinaryOp::Rem, _, divisor)
                if divisor.as_constant().is_none_or(|divisor| divisor.bits() as i64 <= 0)
        );
        let mut depth = (expr.is_pure() && !guarded).then_some(1);
        expr.for_each_operand(|operand| {
            if let Operand::Value(inner) = operand {
                let inner = self.recomputable.get(&inner);
                depth = depth.zip(inner).map(|(a, (_, b))| a.max(b + 1));
            }
        });
        if let Some(depth) = depth.filter(|&depth| depth <= MAX_RECOMPUTED_DEPTH) {
            self.recomputable.insert(value, (*expr, depth));
        }
    }
}

/// Copies the source into segments. Each copy of a definition gets a name of its own.
struct Cutter<'a> {
    builder: Builder,
    saved: &'a BTreeSet<Handle<Local>>,
    /// The saved local that carries each value across cuts.
    homes: FxHashMap<Handle<Value>, Handle<Local>>,
    recomputable: FxHashMap<Handle<Value>, (Expr, u32)>,
    /// Segment `n + 1` follows cut `n`.
    cuts: &'a [&'a Op],
    /// Restores the values that the current segment needs from earlier ones.
    prologue: Block,
    values: FxHashMap<Handle<Value>, Operand>,
    locals: FxHashMap<Handle<Local>, Handle<Local>>,
    labels: FxHashMap<Handle<Label>, Handle<Label>>,
}

impl<'a> Cutter<'a> {
    fn segment(&mut self, source: &'a Block, cut: Option<&Op>) -> Segment {
        self.values.clear();
        let code = self.nested(|this| match cut {
            Some(cut) => this.copy_after(source, cut),
            None => this.copy(source),
        });
        let mut body = mem::take(&mut self.prologue);
        body.extend(code);
        Segment { body }
    }

    fn nested(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        let (enclosing, location) = (self.builder.open(), self.builder.location);
        build(self);
        self.builder.location = location;
        self.builder.close(enclosing)
    }

    fn scope(&mut self, label: Handle<Label>, build: impl FnOnce(&mut Self)) {
        let renamed = self.builder.label();
        self.labels.insert(label, renamed);
        let body = self.nested(build);
        self.builder.push(Op::Scope(renamed, body));
    }

    /// Copies what `block` runs after `cut`, if it holds the cut.
    fn copy_after(&mut self, block: &'a Block, cut: &Op) {
        let holds_cut = |stmt: &Stmt| stmt.op.contains(&|op| ptr::eq(op, cut));
        let Some(position) = block.iter().position(holds_cut) else {
            return;
        };
        self.builder.location = block[position].location;
        match &block[position].op {
            Op::Scope(label, body) => self.scope(*label, |this| this.copy_after(body, cut)),
            op => op.blocks().for_each(|inner| self.copy_after(inner, cut)),
        }
        let comes_round = matches!(block[position].op, Op::Loop(_));
        self.copy(&block[position + usize::from(!comes_round)..]);
    }

    fn copy(&mut self, block: &'a [Stmt]) {
        for stmt in block {
            if !falls_through(&self.builder.kernel.body) {
                return;
            }
            self.builder.location = stmt.location;
            self.copy_statement(stmt);
        }
    }

    fn copy_statement(&mut self, stmt: &'a Stmt) {
        let op = match stmt.op {
            Op::Let(value, expr) => {
                let expr = match expr {
                    Expr::Read(local) => Expr::Read(self.local(local)),
                    _ => expr.map(|operand| self.operand(operand)),
                };
                let copy = self.builder.compute(expr);
                self.values.insert(value, copy);
                let Some(&home) = self.homes.get(&value) else {
                    return;
                };
                Op::Assign(home, copy)
            }
            Op::Declare(local, first) if !self.saved.contains(&local) => {
                let locals = &mut self.builder.kernel.locals;
                let copy = locals.push(locals[local].clone());
                self.locals.insert(local, copy);
                Op::Declare(copy, self.operand(first))
            }
            Op::Declare(local, value) | Op::Assign(local, value) => {
                Op::Assign(self.local(local), self.operand(value))
            }
            Op::If(condition, ref then, ref otherwise) => Op::If(
                self.operand(condition),
                self.nested(|this| this.copy(then)),
                self.nested(|this| this.copy(otherwise)),
            ),
            Op::Scope(label, ref body) => return self.scope(label, |this| this.copy(body)),
            Op::Loop(ref body) => Op::Loop(self.nested(|this| this.copy(body))),
            Op::Break(label) => Op::Break(self.labels[&label]),
            ref op if is_cut(op) => {
                let position = self.cuts.iter().position(|&cut| ptr::eq(cut, op));
                Op::Suspend(position.expect("every cut is listed") + 1)
            }
            ref op => {
                let mut copy = op.clone();
                copy.map_operands(|operand| self.operand(operand));
                copy
            }
        };
        self.builder.push(op);
    }

    fn local(&self, local: Handle<Local>) -> Handle<Local> {
        self.locals.get(&local).copied().unwrap_or(local)
    }

    /// The copy of an operand, restored in the prologue if an earlier segment defined it.
    fn operand(&mut self, operand: Operand) -> Operand {
        let Operand::Value(value) = operand else {
            return operand;
        };
        if let Some(&copy) = self.values.get(&value) {
            return copy;
        }
        let expr = match self.recomputable.get(&value) {
            Some(&(expr, _)) => expr.map(|inner| self.operand(inner)),
            None => Expr::Read(self.homes[&value]),
        };
        mem::swap(&mut self.builder.kernel.body, &mut self.prologue);
        let restored = self.builder.compute(expr);
        mem::swap(&mut self.builder.kernel.body, &mut self.prologue);
        self.values.insert(value, restored);
        restored
    }
}
