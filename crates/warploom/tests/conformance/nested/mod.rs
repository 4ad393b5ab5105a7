//! Kernels that launch kernels. A root and its children are compiled together, so one root often
//! serves several cases.

mod callers;
mod code_quality;
mod continuations;
mod faults;
mod limits;
mod merging;
mod misuse;
mod random_trees;
mod references;
mod values;
