//! Figures that a program can ask for.

use std::time::Duration;

/// What a context has done so far, on all its places. It comes from
/// [`Context::counters`](crate::Context::counters). Work that has not started is not counted, but
/// for its tasks, so [`finish`](crate::Context::finish) first for exact figures.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Tasks submitted. Each replay adds a recording's tasks, and a loop on a device adds them once.
    pub tasks: u64,
    /// Bytes copied from the host to devices.
    pub bytes_uploaded: u64,
    /// Bytes copied from devices to the host.
    pub bytes_downloaded: u64,
    /// Times that work was made to wait for other work. On a GPU, following work on the same stream
    /// is no wait.
    pub waits: u64,
    /// Kernels compiled, or taken from the cache on disk.
    pub compiles: u64,
    /// Graphs built and instantiated.
    pub graphs_built: u64,
    /// Runs of a graph that first changed its arguments.
    pub graphs_updated: u64,
    /// Runs of a graph just as it was.
    pub graphs_reused: u64,
    /// Blocks of memory that were new, and not reused.
    pub allocations: u64,
    /// Replicas evicted to make room.
    pub evictions: u64,
}

/// How long the [timed](crate::Context::timed) tasks of one name have run, by their device's clock.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskTime {
    /// Their name.
    pub name: String,
    /// How many have ended.
    pub count: u64,
    /// The sum of their times.
    pub total: Duration,
}
