//! Tests of the CUDA back end on hand-built IR.
//!
//! Each kernel is compiled wherever there is an NVRTC, and run wherever there is a CUDA device:
//! a GPU, or the emulator.

mod arrays;
mod atomics;
mod barriers;
mod build;
mod compiler;
mod costs;
mod cycles;
mod desks;
mod faults;
mod foreign;
mod gate;
mod graphs;
mod grids;
mod guards;
mod harness;
mod kernels;
mod lent;
mod locks;
mod loops;
mod meetings;
mod memory;
mod nests;
mod operators;
mod order;
mod parking;
mod peers;
mod prints;
mod residents;
mod source;
mod transfers;
mod turns;
mod units;
mod warps;
mod wave_faults;
mod waves;
