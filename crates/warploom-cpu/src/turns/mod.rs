//! Runs a kernel in which threads may wait for each other, by letting them take turns.
//!
//! Such a kernel has a [`Schedule`](warploom_ir::passes::Schedule), and an engine runs it one [`Step`](crate::engine::Step) at a
//! time. Which step comes next is decided here, in the same way for both engines:
//!
//! - A *sweep* ([`block`]) resumes each of a block's threads that has yielded, once, and opens each
//!   gate and barrier as it becomes ready. It is *quiet* if every thread that ran was idle: the
//!   block is as it was, and the next sweep will be the same unless another block changes memory.
//! - A *turn* is a few sweeps by one worker. A block that has not ended by then is parked with its
//!   frame ([`residents`]), and any worker may give it the next.
//! - A block whose turn was quiet *sleeps* until a turn that was not quiet ends. If one ended
//!   during its own, it may have missed the change, and stays awake.
//! - When parked blocks get nowhere, more are started, since they may be the ones awaited.
//!
//! So if all the blocks that have started sleep, none is running and no more can start, then each
//! has been seen to repeat itself since memory last changed. That is a deadlock. No clock is
//! involved, and a block that is merely slow counts as running.
//!
//! In a cooperative launch it is [`phases`](crate::phases) that gives the turns. There a sweep
//! breaks off at a barrier that reaches beyond the block, and a later turn finishes it. In a
//! resident launch it is [`cycles`](crate::cycles), where a wait is never a deadlock.

mod block;
mod residents;
mod warp;

use warploom_ir::passes::{Notes, Reason, Resumable, Stop};
use warploom_ir::{Reach, WARP};

use crate::frame::{Extent, PrivateLayout};
pub(crate) use block::{Block, Turn};
pub(crate) use residents::Residents;

/// The most blocks that an H100 holds at once: 32 on each of its 132 multiprocessors.
const MAX_RESIDENT_BLOCKS: usize = 132 * 32;

/// The most warps that an H100 holds at once.
const MAX_RESIDENT_WARPS: usize = 132 * 64;

/// The most memory for one launch's frames.
const MAX_RESIDENT_BYTES: usize = 1 << 30;

/// What the turns of one kernel's blocks go by.
pub(crate) struct Rules {
    stops: Vec<Stop>,
    has_gates: bool,
    barriers: Vec<Reach>,
    block_size: u32,
    /// The first warp's notes in a frame, and the distance to the next's.
    notes: Notes<Extent>,
    stride: usize,
}

impl Rules {
    /// None if no thread can wait.
    pub fn new(resumable: &Resumable) -> Option<Self> {
        let schedule = resumable.schedule.clone()?;
        let private = PrivateLayout::new(resumable);
        Some(Self {
            block_size: resumable.kernel.block_size,
            // A note that no thread writes has no room.
            notes: (schedule.notes)
                .map(|note| private.arrays.get(&note).copied().unwrap_or_default()),
            stride: private.stride,
            has_gates: (schedule.stops.iter()).any(|stop| stop.reason == Reason::Gate),
            stops: schedule.stops,
            barriers: resumable.barriers.clone(),
        })
    }

    fn warps(&self) -> usize {
        (self.block_size as usize).div_ceil(WARP)
    }

    fn notes_of(&self, warp: usize) -> Notes<Extent> {
        self.notes.map(|Extent { offset, bytes }| Extent {
            offset: offset + warp * self.stride,
            bytes,
        })
    }
}

/// How many blocks of this size may have started and not ended.
pub(crate) fn most_residents(warps: usize, frame_bytes: usize) -> usize {
    let by_bytes = MAX_RESIDENT_BYTES / frame_bytes.max(1);
    (MAX_RESIDENT_WARPS / warps)
        .min(by_bytes)
        .clamp(1, MAX_RESIDENT_BLOCKS)
}

/// How a turn or a sweep went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    Quiet,
    Stirred,
    Ended,
}
