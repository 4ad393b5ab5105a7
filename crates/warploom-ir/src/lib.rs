//! Warploom's kernel IR. This crate is an internal part of `warploom` and has no stable API.
//!
//! A [`Kernel`] is the program of one thread. Threads come in warps of [`WARP`], warps in blocks
//! of [`Kernel::block_size`], and a launch is any number of independent blocks.
//!
//! # Rules
//!
//! - **Everything is a scalar.** The front end inlines calls and takes aggregates apart.
//! - **Control flow is a tree.** A [`Loop`](Op::Loop) repeats for ever, and a
//!   [`Break`](Op::Break) leaves an enclosing [`Scope`](Op::Scope). Rust's `break`, `continue`
//!   and a helper's `return` are all that one jump.
//! - **Names are lexical.** A [`Value`] is defined once and a [`Local`] declared once. Each is
//!   visible from there to the end of its block.
//! - **Arithmetic is total**, and means what [`eval`] computes.
//! - **Checks are explicit.** Memory accesses are unchecked, and whoever builds a kernel guards
//!   each with a [`Check`](Op::Check). A failed check ends the launch with a fault.
//! - **Lanes reconverge.** The lanes of a warp that part at an `If` or a `Break` are together
//!   again where that `If` or `Scope` ends. The lanes that are together at a statement are its
//!   *active* lanes.
//! - **Floats are strict.** Only [`Expr::Fma`] fuses. A back end must not fuse or reassociate.
//!
//! # Pipeline
//!
//! [`Builder`] → [`validate`] → [`passes::optimise`] → a back end, which may go on to
//! [`passes::make_resumable`] and [`analysis::Shapes`].

#![forbid(unsafe_code)]

pub mod analysis;
mod arena;
mod builder;
mod display;
pub mod eval;
mod fault;
mod kernel;
mod operators;
pub mod passes;
mod statement;
mod types;
mod valid;

pub use arena::{Arena, Handle};
pub use builder::Builder;
pub use fault::{FaultSite, MAX_FAULT_VALUES, Piece};
pub use kernel::{Access, Buffer, Kernel, Label, Local, Location, Param, SharedArray, Value};
pub use operators::{AtomicOp, BinaryOp, CompareOp, MemoryOrder, UnaryOp};
pub use statement::{Address, Block, Expr, Input, Memory, Op, Operand, Stmt};
pub use types::{Constant, Type};
pub use valid::{Invalid, validate};

/// The number of lanes in a warp, on every place.
pub const WARP: usize = 32;
