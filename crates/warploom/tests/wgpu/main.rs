//! What only wgpu has to get right, or to refuse. The other suites run there too.

#![cfg(feature = "wgpu")]

#[macro_use]
#[allow(unused, reason = "the conformance tests use the rest")]
#[path = "../conformance/errors.rs"]
mod errors;
#[allow(unused, reason = "other suites use the rest")]
#[path = "../conformance/child.rs"]
mod child;

mod atomics;
mod buffers;
mod choice;
mod failures;
mod lacks;
mod rig;
mod scale;
mod waits;
