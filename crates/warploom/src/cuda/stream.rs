//! The stream that a stream task is lent.

use std::ffi::c_void;
use std::fmt;

use crate::flow::Within;
use crate::plan::Planner;
use crate::{Hierarchy, IndexSpace, KernelCall, Result, Thread};

/// The stream of a [stream task](crate::Context::stream_task).
///
/// Warploom's kernels can be launched on it too, any number of times and between foreign calls, with
/// the data that the task has declared or parts of it. A fault in one skips those after it, and is the
/// task's error. Their scratch memory does not count against the memory limit.
pub struct Stream<'a> {
    pub(super) planner: Planner<'a>,
    pub(super) task: Within<'a>,
}

impl Stream<'_> {
    /// The `CUstream`, or `cudaStream_t`.
    #[must_use]
    pub fn raw(&self) -> *mut c_void {
        self.task.stream.raw()
    }

    /// Queues an element kernel, and waits only for its compile.
    pub fn parallel_for<I>(&self, space: impl IndexSpace<I>, call: KernelCall<I>) -> Result<()> {
        self.task
            .launch(&self.planner.elements(&space.__indices(), call.bound)?)
    }

    /// Queues a thread kernel, and waits only for its compile.
    pub fn launch(&self, hierarchy: Hierarchy, call: KernelCall<Thread>) -> Result<()> {
        self.task
            .launch(&self.planner.threads(hierarchy, call.bound)?)
    }
}

impl fmt::Debug for Stream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({:p})", self.raw())
    }
}
