//! How each scalar differs across the active lanes of a warp.
//!
//! Lanes that leave a branch or a scope early wait at its end while the others run on. A local
//! that is assigned meanwhile, and that the waiting lanes can still see, then differs between
//! lanes whatever was assigned to it. So the analysis tracks which enclosing constructs have
//! lanes waiting, and compares that with where each local was declared.

use crate::passes::Resumable;
use crate::{
    BinaryOp, Block, Expr, Handle, Input, Kernel, Label, Local, Memory, Op, Operand, Stmt, Type,
    WARP,
};

/// How a scalar differs across the active lanes of a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// It is the same in every lane.
    Uniform,
    /// It is an integer `base + lane * stride`, in wrapping arithmetic, with a stride other than 0.
    Strided(i64),
    /// Nothing is known.
    Varying,
}

impl Shape {
    fn with_stride(ty: Type, stride: Option<i64>) -> Self {
        let spare = 64 - ty.bits();
        match stride.map(|stride| stride << spare >> spare) {
            Some(0) => Self::Uniform,
            Some(stride) => Self::Strided(stride),
            None => Self::Varying,
        }
    }

    fn stride(self) -> Option<i64> {
        match self {
            Self::Uniform => Some(0),
            Self::Strided(stride) => Some(stride),
            Self::Varying => None,
        }
    }
}

/// Whether the lanes of a warp run each statement at one instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lockstep {
    /// They do, so lanes that load one address get one value.
    Yes,
    /// They may not, so that holds only for read-only memory.
    No,
}

/// The shape of every scalar in a kernel, and the scopes at whose end lanes may wait.
#[derive(Clone, Debug)]
pub struct Shapes {
    values: Vec<Shape>,
    locals: Vec<Option<Shape>>,
    divergent_scopes: Vec<bool>,
}

impl Shapes {
    /// Analyses a kernel. Nothing is concluded from where a warp starts or how wide it is.
    pub fn of(kernel: &Kernel, lockstep: Lockstep) -> Self {
        Analysis::run(kernel, &[&kernel.body], lockstep, None, [])
    }

    /// Analyses the segments of a resumable kernel, whose lanes run in lockstep.
    pub fn of_resumable(resumable: &Resumable) -> Self {
        Self::in_rows(resumable, WARP as u64)
    }

    /// The same within each *row*: an aligned run of this many lanes, which divides the warp.
    pub fn in_rows(resumable: &Resumable, lanes: u64) -> Self {
        let bodies: Vec<_> = resumable.segments.iter().map(|s| &s.body).collect();
        // Lanes that take turns may resume together with unrelated pasts.
        let takes_turns = resumable.schedule.is_some();
        let varying = resumable.saved.iter().copied().filter(|_| takes_turns);
        // The lanes of a row may load one address each by itself, and in a race get different values.
        let lockstep = if lanes < WARP as u64 {
            Lockstep::No
        } else {
            Lockstep::Yes
        };
        Analysis::run(&resumable.kernel, &bodies, lockstep, Some(lanes), varying)
    }

    /// The shape of an operand.
    pub fn operand(&self, operand: Operand) -> Shape {
        match operand {
            Operand::Value(value) => self.values[value.index()],
            Operand::Input(Input::ThreadRank | Input::Lane) => Shape::Strided(1),
            Operand::Input(_) | Operand::Constant(_) => Shape::Uniform,
        }
    }

    /// The shape that a local keeps for its whole life.
    pub fn local(&self, local: Handle<Local>) -> Shape {
        self.locals[local.index()].unwrap_or(Shape::Uniform)
    }

    /// Whether some lanes may break from this scope while others that will reach its end run on.
    pub fn is_divergent(&self, scope: Handle<Label>) -> bool {
        self.divergent_scopes[scope.index()]
    }
}

struct Analysis<'k> {
    kernel: &'k Kernel,
    lockstep: Lockstep,
    /// The length of the aligned run of lanes that are compared with each other, if it is known.
    row: Option<u64>,
    shapes: Shapes,
    /// How many constructs around the current statement have lanes waiting.
    divergence: u32,
    /// The divergence at each local's declaration. Those saved between segments have none.
    declared_at: Vec<Option<u32>>,
    /// The divergence just inside each scope.
    entered_at: Vec<u32>,
    /// Whether some lanes of the current segment may suspend while others run on.
    suspends_apart: bool,
    /// Whether they may have done so by the current statement. They can still see saved locals.
    some_are_suspended: bool,
    changed: bool,
}

impl<'k> Analysis<'k> {
    /// Starts from the best case and weakens it until nothing changes.
    fn run(
        kernel: &'k Kernel,
        bodies: &[&Block],
        lockstep: Lockstep,
        row: Option<u64>,
        varying: impl IntoIterator<Item = Handle<Local>>,
    ) -> Shapes {
        let mut analysis = Self {
            kernel,
            lockstep,
            row,
            shapes: Shapes {
                values: vec![Shape::Uniform; kernel.values.len()],
                locals: vec![None; kernel.locals.len()],
                divergent_scopes: vec![false; kernel.labels.len()],
            },
            divergence: 0,
            declared_at: vec![None; kernel.locals.len()],
            entered_at: vec![0; kernel.labels.len()],
            suspends_apart: false,
            some_are_suspended: false,
            changed: true,
        };
        for local in varying {
            analysis.shapes.locals[local.index()] = Some(Shape::Varying);
        }
        while std::mem::take(&mut analysis.changed) {
            bodies.iter().for_each(|body| analysis.segment(body));
        }
        analysis.shapes
    }

    fn segment(&mut self, body: &Block) {
        (self.suspends_apart, self.some_are_suspended) = (false, false);
        self.block(body);
        if self.suspends_apart {
            // What is saved before any lane can suspend keeps its shape, as a solver's bounds must.
            let suspends = |stmt: &Stmt| stmt.op.contains(&|op| matches!(op, Op::Suspend(_)));
            let first = body.iter().position(suspends).unwrap_or(0);
            self.some_are_suspended = true;
            self.block(&body[first..]);
        }
    }

    fn nested(&mut self, divergent: bool, block: &Block) {
        self.divergence += u32::from(divergent);
        self.block(block);
        self.divergence -= u32::from(divergent);
    }

    fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            match stmt.op {
                Op::Let(value, ref expr) => self.shapes.values[value.index()] = self.expr(expr),
                Op::Declare(local, first) => {
                    self.declared_at[local.index()] = Some(self.divergence);
                    self.assign(local, first);
                }
                Op::Assign(local, value) => self.assign(local, value),
                Op::If(condition, ref then, ref otherwise) => {
                    let divergent = self.shapes.operand(condition) != Shape::Uniform;
                    self.nested(divergent, then);
                    self.nested(divergent, otherwise);
                }
                Op::Scope(label, ref body) => {
                    let divergent = self.shapes.is_divergent(label);
                    self.entered_at[label.index()] = self.divergence + u32::from(divergent);
                    self.nested(divergent, body);
                }
                Op::Loop(ref body) => self.block(body),
                Op::Break(label) if self.divergence > self.entered_at[label.index()] => {
                    self.changed |= !self.shapes.is_divergent(label);
                    self.shapes.divergent_scopes[label.index()] = true;
                }
                Op::Suspend(_) => self.suspends_apart |= self.divergence > 0,
                _ => {}
            }
        }
    }

    fn assign(&mut self, local: Handle<Local>, value: Operand) {
        let assigned = self.shapes.operand(value);
        let some_lanes_wait = match self.declared_at[local.index()] {
            Some(divergence) => self.divergence > divergence,
            None => self.divergence > 0 || self.some_are_suspended,
        };
        let known = &mut self.shapes.locals[local.index()];
        let agrees = known.is_none_or(|shape| shape == assigned) && !some_lanes_wait;
        let shape = if agrees { assigned } else { Shape::Varying };
        self.changed |= known.replace(shape) != Some(shape);
    }

    fn expr(&self, expr: &Expr) -> Shape {
        let ty = self.kernel.result_of(expr);
        match *expr {
            Expr::Read(local) => return self.shapes.local(local),
            Expr::Ballot(_) => return Shape::Uniform,
            Expr::Shuffle { .. } if self.row.is_some_and(|row| row < WARP as u64) => {
                return Shape::Varying;
            }
            Expr::Binary(
                op @ (BinaryOp::Div | BinaryOp::Rem),
                Operand::Input(Input::ThreadRank),
                Operand::Constant(width),
            ) if width.bits() != 0
                && self.row.is_some_and(|row| width.bits().is_multiple_of(row)) =>
            {
                return if op == BinaryOp::Div {
                    Shape::Uniform
                } else {
                    Shape::Strided(1)
                };
            }
            Expr::Shuffle { value, .. } if self.shapes.operand(value) == Shape::Uniform => {
                return Shape::Uniform;
            }
            _ if expr.order().is_some() && self.kernel.block_size == 1 => return Shape::Uniform,
            _ if expr.order().is_some() => return Shape::Varying,
            Expr::Load(address, _) if matches!(address.memory, Memory::Private(_)) => {
                return Shape::Varying;
            }
            Expr::Load(address, _)
                if self.lockstep == Lockstep::No && self.kernel.is_writable(address.memory) =>
            {
                return Shape::Varying;
            }
            _ => {}
        }
        let mut uniform = true;
        expr.for_each_operand(|a| uniform &= self.shapes.operand(a) == Shape::Uniform);
        if uniform {
            Shape::Uniform
        } else if ty.is_int() {
            Shape::with_stride(ty, self.stride(ty, expr))
        } else {
            Shape::Varying
        }
    }

    /// The stride of an integer expression that is linear in its operands.
    fn stride(&self, ty: Type, expr: &Expr) -> Option<i64> {
        let stride = |operand| self.shapes.operand(operand).stride();
        match *expr {
            Expr::Binary(BinaryOp::Add, a, b) => Some(stride(a)?.wrapping_add(stride(b)?)),
            Expr::Binary(BinaryOp::Sub, a, b) => Some(stride(a)?.wrapping_sub(stride(b)?)),
            Expr::Binary(BinaryOp::Mul, a, Operand::Constant(factor))
            | Expr::Binary(BinaryOp::Mul, Operand::Constant(factor), a) => {
                Some(stride(a)?.wrapping_mul(factor.bits() as i64))
            }
            Expr::Binary(BinaryOp::Shl, a, Operand::Constant(amount)) => {
                Some(stride(a)? << (amount.bits() as u32 % ty.bits()))
            }
            // Widening is not linear: the narrow value may have wrapped between two lanes.
            Expr::Cast(_, a) if self.kernel.type_of(a).bits() >= ty.bits() => stride(a),
            _ => None,
        }
    }
}
