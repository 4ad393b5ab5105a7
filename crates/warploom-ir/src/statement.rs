//! Statements, expressions and operands, and ways to walk them.

use crate::{
    Address, AtomicOp, Atomicity, BinaryOp, Buffer, CompareOp, Constant, FaultSite, Handle, Label,
    Local, Location, Note, Param, PrintSite, Type, UnaryOp, Value,
};

/// Which threads meet at a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reach {
    /// Those of a block.
    Block,
    /// Those of all the blocks that [`Input::BlockCount`] counts.
    Grid,
    /// Those of this grid, and of the grids on other places that were launched to meet it.
    Places,
}

/// A scalar that is fixed for a thread's whole run. All but `Param` are `U64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// A scalar argument.
    Param(Handle<Param>),
    /// The number of elements in a buffer argument.
    Len(Handle<Buffer>),
    /// The thread's rank in its block.
    ThreadRank,
    /// `ThreadRank % WARP`.
    Lane,
    /// `ThreadRank / WARP`.
    Warp,
    /// The block's rank in the launch.
    BlockRank,
    /// The number of blocks in the launch.
    BlockCount,
}

/// A scalar that a statement uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The result of an earlier `Let`.
    Value(Handle<Value>),
    /// A constant.
    Constant(Constant),
    /// An argument, or the thread's identity.
    Input(Input),
}

impl Operand {
    /// A constant operand.
    pub fn constant(value: impl Into<Constant>) -> Self {
        Self::Constant(value.into())
    }

    /// The constant, if this is one.
    pub fn as_constant(self) -> Option<Constant> {
        match self {
            Self::Constant(constant) => Some(constant),
            _ => None,
        }
    }
}

impl From<Input> for Operand {
    fn from(input: Input) -> Self {
        Self::Input(input)
    }
}

impl From<Constant> for Operand {
    fn from(constant: Constant) -> Self {
        Self::Constant(constant)
    }
}

/// A computation that gives one scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Expr {
    /// `op a`.
    Unary(UnaryOp, Operand),
    /// `a op b`.
    Binary(BinaryOp, Operand, Operand),
    /// `a op b`, as a `Bool`.
    Compare(CompareOp, Operand, Operand),
    /// `a * b + c` on floats, rounded once.
    Fma(Operand, Operand, Operand),
    /// `if a { b } else { c }`.
    Select(Operand, Operand, Operand),
    /// Rust's `as`. Nothing casts to `Bool`, and `Bool` casts only to integers. An `F32`
    /// becomes a half by rounding to nearest, ties to even.
    Cast(Type, Operand),
    /// The same bits, between a float or a half and an integer of its width.
    Bitcast(Type, Operand),
    /// The current value of a local.
    Read(Handle<Local>),
    /// The element at an address; atomic if there is an ordering.
    Load(Address, Option<Atomicity>),
    /// Applies `op` with `value` to a 32- or 64-bit element, and gives the old element.
    Atomic {
        op: AtomicOp,
        address: Address,
        value: Operand,
        order: Atomicity,
    },
    /// Stores `new` if a 32- or 64-bit element has the bits of `expected`, and gives the old
    /// element. It never fails spuriously. A failure has the load half of `order`.
    CompareExchange {
        address: Address,
        expected: Operand,
        new: Operand,
        order: Atomicity,
    },
    /// `value` as the lane numbered `lane`, a `U32`, has it. If that lane is not an active lane
    /// of this warp, the thread's own `value`.
    Shuffle { value: Operand, lane: Operand },
    /// A `U32` with a bit set for each active lane of this warp in which a `Bool` holds.
    Ballot(Operand),
}

impl Expr {
    /// Whether the result depends on the operands alone, and nothing else happens.
    pub fn is_pure(&self) -> bool {
        !matches!(self, Self::Read(_)) && !self.is_collective() && self.address().is_none()
    }

    /// Whether the result depends on which lanes are active.
    pub fn is_collective(&self) -> bool {
        matches!(self, Self::Shuffle { .. } | Self::Ballot(_))
    }

    /// The ordering, if this is an atomic access.
    pub fn order(&self) -> Option<Atomicity> {
        match *self {
            Self::Load(_, order) => order,
            Self::Atomic { order, .. } | Self::CompareExchange { order, .. } => Some(order),
            _ => None,
        }
    }

    /// The element that this accesses, if any.
    pub fn address(&self) -> Option<Address> {
        match *self {
            Self::Load(address, _)
            | Self::Atomic { address, .. }
            | Self::CompareExchange { address, .. } => Some(address),
            _ => None,
        }
    }

    /// Replaces each operand with what `f` gives for it.
    #[must_use]
    pub fn map(mut self, mut f: impl FnMut(Operand) -> Operand) -> Self {
        let mut replace = |operands: &mut [&mut Operand]| {
            for operand in operands {
                **operand = f(**operand);
            }
        };
        match &mut self {
            Self::Read(_) => {}
            Self::Unary(_, a) | Self::Cast(_, a) | Self::Bitcast(_, a) | Self::Ballot(a) => {
                replace(&mut [a]);
            }
            Self::Binary(_, a, b) | Self::Compare(_, a, b) => replace(&mut [a, b]),
            Self::Fma(a, b, c) | Self::Select(a, b, c) => replace(&mut [a, b, c]),
            Self::Shuffle { value, lane } => replace(&mut [value, lane]),
            Self::Load(address, _) => replace(&mut [&mut address.index]),
            Self::Atomic { address, value, .. } => replace(&mut [&mut address.index, value]),
            Self::CompareExchange {
                address,
                expected,
                new,
                ..
            } => replace(&mut [&mut address.index, expected, new]),
        }
        self
    }

    /// Calls `f` on each operand.
    pub fn for_each_operand(&self, mut f: impl FnMut(Operand)) {
        let _ = self.map(|operand| {
            f(operand);
            operand
        });
    }
}

/// Statements that run in order. Nothing follows a statement that cannot fall through.
pub type Block = Vec<Stmt>;

/// One step of a thread, and the source that it came from.
#[derive(Clone, Debug)]
pub struct Stmt {
    /// What it does.
    pub op: Op,
    /// Where it came from.
    pub location: Location,
}

/// What a statement does.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Op {
    /// Defines a value.
    Let(Handle<Value>, Expr),
    /// Brings a local into scope with its first value.
    Declare(Handle<Local>, Operand),
    /// Changes a local.
    Assign(Handle<Local>, Operand),
    /// Writes an element; atomic if there is an ordering.
    Store(Address, Operand, Option<Atomicity>),
    /// Unless `holds`, ends the launch with the fault at `site`, which shows `values`.
    Check {
        holds: Operand,
        site: Handle<FaultSite>,
        values: Vec<Operand>,
    },
    /// Prints the text at `site`, which shows `values`, whole and after this thread's earlier ones.
    Print {
        site: Handle<PrintSite>,
        values: Vec<Operand>,
    },
    /// Tells a checker something, and elsewhere does nothing.
    Note(Note, Vec<Operand>),
    /// Runs the first block if the condition holds, else the second.
    If(Operand, Block, Block),
    /// A block that `Break` can leave.
    Scope(Handle<Label>, Block),
    /// Repeats a block until something jumps out.
    Loop(Block),
    /// Continues after the enclosing scope with this label.
    Break(Handle<Label>),
    /// Ends the thread.
    Return,
    /// Waits here for every thread within reach that has not returned, and sees the writes of
    /// all, even those that have.
    /// Threads of a block that wait at different barriers are a fault. One that reaches beyond the
    /// block needs a cooperative launch.
    Barrier(Reach),
    /// Waits here for the warp's active lanes, and sees their writes.
    WarpBarrier,
    /// Rust's `fence`, among the threads of a scope. It is never `Relaxed`.
    Fence(Atomicity),
    /// Stops the thread until the segment with this index runs. It takes the place of `Barrier`
    /// in a [`Resumable`](crate::passes::Resumable), and is valid nowhere else.
    Suspend(usize),
}

impl Op {
    /// The barrier of one block.
    pub const BLOCK_BARRIER: Self = Self::Barrier(Reach::Block);

    /// The blocks directly inside this statement.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Self::If(_, then, otherwise) => [Some(then), Some(otherwise)],
            Self::Scope(_, body) | Self::Loop(body) => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// The blocks directly inside this statement, to change.
    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let blocks = match self {
            Self::If(_, then, otherwise) => [Some(then), Some(otherwise)],
            Self::Scope(_, body) | Self::Loop(body) => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// Calls `f` on this statement and then on each one inside it, in source order.
    pub fn walk<'a>(&'a self, f: &mut impl FnMut(&'a Op)) {
        f(self);
        for stmt in self.blocks().flatten() {
            stmt.op.walk(f);
        }
    }

    /// Whether `test` holds for this statement or one inside it.
    pub fn contains(&self, test: &impl Fn(&Op) -> bool) -> bool {
        test(self) || self.blocks().flatten().any(|stmt| stmt.op.contains(test))
    }

    /// Calls `f` on each operand of this statement, but not on those in its blocks.
    pub fn for_each_operand(&self, mut f: impl FnMut(Operand)) {
        match self {
            Self::Let(_, expr) => expr.for_each_operand(f),
            Self::Declare(_, a) | Self::Assign(_, a) | Self::If(a, ..) => f(*a),
            Self::Store(address, value, _) => [address.index, *value].into_iter().for_each(f),
            Self::Check { holds, values, .. } => {
                f(*holds);
                values.iter().copied().for_each(f);
            }
            Self::Print { values, .. } | Self::Note(_, values) => {
                values.iter().copied().for_each(f)
            }
            _ => {}
        }
    }

    /// Replaces each operand of this statement, but not those in its blocks.
    pub fn map_operands(&mut self, mut f: impl FnMut(Operand) -> Operand) {
        match self {
            Self::Let(_, expr) => *expr = expr.map(f),
            Self::Declare(_, a) | Self::Assign(_, a) | Self::If(a, ..) => *a = f(*a),
            Self::Store(address, value, _) => {
                address.index = f(address.index);
                *value = f(*value);
            }
            Self::Check { holds, values, .. } => {
                for operand in std::iter::once(holds).chain(values) {
                    *operand = f(*operand);
                }
            }
            Self::Print { values, .. } | Self::Note(_, values) => {
                values.iter_mut().for_each(|value| *value = f(*value))
            }
            _ => {}
        }
    }

    /// The local that this statement reads or assigns, if any.
    pub fn local(&self) -> Option<Handle<Local>> {
        match *self {
            Self::Let(_, Expr::Read(local)) | Self::Assign(local, _) => Some(local),
            _ => None,
        }
    }

    /// The element that this statement accesses, if any.
    pub fn address(&self) -> Option<Address> {
        match self {
            Self::Let(_, expr) => expr.address(),
            Self::Store(address, ..) => Some(*address),
            _ => None,
        }
    }

    /// Whether this statement is one that a warp's active lanes run together.
    pub fn is_collective(&self) -> bool {
        match self {
            Self::Let(_, expr) => expr.is_collective(),
            _ => matches!(self, Self::WarpBarrier),
        }
    }

    /// The ordering of this statement, if it is an atomic access.
    pub fn order(&self) -> Option<Atomicity> {
        match self {
            Self::Let(_, expr) => expr.order(),
            Self::Store(_, _, order) => *order,
            _ => None,
        }
    }
}
