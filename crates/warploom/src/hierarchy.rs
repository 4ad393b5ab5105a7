//! The shape of a launch, as the user asks for it.

use std::fmt;

/// Independent blocks, whose threads are still to be given with [`con`](Self::con).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Blocks(usize);

/// The threads of a [`launch`](crate::Context::launch): `par(blocks).con(threads)`, or
/// `con(threads)` for one block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Hierarchy {
    pub(crate) blocks: usize,
    pub(crate) threads: usize,
}

/// A level of `blocks` independent blocks. They may run in any order, or one at a time, so none
/// may wait for another. Zero blocks run nothing.
pub fn par(blocks: usize) -> Blocks {
    Blocks(blocks)
}

/// One block of `threads` cooperating threads.
pub fn con(threads: usize) -> Hierarchy {
    par(1).con(threads)
}

impl Blocks {
    /// Gives each block `threads` threads, which share memory and may meet at a barrier.
    pub fn con(self, threads: usize) -> Hierarchy {
        let blocks = self.0;
        Hierarchy { blocks, threads }
    }
}

impl fmt::Display for Hierarchy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "par({}).con({})", self.blocks, self.threads)
    }
}

impl fmt::Debug for Hierarchy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
