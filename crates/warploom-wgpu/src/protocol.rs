//! What a shader and the host tell each other.
//!
//! The host gives each dispatch a [`Header`], and after it the kernel's own arguments. A shader answers
//! in the [`control`] words, which start each submission as zeros.
//!
//! The first thread to fail sets [`HALT`](control::HALT), and no block starts after that, even in a
//! later dispatch of the submission. So a shader needs no list of guards: the host learns which step
//! failed, works out what that spoils, and submits the rest again.

use bytemuck::{Pod, Zeroable};
use warploom_hal::{Cause, Fault, KernelId};
use warploom_ir::MAX_MESSAGE_VALUES;

/// The blocks in each row of a dispatch. WebGPU promises 65,535 on each axis.
pub(crate) const ROW: u32 = 1 << 15;

/// The bindings that a shader may have besides the kernel's buffers, by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fixture {
    Args,
    Control,
    Prints,
    Frames,
    Tables,
}

impl Fixture {
    /// The number of the first binding for the kernel's buffers.
    pub const COUNT: u32 = 5;
}

/// The start of a dispatch's uniform buffer. Then comes a length and a start for each buffer, as `u32`s,
/// and then eight bytes for each param.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    /// Always 0, which the driver's optimiser cannot know.
    pub zero: u32,
    /// The dispatch's number in its submission, from 1.
    pub serial: u32,
    pub first_block: u64,
    pub block_count: u64,
    /// For a resident kernel, the nanoseconds since its launch.
    pub elapsed: u64,
    /// 1 if the blocks go on from their frames, and 0 if they start.
    pub resumes: u32,
    /// How many grid barriers a block may pass.
    pub passes: u32,
    /// 1 if it meets other launches. If not, a barrier across places is a grid barrier.
    pub meets: u32,
    /// How many barriers across places a block may pass.
    pub meetings: u32,
    /// How many cycles a resident block may begin, besides those that it must.
    pub cycles: u32,
    /// 1 if the threads that are waiting in loops must report a deadlock.
    pub gives_up: u32,
}

impl Header {
    pub const FIELDS: &str = "zero: u32, serial: u32, first_block: u64, block_count: u64, \
                              elapsed: u64, resumes: u32, passes: u32, meets: u32, meetings: u32, \
                              cycles: u32, gives_up: u32";
}

/// Positions among the `u32`s in which shaders report. The first five hold the serial of the last
/// dispatch in which the thing happened.
pub(crate) mod control {
    /// A thread failed.
    pub const HALT: usize = 0;
    /// A block stopped at a grid barrier.
    pub const AT_BARRIER: usize = 1;
    /// A block stopped at a barrier across places.
    pub const AT_MEETING: usize = 2;
    /// A block stopped with threads that wait in a loop.
    pub const WAITING: usize = 3;
    /// A thread did more than repeat itself, or a resident block had work.
    pub const STIRRED: usize = 4;
    /// The words of prints that have been reserved, which may be more than there is room for.
    pub const PRINTED: usize = 5;
    /// The prints for which there was no room.
    pub const DROPPED: usize = 6;
    /// A [`FaultRecord`](super::FaultRecord), or for a resident kernel one for each block.
    pub const FAULTS: usize = 8;
}

/// A thread's failure.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct FaultRecord {
    /// Not 0 once a thread has claimed the record.
    pub is_claimed: u32,
    cause: u32,
    thread: u32,
    _padding: u32,
    block: u64,
    values: [u64; MAX_MESSAGE_VALUES],
}

impl FaultRecord {
    pub const WORDS: usize = size_of::<Self>() / 4;
    pub const CAUSE: usize = std::mem::offset_of!(Self, cause) / 4;
    pub const THREAD: usize = std::mem::offset_of!(Self, thread) / 4;
    /// The values follow the block.
    pub const BLOCK: usize = std::mem::offset_of!(Self, block) / 4;

    pub const SPLIT_BARRIER: u32 = 1;
    pub const DEADLOCK: u32 = 2;
    /// The cause for the check at site 0.
    pub const FIRST_CHECK: u32 = 3;

    pub fn fault(&self, kernel: KernelId) -> Fault {
        Fault {
            kernel,
            cause: match self.cause {
                Self::SPLIT_BARRIER => Cause::SplitBarrier,
                Self::DEADLOCK => Cause::Deadlock,
                check => Cause::Check(check.wrapping_sub(Self::FIRST_CHECK)),
            },
            block: self.block,
            thread: self.thread,
            values: self.values,
            text: None,
        }
    }
}

/// A print is its site and its thread, as `u32`s, and then its block and its values, as `u64`s.
pub(crate) mod prints {
    /// The `u32`s that one submission may print.
    pub const ROOM: usize = 1 << 20;
    pub const HEAD_WORDS: usize = 4;
    /// In place of a site, after the last print that fits.
    pub const END: u32 = u32::MAX;
}
