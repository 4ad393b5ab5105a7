//! Tests of the CUDA back end on hand-built IR.
//!
//! Each kernel is compiled wherever there is an NVRTC, and run wherever there is a CUDA device:
//! a GPU, or the emulator.

mod atomics;
mod build;
mod compiler;
mod faults;
mod harness;
mod memory;
mod operators;
mod shuffles;
mod source;
