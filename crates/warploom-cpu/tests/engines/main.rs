//! Both engines, on kernels written directly in the IR.

mod deadlocks;
mod harness;
mod locks;
mod numbers;
mod primitives;
mod reconvergence;
mod signals;
mod waiting_loops;
mod writing;
