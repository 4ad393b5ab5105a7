//! The record that says whether a buffer carries a fault. `prelude/faults.cuh` has its twin.
//!
//! It lies in device memory just before the buffer's elements, so a kernel finds it with no extra
//! argument, and one copy fetches both. Each launch has a serial number of its own, never 0.
//!
//! - **Skipping.** Every thread looks at the inputs. If one was marked by another launch, the first
//!   thread copies that record to the outputs and all threads return. A mark of the launch's own
//!   is ignored here, so the threads always agree.
//! - **Clearing.** Otherwise the first thread unmarks each overwritten output, by a
//!   compare-exchange that cannot undo a mark which another block has just made.
//! - **Failing.** A thread that fails a check swaps the serial number into the first output's
//!   record and exits. Only the first to do so fills in the records, and only later work reads
//!   what it fills in, so none is seen torn.

use bytemuck::{Pod, Zeroable};
use warploom_hal::{Cause, Fault, KernelId};
use warploom_ir::MAX_MESSAGE_VALUES;

const SPLIT_BARRIER: u64 = u64::MAX;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Status {
    /// The serial number of the launch that failed, or 0 if the buffer is sound.
    failed_launch: u64,
    kernel: u64,
    block: u64,
    thread: u64,
    /// The index of a fault site, or [`SPLIT_BARRIER`].
    cause: u64,
    values: [u64; MAX_MESSAGE_VALUES],
}

// SAFETY: the struct is `repr(C)` and all `u64`, so it has no padding and any bits are valid.
unsafe impl Zeroable for Status {}
// SAFETY: as above.
unsafe impl Pod for Status {}

const _: () = assert!(Status::BYTES == 296, "the prelude has this layout too");

impl Status {
    pub const BYTES: usize = size_of::<Self>();

    pub fn from_bytes(bytes: &[u8]) -> Self {
        bytemuck::pod_read_unaligned(bytes)
    }

    pub fn fault(self) -> Option<Fault> {
        (self.failed_launch != 0).then_some(Fault {
            kernel: KernelId(self.kernel as u32),
            cause: match self.cause {
                SPLIT_BARRIER => Cause::SplitBarrier,
                site => Cause::Check(site as u32),
            },
            block: self.block,
            thread: self.thread as u32,
            values: self.values,
        })
    }
}
