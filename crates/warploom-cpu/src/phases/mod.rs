//! Runs a cooperative launch, whose blocks must all be under way at once, as a series of phases.
//!
//! Each block has a frame of its own. In a *phase* it runs until it ends or is *parked* at a
//! barrier that reaches beyond it or, if its threads may wait for each other, for one
//! [turn](crate::turns). So a phase always ends, and any one worker can run a whole launch.
//!
//! - The blocks are dealt into [`band`]s. In each phase a worker claims the bands that it ran last,
//!   whose data is in its cache, and after a moment any that nobody has claimed.
//! - Workers add what they find to a [`tally`]. The one that brings in the last band concludes the
//!   phase ([`grid`]): it ends the launch, opens a grid barrier, or leaves it to the [`meeting`].
//! - The meeting has one launch or several. It hears from all of them before it opens a barrier
//!   across places, gives spinning blocks another turn, or finds that they are deadlocked.
//! - A worker with nothing to claim polls for a short while and then leaves. Whoever begins a phase
//!   *summons* as many as are missing, with jobs on the launch's own pool. No worker ever blocks.

mod band;
mod grid;
mod meeting;
mod tally;

use std::sync::Arc;

use crate::launch::CpuLaunch;
pub(crate) use grid::Grid;
pub(crate) use meeting::CpuMeeting;

/// What a grid needs of the queue.
pub(crate) trait Host: Send + Sync {
    /// What the grid runs.
    fn launch(&self) -> &CpuLaunch;

    /// The size of the launch's pool.
    fn workers(&self) -> usize;

    /// Has a worker of that pool [attend](Grid::attend) the grid. Does not wait.
    fn summon(&self, grid: Arc<Grid>);
}

/// What a phase does with the blocks that are parked.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Barrier {
    /// They go on.
    Open,
    /// They stay, since other blocks have yet to come.
    Shut,
}
