//! What the task flow promises, one topic a file. Most tests run on the CPU, on a simulated device and
//! on CUDA, in both modes. None depends on how long anything takes.

#[macro_use]
mod cases;
mod checks;
#[path = "../conformance/child.rs"]
mod child;
mod driver;
mod kernels;
mod waiting;

mod brief;
mod eviction;
mod failures;
mod files;
mod foreign_kernels;
mod foreign_memory;
mod graphs;
mod host_tasks;
mod lifetimes;
mod loops;
mod misuse;
mod nested;
mod observing;
mod overlap;
mod parts;
mod peer_faults;
mod places;
mod reads;
mod recordings;
mod replicas;
mod settings;
mod shortage;
mod unread;
mod writes;
