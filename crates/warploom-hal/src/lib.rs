//! The interface between Warploom's task flow and its back ends. This crate is an internal part
//! of `warploom` and has no stable API.
//!
//! A [`Device`] compiles kernels, owns memory and runs launches. It orders work by the [`Event`]s
//! that it is given, and knows nothing of tasks or data.
//!
//! # Faults travel with buffers
//!
//! Each [`Buffer`] is either sound or carries a [`Fault`]. The device keeps that state beside the
//! contents, so queued work reacts to a fault with no help from the host:
//!
//! 1. If a buffer whose contents a launch [reads](warploom_ir::Access::reads) carries a fault, no
//!    kernel code runs, and each buffer that it [writes](warploom_ir::Access::writes) carries that
//!    fault.
//! 2. Otherwise, if a check fails, each buffer that it writes carries the new fault. The launch
//!    still ends: threads that wait for the failed one, at a barrier or in a loop, are released.
//! 3. Otherwise each buffer that it writes is sound.
//!
//! # Prints
//!
//! A device hands all that a launch prints to [`print()`] by the time that a wait for the launch, or
//! a read of what it or a later launch writes, returns.

mod device;
mod error;
mod handles;
mod host_memory;
mod print;

pub use device::{Device, DeviceInfo, ElementTuning, Engine, Launch, Limits};
pub use error::{Cause, Error, Fault, KernelId, Result};
pub use handles::{Buffer, Event, Program, Signal};
pub use host_memory::HostMemory;
pub use print::print;
