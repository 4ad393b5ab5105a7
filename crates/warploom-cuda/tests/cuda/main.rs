//! Tests of the CUDA back end on hand-built IR.
//!
//! Each kernel is compiled wherever there is an NVRTC, and run wherever there is a CUDA device:
//! a GPU, or the emulator.

mod arrays;
mod atomics;
mod barriers;
mod build;
mod compiler;
mod faults;
mod harness;
mod locks;
mod memory;
mod operators;
mod prints;
mod source;
mod warps;
