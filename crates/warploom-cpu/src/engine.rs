//! What the JIT and the interpreter have in common: the call that runs a batch of blocks.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use warploom_hal::{Cause, Fault, KernelId};
use warploom_ir::{MAX_FAULT_VALUES, WARP};

/// A kernel that is ready to run.
pub(crate) trait Executable: Send + Sync {
    /// The scratch memory that one block needs: its shared arrays and its suspended threads.
    fn frame_bytes(&self) -> usize;

    /// Runs `blocks` in order, as far as the first that fails.
    ///
    /// # Safety
    ///
    /// `arguments` are this kernel's, and its buffers are live. `frame` has `frame_bytes`.
    unsafe fn run(
        &self,
        arguments: &Arguments,
        blocks: Range<u64>,
        frame: &mut [Line],
    ) -> Result<(), Halt>;
}

/// A cache line. Memory made of them suits any element and any vector.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Line(pub [u8; 64]);

/// What a launch gives a kernel.
pub(crate) struct Arguments {
    pub block_count: u64,
    pub params: Vec<u64>,
    pub buffers: Vec<Span>,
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
    Failed(Failure),
    /// Another block had failed.
    Released,
}

/// A fault, less the kernel's id. Generated code writes it as an array of words.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Failure {
    pub site: u64,
    pub block: u64,
    pub thread: u64,
    pub values: [u64; MAX_FAULT_VALUES],
}

impl Failure {
    /// The `site` that stands for [`Cause::SplitBarrier`].
    pub const SPLIT_BARRIER: u64 = u64::MAX;

    pub fn into_fault(self, kernel: KernelId) -> Fault {
        Fault {
            kernel,
            cause: u32::try_from(self.site).map_or(Cause::SplitBarrier, Cause::Check),
            block: self.block,
            thread: self.thread as u32,
            values: self.values,
        }
    }
}

/// A bit for each lane that a warp starts with.
pub(crate) fn initial_lanes(block_size: u32, warp: usize) -> u32 {
    let lanes = (block_size as usize - warp * WARP).min(WARP);
    u32::MAX >> (WARP - lanes)
}
