//! Warploom's kernel IR. This crate is an internal part of `warploom` and has no stable API.
//!
//! A [`Kernel`] is the program of one thread. Threads come in warps of [`WARP`], warps in blocks
//! of [`Kernel::block_size`], and a launch is a grid of any number of blocks, which are independent
//! unless the launch is cooperative.
//!
//! # Rules
//!
//! - **Everything is a scalar.** The front end inlines calls and takes aggregates apart.
//! - **Control flow is a tree.** A [`Loop`](Op::Loop) repeats for ever, and a
//!   [`Break`](Op::Break) leaves an enclosing [`Scope`](Op::Scope). Rust's `break`, `continue`
//!   and a helper's `return` are all that one jump.
//! - **Names are lexical.** A [`Value`] is defined once and a [`Local`] declared once. Each is
//!   visible from there to the end of its block.
//! - **Arithmetic is total**, and means what [`eval`] computes. But a division of integers is
//!   guarded as an access is, and a back end may rely on that.
//! - **Checks are explicit.** Memory accesses are unchecked, and whoever builds a kernel guards
//!   each with a [`Check`](Op::Check). A failed check ends the launch with a fault.
//! - **Lanes reconverge.** The lanes of a warp that part at an `If` or a `Break` are together
//!   again where that `If` or `Scope` ends. The lanes that are together at a statement are its
//!   *active* lanes.
//! - **Waiting lanes yield.** A lane that repeats an atomic access does not hold up the others,
//!   even those of its warp that have left the loop. They wait for it only where they need it: at a
//!   barrier, a shuffle or a ballot. [`analysis::may_wait`] finds the loops in which that matters.
//! - **Floats are strict.** Only [`Expr::Fma`] fuses. A back end must not fuse or reassociate.
//!
//! # Pipeline
//!
//! [`Builder`] → [`validate`] → [`passes::optimise`] → a back end, which may go on to
//! [`passes::hoist_checks`], or to [`passes::make_resumable`] and [`analysis::Shapes`].

#![forbid(unsafe_code)]

pub mod analysis;
mod arena;
mod builder;
mod cycles;
mod display;
pub mod eval;
mod kernel;
mod memory;
mod message;
mod operators;
pub mod passes;
mod remarks;
mod statement;
mod types;
mod valid;
mod waves;

pub use arena::{Arena, Handle};
pub use builder::Builder;
pub use cycles::{CycleEnd, Cycles};
pub use kernel::{Kernel, Label, Local, Location, Param, Value};
pub use memory::{
    Access, Address, Buffer, Element, Memory, PrivateArray, SharedArray, SharedLen, Table,
};
pub use message::{FaultSite, Formatter, MAX_MESSAGE_VALUES, Message, Piece, PrintSite, Stream};
pub use operators::{
    AtomicOp, Atomicity, BinaryOp, CompareOp, Library, MemoryOrder, MemoryScope, UnaryOp,
};
pub use remarks::{Indexing, MAX_NOTE_VALUES, Note, Purpose, Remarks, Variable};
pub use statement::{Block, Expr, Input, Op, Operand, Reach, Stmt};
pub use types::{Constant, Type};
pub use valid::{Invalid, validate};
pub use waves::Waves;

/// The number of lanes in a warp, on every place.
pub const WARP: usize = 32;
