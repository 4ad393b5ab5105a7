//! The hal's contract for work: its order, guards, events, views, transfers and graphs.

mod events;
mod graphs;
mod guards;
mod loops;
mod memory;
pub mod rig;
