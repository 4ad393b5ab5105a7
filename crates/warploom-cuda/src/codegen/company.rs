//! Decides whom a kernel's threads may wait for beyond their block.
//!
//! A grid barrier is in `prelude/grid.cuh`. The block waits, one of its threads that have not
//! returned counts it at the grid's [words](GRID_BYTES) and spins there, and the block waits again.
//! The last thread of a block to return counts it at all later barriers, and the last of the grid
//! zeroes the words. A thread that fails has returned, so a fault needs nothing more.
//!
//! [`crate::meeting`] describes what `prelude/meeting.cuh` adds for several places.

use warploom_ir::analysis::{contains, may_wait};
use warploom_ir::{Kernel, MemoryScope, Op, Reach};

use super::writer::Writer;
use crate::driver::WORD;

/// The size of the prelude's `Grid`.
pub(crate) const GRID_BYTES: usize = 6 * WORD;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Company {
    Block,
    /// It has a grid barrier, and takes the grid's words.
    Grid,
    /// It has a barrier across places, or may spin on what another place writes. It takes the
    /// grid's words and a meeting, and holds the roll-call itself.
    Places,
}

impl Company {
    pub fn of(kernel: &Kernel) -> Self {
        let is_system_wide = |op: &Op| {
            let atomicity = match *op {
                Op::Fence(atomicity) => Some(atomicity),
                _ => op.order(),
            };
            atomicity.is_some_and(|atomicity| atomicity.scope == MemoryScope::System)
        };
        let spins = |op: &Op| matches!(op, Op::Loop(body) if may_wait(kernel, body));
        match kernel.reach() {
            // It may spin on anything, but has no seat.
            _ if kernel.cycles.is_some() => Self::Block,
            Some(Reach::Places) => Self::Places,
            _ if contains(&kernel.body, is_system_wide) && contains(&kernel.body, spins) => {
                Self::Places
            }
            Some(Reach::Grid) => Self::Grid,
            Some(Reach::Block) | None => Self::Block,
        }
    }

    /// What the entry point takes after the header.
    pub(super) fn parameters(self) -> &'static [&'static str] {
        match self {
            Self::Block => &[],
            Self::Grid => &["Grid* grid"],
            Self::Places => &["Grid* grid", "const Meeting meeting"],
        }
    }

    /// Declares `thread`, which has the barriers, and whose destructor leaves them.
    pub(super) fn join(self, out: &mut Writer) {
        match self {
            Self::Block => {}
            Self::Grid => out.line("const GridThread thread(grid);"),
            Self::Places => {
                out.line("const MeetingThread thread(launch, grid, meeting);");
                out.line("if (thread.must_stop()) return;");
            }
        }
    }
}
