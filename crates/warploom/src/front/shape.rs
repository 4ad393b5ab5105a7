//! What the plan and the front end agree on: how a kernel is entered, and what it needs from a launch.

use super::Space;
use super::family::Offspring;
use super::resident::{Habits, Visit};

/// How a kernel's body is entered. Each needs IR of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Entry {
    /// Once a thread, in blocks of this extent along x, y and z.
    Threads {
        block: [u32; 3],
        grid: Grid,
        levels: Levels,
    },
    /// Once an index. After the call's own values, the launch passes the rounds that each block makes,
    /// the extent of each axis, and then what its [`Origin`](super::Origin) lists.
    Elements {
        block_size: u32,
        space: Space,
        /// A bit for each data argument of which this place has only a window. Its view starts at the
        /// window, while the kernel indexes it as the whole, and an access outside is a fault.
        confined: u64,
        /// It has no more use than to widen the scope of atomics.
        spread: Spread,
    },
    /// Once for each message of an actor, which is a block. [`Resident`](super::resident::Resident) says
    /// what the launch passes.
    Actors {
        block: [u32; 3],
        levels: Levels,
        visit: Visit,
    },
}

/// How the blocks of a launch are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Grid {
    Row,
    /// After the call's own values, the launch passes the extent along x, y and z of the second level.
    Cuboid,
}

/// Whether the members of a level may meet at a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Par,
    Con,
}

/// A level of a hierarchy, by what its members are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Tier {
    Threads,
    Blocks,
    Places,
}

/// A hierarchy, less its widths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Levels {
    /// By [`Tier`]. There is always one of threads.
    pub kinds: [Option<Kind>; 3],
    /// By [`Tier`], whether it has scratch memory.
    pub scratch: [bool; 3],
    pub spread: Spread,
}

/// How many places a launch runs on. Each has a grid of its own, and a run of the launch's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Spread {
    One,
    /// With three levels each has the same number of blocks. With two, the second level's blocks are
    /// dealt among them, and its barrier reaches across them.
    Several,
}

/// Who shares some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sharers {
    Place,
    Launch,
}

/// A `U64` that the launch passes after the call's and the entry's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExtraValue {
    /// The blocks on earlier places.
    FirstBlock,
    /// The blocks on all places.
    AllBlocks,
    /// This place's number, from 0.
    Place,
    Places,
    /// The blocks on this place.
    OwnBlocks,
    /// The shared memory of each block. No value that this depends on comes after it.
    SharedBytes,
    /// The elements of the innermost level's scratch memory.
    SharedScratchLen,
    /// For the confined data argument with this position: where its window starts and ends, and its
    /// whole length, all in elements from its own start. It has no gaps.
    WindowStart(usize),
    WindowEnd(usize),
    WholeLen(usize),
}

/// A buffer that the launch passes after the call's own. All but the history start unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ExtraBuffer {
    pub element_size: usize,
    pub len: ExtraLen,
    pub sharers: Sharers,
}

/// The number of elements in an [`ExtraBuffer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExtraLen {
    /// What the hierarchy gives this level, which is not the innermost.
    Scratch(Tier),
    /// One for each block of its sharers.
    PerBlock,
    /// What the kernel's [`Offspring`] needs.
    Queue,
    /// It is the context's launch history.
    History,
}

/// How many partial results a launch leaves in the buffer of each reduction to one element. They are
/// those of one place, whose blocks count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Partials {
    PerBlock,
    /// For a kernel in which some threads may finish while others wait at a barrier, so that a
    /// block's threads cannot meet at the end.
    PerThread,
}

/// What a kernel has turned out to need from each launch.
#[derive(Clone, Debug)]
pub(crate) struct Wants {
    pub partials: Partials,
    pub values: Vec<ExtraValue>,
    pub buffers: Vec<ExtraBuffer>,
    /// Present if it launches kernels.
    pub offspring: Option<Offspring>,
    /// Those of an actor's handler.
    pub habits: Habits,
}
