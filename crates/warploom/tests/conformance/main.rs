//! One suite for every place. Expected values come from plain Rust on the host.

#[macro_use]
mod places;

mod atomics;
mod code_quality;
mod contract;
mod control;
mod exit;
mod faults;
mod flow;
mod indices;
mod misuse;
mod numbers;
mod reductions;
mod rust;
mod solver;
mod threads;
mod values;
