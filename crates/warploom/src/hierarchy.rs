//! The shape of a launch, as the user asks for it.

use std::fmt;

/// The number of members at one level of a launch: `n`, `[y, x]` or `[z, y, x]`. As in an
/// [`Array`](crate::Array), the last axis is the fastest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Width {
    /// Along x, y and z.
    pub(crate) extent: [usize; 3],
    axes: usize,
}

impl Width {
    fn new(slowest_first: &[usize]) -> Self {
        let along = |axis| *slowest_first.iter().nth_back(axis).unwrap_or(&1);
        Self {
            extent: [0, 1, 2].map(along),
            axes: slowest_first.len(),
        }
    }

    /// The number of members, or `u64::MAX` if there are more.
    pub(crate) fn count(self) -> u64 {
        self.extent
            .iter()
            .fold(1, |count, &len| count.saturating_mul(len as u64))
    }
}

impl From<usize> for Width {
    fn from(count: usize) -> Self {
        Self::new(&[count])
    }
}

impl From<[usize; 2]> for Width {
    fn from(extent: [usize; 2]) -> Self {
        Self::new(&extent)
    }
}

impl From<[usize; 3]> for Width {
    fn from(extent: [usize; 3]) -> Self {
        Self::new(&extent)
    }
}

/// Independent blocks, whose threads are still to be given with [`con`](Self::con).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Blocks(Width);

/// The threads of a [`launch`](crate::Context::launch): `par(blocks).con(threads)`, or
/// `con(threads)` for one block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Hierarchy {
    pub(crate) blocks: Width,
    pub(crate) threads: Width,
}

/// A level of independent blocks. They may run in any order, or one at a time, so none may count
/// on waiting for another. Zero blocks run nothing.
pub fn par(blocks: impl Into<Width>) -> Blocks {
    Blocks(blocks.into())
}

/// One block of cooperating threads.
pub fn con(threads: impl Into<Width>) -> Hierarchy {
    par(1).con(threads)
}

impl Blocks {
    /// Gives each block its threads, which share memory and may meet at a barrier.
    pub fn con(self, threads: impl Into<Width>) -> Hierarchy {
        Hierarchy {
            blocks: self.0,
            threads: threads.into(),
        }
    }
}

impl fmt::Debug for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.extent[..self.axes] {
            [count] => count.fmt(f),
            axes => f.debug_list().entries(axes.iter().rev()).finish(),
        }
    }
}

impl fmt::Display for Hierarchy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "par({:?}).con({:?})", self.blocks, self.threads)
    }
}

impl fmt::Debug for Hierarchy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
