//! The `cg` example, run as a user runs it.

mod bad_input;
mod program;
mod real_matrices;
mod solving;
