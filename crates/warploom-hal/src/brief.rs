//! Launches that cost less to run than to queue.

use crate::{Fault, Program, View};

/// A [`Launch`](crate::Launch) on the whole device, with no seat, less its views.
#[derive(Clone, Copy, Debug)]
pub struct Invocation<'a> {
    /// The compiled kernel.
    pub program: &'a Program,
    /// The number of blocks.
    pub blocks: u64,
    /// The bits of its params.
    pub params: &'a [u64],
}

/// A device's means to run a launch on the calling thread.
pub trait Brief {
    /// Whether it is sure to end in about the time that queueing it would take, whatever its data.
    fn is_brief(&self, invocation: Invocation<'_>) -> bool;

    /// Runs it, and gives its fault if it has one.
    ///
    /// # Safety
    ///
    /// It is brief. The rest is as for [`Device::launch`](crate::Device::launch), with all the work
    /// that it must follow known to have ended.
    unsafe fn run(&self, invocation: Invocation<'_>, views: &[View]) -> Option<Box<Fault>>;
}
