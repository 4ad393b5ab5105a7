//! Both engines, on kernels written directly in the IR.

mod cooperative;
mod deadlocks;
mod harness;
mod locks;
mod numbers;
mod primitives;
mod reconvergence;
mod resident;
mod signals;
mod waiting_loops;
mod work;
mod writing;
