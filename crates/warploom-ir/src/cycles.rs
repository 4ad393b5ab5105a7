//! What a resident kernel and its back end tell each other.

use crate::{Buffer, Handle};

/// Marks a kernel whose blocks each run it again and again, for as long as they are *resident*.
///
/// One such run of one block is a *cycle*. It is like a launch of that block alone: its threads start
/// together and may return at any point, and its shared memory starts unspecified. The next begins when
/// they have all returned, and sees all that they wrote. Blocks keep no step with each other, and a
/// thread may wait for another block, another kernel or the host, for any length of time.
///
/// The kernel has no waves, and no barrier beyond the block.
#[derive(Clone, Copy, Debug)]
pub struct Cycles {
    /// A buffer of `U64`s, in which each block has [`STRIDE`](Self::STRIDE) words to itself.
    pub words: Handle<Buffer>,
}

impl Cycles {
    /// The distance from one block's words to the next one's.
    pub const STRIDE: usize = 16;
    /// The word that the back end sets, before each cycle, to the nanoseconds since the launch began.
    pub const ELAPSED: usize = 0;
    /// The word that one thread sets, in each cycle, to its [`CycleEnd`].
    pub const END: usize = 1;
}

/// How a cycle leaves its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum CycleEnd {
    /// It found nothing to do.
    Idle,
    /// It did something, and there may be more.
    Worked,
    /// The next cycle must follow, even if the launch has been asked to end.
    Unfinished,
}
