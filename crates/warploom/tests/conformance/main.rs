//! One suite for every place. Expected values come from plain Rust on the host.

#[macro_use]
mod errors;
#[macro_use]
mod places;

mod accumulation;
mod algo;
mod api;
mod arrays;
mod atomic_operations;
mod atomics;
mod child;
mod code_quality;
mod collectives;
mod contract;
mod control;
mod exceptions;
mod exit;
mod faults;
mod fences;
mod grids;
mod identity;
mod indices;
mod levels;
mod locks;
mod misuse;
mod names;
mod nested;
mod numbers;
mod peer_faults;
mod printing;
mod ranges;
mod reductions;
mod rust;
mod shapes;
mod shared_memory;
mod slice_reductions;
mod solver;
mod sources;
mod threads;
mod tiles;
mod values;
mod warps;
mod windows;
