//! Chooses which of one block's threads run next.

use std::iter::once;

use warploom_ir::passes::Reason;
use warploom_ir::{Reach, WARP};

use super::warp::{self, Warp};
use super::{Progress, Rules};
use crate::device::LIMITS;
use crate::engine::{Mask, Outcome, Report, Step, Stepper, Waiter, lanes};
use crate::frame::Line;

/// Enough that parking costs little, and few enough that a block which counts as it spins does not
/// keep the worker for long.
const SWEEPS_PER_TURN: usize = 8;

const MAX_WARPS: usize = LIMITS.block_size as usize / WARP;

/// Some lanes of each warp.
type Masks = [Mask; MAX_WARPS];

/// A block that has started.
pub(crate) struct Block {
    pub rank: u64,
    pub frame: Vec<Line>,
    /// Present while it is parked at a barrier that reaches beyond it.
    pub waiter: Option<Waiter>,
    /// Whether the sweep which that barrier broke off began with all its threads, and lost none.
    may_be_quiet: bool,
    sweeps: u32,
    /// How far through its threads the first sweep's leader is, in units of 2^-32.
    pub first_lead: u32,
}

/// A block in a worker's hands.
pub(crate) struct Turn<'a, 's> {
    pub rules: &'a Rules,
    pub block: &'a mut Block,
    pub stepper: &'a mut Stepper<'s>,
}

impl Block {
    /// A block that has no need of turns.
    pub fn new(rank: u64, frame: Vec<Line>) -> Self {
        Self {
            rank,
            frame,
            waiter: None,
            may_be_quiet: false,
            sweeps: 0,
            first_lead: 0,
        }
    }

    /// A block with each thread at the start of the kernel.
    pub fn start(rules: &Rules, rank: u64, frame: Vec<Line>) -> Self {
        let mut block = Self::new(rank, frame);
        block.rewind(rules);
        block
    }

    /// Puts each thread at the start of the kernel. The block is not parked.
    pub fn rewind(&mut self, rules: &Rules) {
        self.sweeps = 0;
        for warp in 0..rules.warps() {
            self.segments_mut(rules, warp).fill(0);
        }
    }

    /// The thread with which the next sweep starts. In a fixed order the same few threads could win a
    /// lock every time, while those that they wait for starve.
    fn next_leader(&mut self, rules: &Rules) -> usize {
        const GOLDEN_RATIO: u32 = 0x9E37_79B9;
        let fraction = (self.sweeps.wrapping_mul(GOLDEN_RATIO)).wrapping_add(self.first_lead);
        let leader = ((u64::from(fraction) * u64::from(rules.block_size)) >> u32::BITS) as usize;
        // A gate would not wait for lanes that have yet to start, so a warp starts whole.
        let lanes_together = if self.sweeps == 0 { WARP } else { 1 };
        self.sweeps = self.sweeps.wrapping_add(1);
        leader - leader % lanes_together
    }

    /// Its first thread that has yielded, and the position of that one's loop.
    pub fn first_spinner(&self, rules: &Rules) -> Option<(usize, usize)> {
        (0..rules.warps()).find_map(|warp| {
            let mut stops = Warp::new(rules, &self.frame, warp).stops();
            stops.find_map(|(stop, group)| match stop.reason {
                Reason::Yield(position) => Some((first_thread(warp, group), position)),
                _ => None,
            })
        })
    }

    /// The report for a block that can never go on, from its first thread that spins.
    pub fn deadlock(&self, rules: &Rules) -> Box<Report> {
        let (thread, position) = (self.first_spinner(rules))
            .expect("the hindmost thread of a block can always be resumed");
        Box::new(Report::new(
            Report::DEADLOCK,
            self.rank,
            thread,
            [position as u64],
        ))
    }

    fn segments_mut(&mut self, rules: &Rules, warp: usize) -> &mut [u32; WARP] {
        &mut Line::rows_mut(&mut self.frame, rules.notes_of(warp).segment)[0]
    }
}

impl Turn<'_, '_> {
    /// If this leaves the block parked, the progress is that of the sweeps which it has finished.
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
        let warps = self.rules.warps();
        let [mut ready, mut ran, mut live] = [[0; MAX_WARPS]; 3];
        if self.block.waiter.take().is_some() {
            self.find(&mut live, Warp::live);
            if self.block.may_be_quiet {
                ready = live;
            }
            self.pass_barrier(&live, &mut ran)?;
        } else {
            self.find(&mut ready, Warp::ready);
            let leader = self.block.next_leader(self.rules);
            for (warp, part) in round_from(leader, warps) {
                ran[warp] |= self.resume(warp, ready[warp] & part)?;
            }
        }
        while let Some(waiter) = self.first_if_all_meet(&mut live)? {
            if self.rules.barriers[waiter.barrier] > Reach::Block {
                self.block.may_be_quiet = ran == ready && ready == live;
                self.block.waiter = Some(waiter);
                return Ok(Progress::Quiet);
            }
            self.pass_barrier(&live, &mut ran)?;
        }

        if live[..warps].iter().all(|&lanes| lanes == 0) {
            return Ok(Progress::Ended);
        }
        let is_quiet = (0..warps).all(|warp| ran[warp] == ready[warp] & self.warp(warp).idle());
        Ok(if is_quiet {
            Progress::Quiet
        } else {
            Progress::Stirred
        })
    }

    /// All the `live` lanes are at the barrier.
    fn pass_barrier(&mut self, live: &Masks, ran: &mut Masks) -> Outcome {
        for warp in (0..self.rules.warps()).filter(|&warp| live[warp] != 0) {
            self.step(warp, live[warp])?;
            ran[warp] |= live[warp] | self.open_gates(warp)?;
        }
        Ok(())
    }

    fn find<'w>(&'w self, masks: &mut Masks, lanes_of: impl Fn(Warp<'w>) -> Mask) {
        for (warp, mask) in masks.iter_mut().enumerate().take(self.rules.warps()) {
            *mask = lanes_of(self.warp(warp));
        }
    }

    /// Runs the `chosen` lanes, and then those whose gates open. Returns all that have run.
    fn resume(&mut self, warp: usize, chosen: Mask) -> Outcome<Mask> {
        let mut left = chosen;
        while let Some(first) = lanes(left).next() {
            let group = left & self.warp(warp).companions(first);
            self.step(warp, group)?;
            left &= !group;
        }
        Ok(chosen | self.open_gates(warp)?)
    }

    /// Returns the lanes that have gone through.
    fn open_gates(&mut self, warp: usize) -> Outcome<Mask> {
        let mut ran = 0;
        while self.rules.has_gates
            && let Some(group) = self.warp(warp).open_gate()
        {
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
        warp::end(segments, group);
        let step = Step {
            warp: warp as u64,
            segment: segment.into(),
            lanes: group.into(),
        };
        (self.stepper)(self.block.rank, step, &mut self.block.frame)
    }

    /// The first thread, if all are at a barrier. It is a fault if threads are at different
    /// barriers, whatever the others are doing. All have started, so this also finds the `live`.
    fn first_if_all_meet(&self, live: &mut Masks) -> Outcome<Option<Waiter>> {
        let (block, mut first, mut all_have_come) = (self.block.rank, None, true);
        for (warp, live) in live.iter_mut().enumerate().take(self.rules.warps()) {
            *live = 0;
            for (stop, group) in self.warp(warp).stops() {
                *live |= group;
                let Reason::Barrier(barrier) = stop.reason else {
                    all_have_come = false;
                    continue;
                };
                let thread = first_thread(warp, group);
                let own = Waiter {
                    block,
                    thread,
                    barrier,
                };
                let other = first.get_or_insert(own).barrier;
                if barrier != other {
                    let barriers = [barrier as u64, other as u64];
                    let report = Report::new(Report::SPLIT_BARRIER, block, thread, barriers);
                    return Err(Box::new(report));
                }
            }
        }
        Ok(first.filter(|_| all_have_come))
    }

    fn warp(&self, warp: usize) -> Warp<'_> {
        Warp::new(self.rules, &self.block.frame, warp)
    }
}

fn first_thread(warp: usize, lanes: Mask) -> usize {
    warp * WARP + lanes.trailing_zeros() as usize
}

/// Each thread of a block once, a warp's lanes at a time, from `leader` round to the one before.
fn round_from(leader: usize, warps: usize) -> impl Iterator<Item = (usize, Mask)> {
    let (first, from_leader) = (leader / WARP, Mask::MAX << (leader % WARP));
    let others = (1..warps).map(move |step| ((first + step) % warps, Mask::MAX));
    once((first, from_leader))
        .chain(others)
        .chain(once((first, !from_leader)))
}
