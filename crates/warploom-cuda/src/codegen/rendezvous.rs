//! Finds the active lanes without making a lane wait anywhere but at a collective.
//!
//! The ballots of [`super::masks`] stop a lane where control flow parts or meets. If that lane holds
//! a lock for which another in the mask still spins, neither ever moves. A kernel in which this could
//! happen keeps no mask. Its lanes run freely, and compare *positions* when one needs the others.
//!
//! A position is a [stop](super::landmarks) and the round of each loop round it. By the IR's rules,
//! the active lanes of a collective are those that come to the same position.
//!
//! A *meeting* takes every lane of the warp that has not exited. Each comes to one in finite time:
//!
//! - At a collective, a lane comes to meetings until no other can still get to its position. It only
//!   ever waits for lanes at earlier positions, so the earliest always go on.
//! - In a loop that may wait for another thread, it comes to one meeting a round, and always goes on.
//! - At a block barrier, it comes to meetings until the whole warp is at a barrier. Meanwhile it
//!   holds up nobody, as the others must get there too.
//!
//! `prelude/rendezvous.cuh` has the meetings. This file decides which kernels need them.

use std::ptr;

use warploom_ir::analysis::contains;
use warploom_ir::{Block, Kernel, Op, Stmt};

use super::landmarks::Landmarks;
use super::masks::{Demand, Masks, Rejoin, demands, is_collective};
use super::writer::Writer;

/// Whether `masks` could make a lane wait for one that spins, where the IR does not.
pub(super) fn is_needed(kernel: &Kernel, masks: &Masks, landmarks: &Landmarks<'_>) -> bool {
    let mut spins = landmarks
        .iter()
        .filter(|(_, op)| landmarks.waits(op))
        .peekable();
    spins.peek().is_some()
        && (spins.any(|spin| misses_a_collective(landmarks, spin))
            || ballot_stalls(masks, landmarks, &kernel.body, Demand::Dead, false))
}

/// Whether a lane in a loop is sure to miss some later collective. A mask keeps a lane that is on
/// its way to a return, so the collective would wait for it in vain.
fn misses_a_collective(landmarks: &Landmarks<'_>, (position, spin): (usize, &Op)) -> bool {
    let ahead = landmarks.ahead(spin);
    let holds = |outer: &Op, inner: &Op| outer.contains(&|op| ptr::eq(op, inner));
    landmarks.iter().any(|(number, op)| {
        let is_later = holds(op, spin) || (number > position && !holds(spin, op));
        is_later && op.contains(&is_collective) && !ahead.contains(&number)
    })
}

/// Whether a ballot that `masks` would put in `block` could wait for a lane that spins. Some lanes
/// are `lagging` if they may still do so at the block's start.
fn ballot_stalls(
    masks: &Masks,
    landmarks: &Landmarks<'_>,
    block: &Block,
    at_end: Demand,
    mut lagging: bool,
) -> bool {
    demands(block, at_end).any(|(Stmt { op, .. }, after)| {
        if is_collective(op) || matches!(op, Op::Barrier(_)) {
            lagging = false;
            return false;
        }
        let plan = masks.plan(op, after);
        let spins_inside = op
            .blocks()
            .any(|inner| contains(inner, |op| landmarks.waits(op)));
        // Each round of a loop but the first comes after all of its body.
        let at_start = lagging || (spins_inside && matches!(op, Op::Loop(_)));
        lagging |= spins_inside || landmarks.waits(op);
        let stalls_inside = |inner| ballot_stalls(masks, landmarks, inner, plan.inside, at_start);
        (plan.splits && at_start)
            || (plan.rejoin == Rejoin::Ballot && lagging)
            || op.blocks().any(stalls_inside)
    })
}

/// Declares `warp`, which holds the meetings. `active` has all the lanes at this point.
pub(super) fn declare(out: &mut Writer, landmarks: &Landmarks<'_>) {
    let (rows, depth) = (landmarks.iter().count(), landmarks.depth());
    let words = rows / 32 + 1;
    out.open(format!("static const u32 ahead[][{words}] = {{"));
    for (_, landmark) in landmarks.iter() {
        let mut bits = vec![0u32; words];
        for number in landmarks.ahead(landmark) {
            bits[number / 32] |= 1 << (number % 32);
        }
        let bits: Vec<_> = bits.iter().map(|word| format!("{word:#x}")).collect();
        out.line(format!("{{{}}},", bits.join(", ")));
    }
    out.close("};");
    out.line(format!(
        "const Rendezvous<{depth}, {words}> warp{{active, ahead}};"
    ));
}
