//! What actors promise, one topic a file. Most tests run on both of the CPU's engines, on a simulated
//! device and on CUDA. None depends on how long anything takes.

#[macro_use]
#[allow(unused, reason = "the flow's tests use the rest")]
#[path = "../flow/cases.rs"]
mod cases;
#[path = "../conformance/child.rs"]
#[allow(unused, reason = "other suites use the rest")]
mod child;
#[allow(unused, reason = "the conformance tests use the rest")]
#[path = "../conformance/places.rs"]
mod places;
#[allow(unused, reason = "the flow's tests use the rest")]
#[path = "../flow/waiting.rs"]
mod waiting;

#[macro_use]
mod harness;
mod puppet;

mod blocks;
mod broadcasts;
mod calls;
mod clocks;
mod code_quality;
mod control;
mod elements;
mod envelopes;
mod exit;
mod faults;
mod futures;
mod mail;
mod neighbours;
mod parking;
mod refusals;
mod soak;
mod states;
