//! Warploom's CPU back end. This crate is an internal part of `warploom` and has no stable API.
//!
//! A pool of workers takes a launch's blocks in batches. A worker runs a block a warp at a time,
//! cut at its barriers, so no GPU thread is ever an OS thread. Two engines can run a warp: the
//! JIT, in which its lanes are the lanes of vectors, and the interpreter, which is the reference.
//! Where threads may wait for each other, as at a lock, they and their blocks take turns. A
//! cooperative launch keeps a frame for every block, and runs in phases from barrier to barrier.
//! A resident launch makes its cycles on threads of its own, beside the workers.
//! The checker is the interpreter with a watch on each access.

mod brief;
mod check;
mod cycles;
mod device;
mod engine;
mod frame;
mod graph;
mod interp;
mod jit;
mod launch;
mod partition;
mod phases;
mod pool;
mod queue;
mod runner;
mod transfer;
mod turns;
mod waves;

pub use check::CheckSettings;
pub use device::{CpuDevice, Settings};
pub use jit::{LlvmLibrary, source};
pub use partition::partition;
