//! What the checker finds, and how it says so. Other suites run valid kernels under it.

#[macro_use]
mod bugs;
#[path = "../conformance/child.rs"]
#[allow(unused, reason = "other suites use the rest")]
mod child;

mod actors;
mod barriers;
mod between_blocks;
mod handovers;
mod in_a_block;
mod nested;
mod places;
mod shuffles;
mod unchecked;
mod unwritten;
mod waits;
