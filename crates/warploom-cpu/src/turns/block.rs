//! Chooses which of one block's threads run next.

use std::array::from_fn;
use std::iter::once;

use warploom_ir::WARP;
use warploom_ir::passes::Reason;

use super::warp::{ENDED, Warp};
use super::{Progress, Rules};
use crate::device::LIMITS;
use crate::engine::{Mask, Outcome, Report, Step, Stepper, initial_lanes, lanes};
use crate::frame::Line;

/// Enough that parking costs little, and few enough that a block which counts as it spins does not
/// keep the worker for long.
const SWEEPS_PER_TURN: usize = 8;

const MAX_WARPS: usize = LIMITS.block_size as usize / WARP;

/// A block that has started.
pub(super) struct Block {
    pub rank: u64,
    pub frame: Vec<Line>,
    sweeps: u32,
}

/// A block in a worker's hands.
pub(super) struct Turn<'a, 's> {
    pub rules: &'a Rules,
    pub block: &'a mut Block,
    pub stepper: &'a mut Stepper<'s>,
}

impl Block {
    /// Puts each thread at the start of the kernel.
    pub fn start(rules: &Rules, rank: u64, frame: Vec<Line>) -> Self {
        let mut block = Self {
            rank,
            frame,
            sweeps: 0,
        };
        for warp in 0..rules.warps() {
            let present = initial_lanes(rules.block_size, warp);
            *block.segments_mut(rules, warp) =
                from_fn(|lane| if present >> lane & 1 == 1 { 0 } else { ENDED });
        }
        block
    }

    /// The thread with which the next sweep starts: the first, and then any. In a fixed order the
    /// same few threads could win a lock every time, while those that they wait for starve.
    fn next_leader(&mut self, rules: &Rules) -> usize {
        const GOLDEN_RATIO: u32 = 0x9E37_79B9;
        let fraction = self.sweeps.wrapping_mul(GOLDEN_RATIO);
        self.sweeps = self.sweeps.wrapping_add(1);
        ((u64::from(fraction) * u64::from(rules.block_size)) >> u32::BITS) as usize
    }

    /// The report for a block that can never go on, from its first thread that spins.
    pub fn deadlock(&self, rules: &Rules) -> Box<Report> {
        let spin = |(thread, reason)| match reason {
            Reason::Yield(position) => Some((thread, position as u64)),
            _ => None,
        };
        let (thread, position) = (self.stopped(rules).find_map(spin))
            .expect("the hindmost thread of a block can always be resumed");
        Box::new(Report::new(Report::DEADLOCK, self.rank, thread, [position]))
    }

    /// Each thread that is at a stop, and why.
    fn stopped<'a>(&'a self, rules: &'a Rules) -> impl Iterator<Item = (usize, Reason)> {
        (0..rules.warps()).flat_map(move |warp| {
            let view = Warp::new(rules, &self.frame, warp);
            (0..WARP).filter_map(move |lane| Some((warp * WARP + lane, view.stop(lane)?.reason)))
        })
    }

    fn segments_mut(&mut self, rules: &Rules, warp: usize) -> &mut [u32; WARP] {
        &mut Line::rows_mut(&mut self.frame, rules.notes_of(warp).segment)[0]
    }
}

impl Turn<'_, '_> {
    pub fn take(&mut self) -> Outcome<Progress> {
        for sweeps in 0..SWEEPS_PER_TURN {
            match self.sweep()? {
                Progress::Stirred => {}
                Progress::Quiet if sweeps > 0 => break,
                progress => return Ok(progress),
            }
        }
        Ok(Progress::Stirred)
    }

    fn sweep(&mut self) -> Outcome<Progress> {
        let warps = 0..self.rules.warps();
        let ready: [Mask; MAX_WARPS] = from_fn(|warp| match warps.contains(&warp) {
            true => self.warp(warp).lanes_where(Warp::is_ready),
            false => 0,
        });
        let mut ran = [0; MAX_WARPS];
        let leader = self.block.next_leader(self.rules);
        for (warp, part) in round_from(leader, warps.end) {
            ran[warp] |= self.resume(warp, ready[warp] & part)?;
        }
        while self.all_meet_at_a_barrier()? {
            for warp in warps.clone() {
                let live = self.warp(warp).lanes_where(Warp::is_live);
                ran[warp] |= self.resume(warp, live)?;
            }
        }

        if self.block.stopped(self.rules).next().is_none() {
            return Ok(Progress::Ended);
        }
        let idle = |warp: usize| ready[warp] & self.warp(warp).lanes_where(Warp::is_idle);
        let is_quiet = warps.into_iter().all(|warp| ran[warp] == idle(warp));
        Ok(if is_quiet {
            Progress::Quiet
        } else {
            Progress::Stirred
        })
    }

    /// Runs the `chosen` lanes, and then those whose gates open. Returns all that have run.
    fn resume(&mut self, warp: usize, chosen: Mask) -> Outcome<Mask> {
        let (mut ran, mut left) = (chosen, chosen);
        while let Some(first) = lanes(left).next() {
            let same_segment = |view: &Warp<'_>, lane| view.segment(lane) == view.segment(first);
            let group = left & self.warp(warp).lanes_where(same_segment);
            self.step(warp, group)?;
            left &= !group;
        }
        while let Some(group) = self.warp(warp).open_gate() {
            self.step(warp, group)?;
            ran |= group;
        }
        Ok(ran)
    }

    /// Runs lanes that are all at one stop, as far as their next.
    fn step(&mut self, warp: usize, group: Mask) -> Outcome {
        let segments = self.block.segments_mut(self.rules, warp);
        let segment = segments[group.trailing_zeros() as usize];
        // A thread that stops again notes otherwise.
        lanes(group).for_each(|lane| segments[lane] = ENDED);
        let step = Step {
            warp: warp as u64,
            segment: segment.into(),
            lanes: group.into(),
        };
        (self.stepper)(self.block.rank, step, &mut self.block.frame)
    }

    /// It is a fault if threads are at different barriers, whatever the others are doing.
    fn all_meet_at_a_barrier(&self) -> Outcome<bool> {
        let (mut first, mut all_have_come) = (None, true);
        for (thread, reason) in self.block.stopped(self.rules) {
            let Reason::Barrier(own) = reason else {
                all_have_come = false;
                continue;
            };
            let other = *first.get_or_insert(own);
            if own != other {
                let barriers = [own as u64, other as u64];
                let report = Report::new(Report::SPLIT_BARRIER, self.block.rank, thread, barriers);
                return Err(Box::new(report));
            }
        }
        Ok(all_have_come && first.is_some())
    }

    fn warp(&self, warp: usize) -> Warp<'_> {
        Warp::new(self.rules, &self.block.frame, warp)
    }
}

/// Each thread of a block once, a warp's lanes at a time, from `leader` round to the one before.
fn round_from(leader: usize, warps: usize) -> impl Iterator<Item = (usize, Mask)> {
    let (first, from_leader) = (leader / WARP, Mask::MAX << (leader % WARP));
    let others = (1..warps).map(move |step| ((first + step) % warps, Mask::MAX));
    once((first, from_leader))
        .chain(others)
        .chain(once((first, !from_leader)))
}
