//! What the checker finds, and how it says so. Other suites run valid kernels under it.

#[macro_use]
mod bugs;
#[path = "../conformance/child.rs"]
#[allow(unused, reason = "other suites use the rest")]
mod child;
#[path = "../examples/launcher.rs"]
#[allow(unused, reason = "the examples' tests use the rest")]
mod launcher;

mod actors;
mod barriers;
mod between_blocks;
mod handovers;
mod in_a_block;
mod limits;
mod nested;
mod places;
mod profile;
mod random;
mod reports;
mod shuffles;
mod unchecked;
mod unwritten;
mod waits;
