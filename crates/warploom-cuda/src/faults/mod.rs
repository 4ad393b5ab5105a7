//! How faults travel along guards. `prelude/faults.cuh` is the device's side.
//!
//! Work that is put on a stream has a *serial* number, and if it can be spoilt, a [`Ledger`] in
//! pinned memory. That has a *mark* for each step, which stays zero if the step is sound, and room
//! for each step's fault. The host reads it once the work has ended, with no driver call.
//!
//! - **Guards.** If a guard's source has ended, the host knows its [`Verdict`]. Otherwise the new
//!   work is told where the source's mark is, and keeps that ledger until it has ended itself. So
//!   only work in flight has ledgers, and none is reused while it may yet be read.
//! - **The alarm.** One word of device memory holds the highest serial number of any spoilt work.
//!   If that is below those of all a launch's guards, none is spoilt: on entry a thread makes this
//!   one test, and never reaches across the bus. The alarm only rises, so it needs no reset.
//! - **Skipping.** Otherwise each thread reads its guards' marks. Those were final before the launch
//!   began, so the threads agree, whatever each has seen of the alarm.
//! - **Failing.** A thread that fails a check swaps the serial number into the *claim*, a word of
//!   device memory that no other launch uses meanwhile, and exits. The first to do so writes the
//!   fault. Loops that might wait for it watch the claim.
//!
//! A foreign kernel knows none of this, so a [helper](Helpers) beside it passes its guards on.

mod helpers;
mod ledger;
mod verdict;

use bytemuck::{Pod, Zeroable};

pub(crate) use helpers::Helpers;
pub(crate) use ledger::{Head, Layout, Ledger, Room};
pub(crate) use verdict::{Mark, Verdict, Verdicts};

use crate::driver::WORD;

/// The twin of the prelude's `Run`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Run {
    pub serial: u64,
    /// No guard is spoilt while the alarm is below this.
    pub oldest_guard: u64,
    pub ledger: u64,
    pub log_counts: u64,
    pub log_lines: u64,
}

/// The first argument of each of our kernels, and the twin of the prelude's `Launch`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    pub alarm: u64,
    pub claim: u64,
    /// The address of the [`Run`] of a graph or an [opening](crate::waves), or 0 to use `own_run`.
    pub graph_run: u64,
    pub own_run: Run,
    /// The address of a list of how far each guard's mark is from the run's ledger.
    pub guards: u64,
    pub guard_count: u64,
    pub step: u64,
    pub record: u64,
}

impl Header {
    pub const WORDS: usize = size_of::<Self>() / WORD;

    pub fn words(&self) -> &[u64] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }
}
