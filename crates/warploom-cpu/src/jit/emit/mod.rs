//! The vectoriser: prints a kernel as LLVM IR in which a warp's lanes are a vector's.
//!
//! - A scalar is held according to its [`Shape`]: one register if it is uniform or strided, and a
//!   vector only if it varies ([`lanes`]). So `x[i]` is one vector load and one scalar check.
//! - Lanes part and meet under a mask ([`control`]). While all are active there is no mask, and a
//!   branch that may part them gets a second copy for the case in which it does not.
//! - A warp that spans several rows of its block accesses memory a row at a time ([`rows`]).
//! - A loop whose lanes would each gather from a place of their own runs one lane at a time, as
//!   scalar code ([`serial`]), with fewer checks ([`ranges`]). So do atomics, prints and library calls.
//! - A block runs one segment for all its warps, then the next ([`blocks`]). If threads may wait
//!   for each other, a call runs just one step, which [`turns`](crate::turns) chooses. At a
//!   barrier that reaches beyond the block the call returns, and a later one goes on ([`parking`]).
//!
//! Emitted code always runs for at least one active lane, so a uniform access needs no mask.
//! Nothing is `poison` or undefined in an inactive lane.

mod arithmetic;
mod atomics;
mod blocks;
mod control;
mod halves;
mod lanes;
mod memory;
mod parking;
mod ranges;
mod reports;
mod rows;
mod serial;
mod shuffle;
mod signature;
mod text;

use rustc_hash::FxHashMap;
use warploom_ir::analysis::{Shape, Shapes};
use warploom_ir::passes::Resumable;
use warploom_ir::{Expr, Handle, Kernel, Local, Op, Operand, Value};

use super::Status;
use control::Frame;
use lanes::{Active, Lanes};
use text::{Reg, Text, Ty, Variable};

pub(super) struct Module {
    pub text: String,
    pub frame_bytes: usize,
}

/// A module that starts with the definition of its [`Entry`](super::Entry).
pub(super) fn module(resumable: &Resumable) -> Module {
    let shapes = Shapes::of_resumable(resumable);
    let frame = blocks::FrameLayout::new(resumable, &shapes);
    let rows = rows::Rows::of(resumable);
    let mut emitter = Emitter {
        kernel: &resumable.kernel,
        shapes: &shapes,
        rows: rows.as_ref(),
        frame: &frame,
        text: Text::default(),
        values: FxHashMap::default(),
        locals: FxHashMap::default(),
        active: Some(Active::All),
        frames: Vec::new(),
        copy_budget: control::copy_budget(resumable),
        scatter_budget: memory::SCATTER_BUDGET,
        block_rank: Reg::constant(0_u64),
        warp: Reg::constant(0_u64),
        only_lane: None,
        proven: Vec::new(),
        barrier: None,
    };
    match resumable.schedule {
        Some(_) => emitter.run_step(resumable),
        None => emitter.run_blocks(resumable),
    }
    emitter.finish(Status::Finished);
    Module {
        text: signature::wrap(resumable, &frame, emitter.text),
        frame_bytes: frame.bytes,
    }
}

struct Emitter<'k> {
    kernel: &'k Kernel,
    shapes: &'k Shapes,
    rows: Option<&'k rows::Rows>,
    frame: &'k blocks::FrameLayout,
    text: Text,
    /// The latest copy of each value and local.
    values: FxHashMap<Handle<Value>, Lanes>,
    locals: FxHashMap<Handle<Local>, (Variable, Shape)>,
    /// The lanes that reach this point, or `None` after a jump.
    active: Option<Active>,
    /// The constructs around this point, innermost last.
    frames: Vec<Frame>,
    /// How many more statements may be emitted a second time.
    copy_budget: usize,
    /// How many more stores may be masked scatters. The rest are serial.
    scatter_budget: usize,
    block_rank: Reg,
    warp: Reg,
    /// In serial code, the lane that is running. Everything is then uniform.
    only_lane: Option<Reg>,
    /// Conditions that need no check in this copy of a loop.
    proven: Vec<Handle<Value>>,
    /// In a kernel with barriers and no schedule, where a segment records its suspensions.
    barrier: Option<blocks::Barrier>,
}

impl Emitter<'_> {
    /// A statement that holds no others and makes no jump.
    fn simple(&mut self, op: &Op) {
        match *op {
            _ if self.must_be_serial(op) => self.serially(op),
            Op::Let(value, ref expr) => {
                let lanes = self.evaluate(value, expr);
                self.values.insert(value, lanes);
            }
            Op::Declare(local, first) => {
                let shape = self.in_this_mode(self.shapes.local(local));
                let first = self.held_as(shape, first);
                self.locals
                    .insert(local, (self.text.variable(&first), shape));
            }
            Op::Assign(local, value) => {
                let (variable, shape) = self.locals[&local].clone();
                let mut new = self.held_as(shape, value);
                if let (Shape::Varying, Some(Active::Some(mask))) = (shape, self.active.clone()) {
                    let old = self.text.get(&variable);
                    new = self.text.select(&mask, &new, &old);
                }
                self.text.set(&variable, &new);
            }
            Op::Store(address, value, None) => self.store(address, value),
            Op::Store(address, value, Some(order)) => {
                self.atomic_store(address, value, order.order)
            }
            Op::Check {
                holds: Operand::Value(holds),
                ..
            } if self.proven.contains(&holds) => {}
            Op::Check {
                holds,
                site,
                ref values,
            } => self.check(holds, site.index(), values),
            Op::Print { site, ref values } => self.print(site.index(), values),
            Op::Fence(atomicity) => self.fence(atomicity),
            // The active lanes are in step already.
            Op::WarpBarrier => {}
            Op::Note(..) => {}
            _ => unreachable!("`control` emits {op:?}"),
        }
    }

    fn evaluate(&mut self, value: Handle<Value>, expr: &Expr) -> Lanes {
        let shape = self.in_this_mode(self.shapes.operand(Operand::Value(value)));
        let reg = match *expr {
            Expr::Read(local) => return self.read(local),
            _ if expr.order().is_some() => self.atomic(expr),
            Expr::Load(address, _) => self.load(address),
            Expr::Shuffle { value, .. } if shape == Shape::Uniform => self.held_as(shape, value),
            Expr::Shuffle { value, lane } => self.shuffle(value, lane),
            Expr::Ballot(condition) => self.ballot(condition),
            _ if shape == Shape::Varying && self.is_deferrable(expr) => {
                return Lanes::Deferred(*expr);
            }
            _ => self.pure(expr, shape),
        };
        Lanes::new(shape, reg)
    }

    fn read(&mut self, local: Handle<Local>) -> Lanes {
        let (variable, shape) = &self.locals[&local];
        Lanes::new(*shape, self.text.get(variable))
    }

    fn in_this_mode(&self, shape: Shape) -> Shape {
        match self.only_lane {
            Some(_) => Shape::Uniform,
            None => shape,
        }
    }

    fn shape(&self, operand: Operand) -> Shape {
        self.in_this_mode(self.shapes.operand(operand))
    }
}

/// The type of the register that holds a scalar of this shape.
fn register_type(scalar: warploom_ir::Type, shape: Shape) -> Ty {
    let wide = shape == Shape::Varying;
    Ty { scalar, wide }
}
