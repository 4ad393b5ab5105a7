//! Reads what a warp's lanes noted as they stopped.

use warploom_ir::WARP;
use warploom_ir::passes::{Reason, Schedule, Stop};

use crate::engine::{Mask, lanes};

/// The segment of a thread that has ended, or that a partial warp lacks.
pub(super) const ENDED: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub(super) struct Notes<'a> {
    pub schedule: &'a Schedule,
    /// Each note, for each lane.
    pub rows: &'a [[u64; WARP]],
}

impl<'a> Notes<'a> {
    pub fn lanes_where(&self, test: impl Fn(&Self, usize) -> bool) -> Mask {
        (0..WARP).fold(0, |mask, lane| mask | Mask::from(test(self, lane)) << lane)
    }

    pub fn segment(&self, lane: usize) -> u64 {
        self.rows[Schedule::SEGMENT][lane]
    }

    /// None if the lane has yet to start, or has ended.
    pub fn stop(&self, lane: usize) -> Option<&'a Stop> {
        let position = self.segment(lane).checked_sub(1)?;
        self.schedule.stops.get(position as usize)
    }

    pub fn is_live(&self, lane: usize) -> bool {
        self.segment(lane) != ENDED
    }

    /// Whether the lane needs no other in order to go on.
    pub fn is_ready(&self, lane: usize) -> bool {
        self.segment(lane) == 0 || self.has_yielded(lane)
    }

    pub fn is_idle(&self, lane: usize) -> bool {
        self.has_yielded(lane) && self.rows[Schedule::IDLE][lane] != 0
    }

    fn has_yielded(&self, lane: usize) -> bool {
        (self.stop(lane)).is_some_and(|stop| matches!(stop.reason, Reason::Yield(_)))
    }

    /// Lanes that are together at a gate, and that no other lane can join.
    pub fn open_gate(&self) -> Option<Mask> {
        let mut left = Mask::MAX;
        while let Some(lane) = lanes(left).next() {
            left &= !(1 << lane);
            let Some(gate) = self.stop(lane).filter(|stop| stop.reason == Reason::Gate) else {
                continue;
            };
            let rounds = &self.rows[Schedule::ROUNDS..][..gate.depth()];
            let group = self.lanes_where(|notes, other| {
                notes.segment(other) == notes.segment(lane)
                    && rounds.iter().all(|round| round[other] == round[lane])
            });
            if !lanes(!group).any(|other| self.is_behind(other, gate, lane)) {
                return Some(group);
            }
            left &= !group;
        }
        None
    }

    /// A lane at a barrier is behind no other, since it cannot go on until they have all come.
    fn is_behind(&self, lane: usize, gate: &Stop, waiter: usize) -> bool {
        let rounds = |depth: usize| {
            let round = &self.rows[Schedule::ROUNDS + depth];
            round[lane].cmp(&round[waiter])
        };
        self.stop(lane).is_some_and(|stop| {
            !matches!(stop.reason, Reason::Barrier(_)) && stop.is_behind(gate, rounds)
        })
    }
}
