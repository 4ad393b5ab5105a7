//! What a checker counts of a kernel's habits.

use std::ops::AddAssign;

/// What the warps that ran one line of one kernel did there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineProfile {
    /// The kernel's name.
    pub kernel: String,
    /// The path, as `file!()` gives it.
    pub file: &'static str,
    /// Counted from 1.
    pub line: u32,
    /// The 32-byte sectors of data and scratch memory that they accessed, against the fewest that
    /// could hold as many bytes. Any more are uncoalesced.
    pub sectors: Cost,
    /// Their passes over the 32 banks of shared memory, against those for as many consecutive words.
    /// Any more are bank conflicts.
    pub bank_passes: Cost,
    /// The sides that they took of branches, against one for each branch. Any more are divergence.
    pub paths: Cost,
}

/// One measure of a [`LineProfile`]: a count, beside the least that it could have been.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cost {
    /// What it was.
    pub actual: u64,
    /// The least.
    pub ideal: u64,
}

impl Cost {
    /// How much more it was than it need have been.
    #[must_use]
    pub fn excess(self) -> u64 {
        self.actual.saturating_sub(self.ideal)
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        self.actual += more.actual;
        self.ideal += more.ideal;
    }
}
