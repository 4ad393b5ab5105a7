//! What the JIT and the interpreter have in common: the call that runs a batch of blocks.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use warploom_hal::{Cause, Fault, KernelId};
use warploom_ir::{Arena, MAX_MESSAGE_VALUES, PrintSite, WARP};

use crate::frame::{Extent, Line};

/// A kernel that is ready to run.
pub(crate) trait Executable: Send + Sync {
    /// The size of a block's frame, less its shared arrays.
    fn frame_bytes(&self) -> usize;

    /// Runs `blocks` in order, as far as the first that fails.
    ///
    /// # Safety
    ///
    /// `arguments` are this kernel's, and its buffers are live. `frame` has
    /// [`Arguments::frame_bytes`].
    unsafe fn run(
        &self,
        arguments: &Arguments,
        blocks: Range<u64>,
        frame: &mut [Line],
    ) -> Result<(), Halt>;
}

/// What a launch gives a kernel.
pub(crate) struct Arguments {
    pub block_count: u64,
    pub params: Vec<u64>,
    pub buffers: Vec<Span>,
    /// Where each shared array is in a block's frame.
    pub shared: Vec<Extent>,
    /// The size of a block's frame.
    pub frame_bytes: usize,
    /// Set once a block has failed. A loop that may be waiting for that block gives up.
    pub failed: AtomicBool,
}

/// A buffer's elements.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Span {
    pub start: *mut u8,
    pub len: usize,
}

// SAFETY: a span is only an address; the engines answer for each access through it.
unsafe impl Send for Span {}
// SAFETY: as for `Send`.
unsafe impl Sync for Span {}

/// Why a batch ended early.
pub(crate) enum Halt {
    Failed(Box<Report>),
    /// Another block had failed.
    Released,
}

/// What one thread has to say at a fault or a print. Generated code writes it as an array of words.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Report {
    pub site: u64,
    pub block: u64,
    pub thread: u64,
    pub values: [u64; MAX_MESSAGE_VALUES],
}

impl Report {
    /// The `site` that stands for [`Cause::SplitBarrier`].
    pub const SPLIT_BARRIER: u64 = u64::MAX;

    pub fn new(
        site: u64,
        block: u64,
        thread: usize,
        values: impl IntoIterator<Item = u64>,
    ) -> Self {
        let mut values = values.into_iter().fuse();
        Self {
            site,
            block,
            thread: thread as u64,
            values: std::array::from_fn(|_| values.next().unwrap_or(0)),
        }
    }

    pub fn to_fault(self, kernel: KernelId) -> Fault {
        Fault {
            kernel,
            cause: u32::try_from(self.site).map_or(Cause::SplitBarrier, Cause::Check),
            block: self.block,
            thread: self.thread as u32,
            values: self.values,
        }
    }

    pub fn print(&self, sites: &Arena<PrintSite>) {
        let site = &sites.items()[self.site as usize];
        warploom_hal::print(site, self.block, self.thread as u32, &self.values);
    }
}

/// A bit for each lane that a warp starts with.
pub(crate) fn initial_lanes(block_size: u32, warp: usize) -> u32 {
    let lanes = (block_size as usize - warp * WARP).min(WARP);
    u32::MAX >> (WARP - lanes)
}
