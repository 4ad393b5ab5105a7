//! Warploom's CPU back end. This crate is an internal part of `warploom` and has no stable API.
//!
//! A pool of workers takes a launch's blocks in batches. A worker runs a block a warp at a time,
//! cut at its barriers, so no GPU thread is ever an OS thread. Two engines can run a warp: the
//! JIT, in which its lanes are the lanes of vectors, and the interpreter, which is the reference.
//! Where threads may wait for each other, as at a lock, they and their blocks take turns.

mod buffer;
mod device;
mod engine;
mod frame;
mod interp;
mod jit;
mod launch;
mod pool;
mod turns;

pub use device::{CpuDevice, Settings};
pub use jit::source;
