//! The interface between Warploom's task flow and its back ends. This crate is an internal part
//! of `warploom` and has no stable API.
//!
//! But `warploom` re-exports [`Capability`], [`Code`], [`Cost`], [`Engine`] and [`LineProfile`]. Those, with
//! their methods and traits, may change only as its own API may.
//!
//! A [`Device`] compiles kernels, owns memory and runs *work*: a [`Launch`], a [`Transfer`], a run
//! of a [`Graph`], or a call on a stream. It orders work by the [`Event`]s that it is given, lets
//! all else overlap, and knows nothing of tasks or data.
//!
//! # Faults travel along guards
//!
//! Work is made of *steps*: a run of a graph has one for each of its [`Step`]s, and other work has
//! just step 0. A step ends *sound* or *spoilt*, and the device keeps track of which, so that
//! queued work reacts to a fault with no help from the host:
//!
//! 1. A step is spoilt if one of its [`Guard`]s is. No code of a Warploom kernel then runs. Foreign
//!    code cannot be stopped, and runs all the same.
//! 2. Otherwise it is spoilt if a check fails in it, and the fault is in its event's [`Report`].
//!    The launch still ends: threads that wait for the failed one, at a barrier or in a loop, are
//!    released.
//! 3. It is also spoilt if the device finds that it cannot run it, and the report has a [`Refusal`].
//!
//! The host follows the same guards to learn which fault spoilt a step, so a report holds only the
//! faults that arose in its own work. A transfer has no guards and is never one.
//!
//! # Resident launches
//!
//! A [`Residency`] is outside that order: it has no event and no guards. Whatever else a process asks
//! of a device still gets done beside it.
//!
//! # Prints
//!
//! A device hands all that a launch prints to [`print()`] before it shows the launch, or any work
//! that follows it, to be done.

mod brief;
mod capability;
mod device;
mod error;
mod event;
mod foreign;
mod handles;
mod host_memory;
mod print;
mod profile;
mod resident;
mod venue;
mod work;

pub use brief::{Brief, Invocation};
pub use capability::Capability;
pub use device::{Device, DeviceInfo, ElementTuning, Engine, LaunchTuning, Limits, Memory};
pub use error::{Cause, Error, Fault, KernelId, Refusal, Result};
pub use event::{Callback, Event, Report, Signal};
pub use foreign::{Code, Foreign, ForeignShape, Parameter, Stream, StreamCall};
pub use handles::{Buffer, Graph, Program, Unit};
pub use host_memory::HostMemory;
pub use print::print;
pub use profile::{Cost, LineProfile};
pub use resident::{Mapped, Residency};
pub use venue::{Concurrency, Cut, Meeting, Occupancy, Parts, Seat, Share, Venue};
pub use work::{Direction, Guard, Launch, Order, Rows, Step, Timing, Transfer, View};
