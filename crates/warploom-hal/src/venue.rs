//! Where on a device a launch runs, and with whom.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::Unit;

/// A way to divide a device, or a share of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cut {
    /// Into as many parts as there can be of at least this many multiprocessors: green contexts. A
    /// worker of the CPU counts as 8.
    Green(u32),
    /// Into this many parts, at least 1, as large and as equal as they can be.
    Split(u32),
    /// Into the streams of its pool.
    Streams,
}

/// One step from a device, or a share of it, to a share of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Share {
    /// The part with this number, from 0, of those that a cut gives.
    Part(Cut, u32),
    /// The `CUstream` at this address, which is the caller's. Only the first step can be this.
    Stream(usize),
}

/// What a cut gives. It is the same each time, for the life of the process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parts {
    /// The multiprocessors, or the workers, that each really has. There is at least one part.
    pub processors: Vec<u32>,
    /// Those that are in no part.
    pub left_over: u32,
}

/// Whether the blocks of a launch all run at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Concurrency {
    /// They need not.
    #[default]
    Independent,
    /// They do. They are within the [occupancy](crate::Device::occupancy) of their unit.
    Cooperative,
}

/// What launches on several places need in order to meet at a barrier. It serves one launch on each.
///
/// No code of the kernel runs until all of them are running. A device that cannot promise that they
/// will be takes a roll-call, and if that times out none runs any, and at least one reports
/// [`Cause::RollCall`](crate::Cause::RollCall). If one fails a check the others end too, and
/// one whose threads have all returned is no longer waited for.
pub trait Meeting: Any + Send + Sync {
    /// Says that the launch with this rank will never come. The others end without running.
    fn withdraw(&self, rank: usize);
}

/// A launch's part in a meeting.
#[derive(Clone)]
pub struct Seat {
    /// It was made by a device of the same back end.
    pub meeting: Arc<dyn Meeting>,
    /// From 0.
    pub rank: usize,
}

impl fmt::Debug for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Seat({})", self.rank)
    }
}

/// Where a launch runs, and with whom. The steps of a graph all have the same unit and no seat, and an
/// update changes none of this.
#[derive(Clone, Debug, Default)]
pub struct Venue {
    /// The share of the device, or none for the whole.
    pub unit: Option<Unit>,
    /// A kernel with a barrier that reaches beyond the block is cooperative.
    pub concurrency: Concurrency,
    /// With none, a barrier across places is a grid barrier. With one, the launch has no guards.
    pub seat: Option<Seat>,
}

/// How many blocks of a program can be running at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// The multiprocessors, or the workers, of the unit.
    pub processors: u32,
    /// On each of those. It is 0 if the block cannot run at all.
    pub blocks_per_processor: u32,
}
