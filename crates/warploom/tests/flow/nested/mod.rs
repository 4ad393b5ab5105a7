//! A task that launches kernels is a task like any other, which ends with its last descendant.

mod kernels;

mod grids;
mod history;
mod memory;
mod places;
mod tasks;
