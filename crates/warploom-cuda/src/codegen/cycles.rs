//! Runs a resident kernel's code in cycles, each of which is a [turn](super::turns).
//!
//! `prelude/cycles.cuh` has a thread's life, and `prelude/stay.cuh` what passes between it and the host.
//! A block that fails or is aborted is *stopping*: its threads exit at their next barrier, poll or end
//! of a cycle, and the last of them shows the host the fault.
//!
//! # How a launch ends
//!
//! One block may wait for another, so they all leave together, as `prelude/lulls.cuh` arranges. Between
//! cycles a block may *doze*, which counts it in the *census*. The first to do so starts a *lull*, and
//! the others join it when they see it. The launch ends if every block dozes or has gone. Otherwise the
//! first to lose patience calls the lull off, by a compare-exchange that fails if the census has become
//! full, and each then makes at least one cycle.
//!
//! A block starts a lull if it is the last to report an idle spell, or once the launch is *due* to end:
//! when the host asks, or its lease runs out. A lull is fruitless for one of three reasons.
//!
//! | Reason | Remedy |
//! |---|---|
//! | A block waits for a little from one that dozes | The next lull follows after one cycle's work. A pipeline drains a stage at a time, so such a *series* goes on while it brings more dozers. |
//! | It waits for much, or for someone else | After a series the blocks run freely, for as long as the launch is overdue. One that missed it starts another when its cycle ends. |
//! | Its cycles are long | Each series is more patient than the last, and much more if the host has asked. |
//!
//! Nobody knows which block is waited for, so all wake. Three or more that wait for each other in a ring,
//! in every cycle, may thus stay out of step until they run out of work.
//!
//! A block *looks* at the census and the host's request only every 32 µs, and only one block reads
//! across the bus in that time. Any other cycle costs two barriers and a reading of the clock.

use warploom_ir::{Buffer, Cycles, Handle, Memory};

use super::names::Names;
use super::writer::Writer;
use super::{Outline, statement, turns};
use crate::driver::WORD;

/// The size of the prelude's `Commons`, which starts with the counts of a log.
pub(crate) const COMMONS_BYTES: usize = 8 * WORD;

/// Declares `thread` and `teammate`.
pub(super) fn admit(out: &mut Writer, names: Names<'_>, words: Handle<Buffer>) {
    let (words, stride) = (names.array(Memory::Buffer(words)), Cycles::STRIDE);
    let [began, end] = [Cycles::ELAPSED, Cycles::END]
        .map(|word| format!("{words}[blockIdx.x * {stride} + {word}]"));
    out.line(format!(
        "ResidentThread thread(launch, stay, {began}, {end});"
    ));
    out.line("Teammate teammate;");
}

/// Prints the kernel's code in a loop.
pub(super) fn repeat(out: &mut Writer, outline: &Outline<'_>) {
    out.open("do {");
    statement::body(out, outline);
    turns::sit_out(out, outline);
    out.close("} while (thread.begin_cycle());");
}
