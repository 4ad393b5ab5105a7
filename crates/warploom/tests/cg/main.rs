//! The `cg` example, run as a user runs it.

mod bad_input;
mod fused;
#[path = "../examples/launcher.rs"]
mod launcher;
mod program;
mod real_matrices;
#[path = "../examples/reference.rs"]
mod reference;
mod solving;
