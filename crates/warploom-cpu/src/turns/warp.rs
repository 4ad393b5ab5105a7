//! Where a warp's lanes are, going by the notes that they left as they stopped.

use warploom_ir::WARP;
use warploom_ir::passes::{Reason, Stop};

use super::Rules;
use crate::engine::{Mask, lanes};
use crate::frame::Line;

/// The segment of a thread that has ended, or that a partial warp lacks.
pub(super) const ENDED: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Warp<'a> {
    stops: &'a [Stop],
    segments: &'a [u32; WARP],
    idle: &'a [u32; WARP],
    rounds: &'a [[u64; WARP]],
}

impl<'a> Warp<'a> {
    pub fn new(rules: &'a Rules, frame: &'a [Line], warp: usize) -> Self {
        let notes = rules.notes_of(warp);
        Self {
            stops: &rules.stops,
            segments: &Line::rows(frame, notes.segment)[0],
            idle: &Line::rows(frame, notes.idle)[0],
            rounds: Line::rows(frame, notes.rounds),
        }
    }

    pub fn lanes_where(&self, test: impl Fn(&Self, usize) -> bool) -> Mask {
        (0..WARP).fold(0, |mask, lane| mask | Mask::from(test(self, lane)) << lane)
    }

    pub fn segment(&self, lane: usize) -> u32 {
        self.segments[lane]
    }

    /// None if the lane has yet to start, or has ended.
    pub fn stop(&self, lane: usize) -> Option<&'a Stop> {
        let position = self.segment(lane).checked_sub(1)?;
        self.stops.get(position as usize)
    }

    pub fn is_live(&self, lane: usize) -> bool {
        self.segment(lane) != ENDED
    }

    /// Whether the lane needs no other in order to go on.
    pub fn is_ready(&self, lane: usize) -> bool {
        self.segment(lane) == 0 || self.has_yielded(lane)
    }

    pub fn is_idle(&self, lane: usize) -> bool {
        self.has_yielded(lane) && self.idle[lane] != 0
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
            let rounds = &self.rounds[..gate.depth()];
            let group = self.lanes_where(|warp, other| {
                warp.segment(other) == warp.segment(lane)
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
            let round = &self.rounds[depth];
            round[lane].cmp(&round[waiter])
        };
        self.stop(lane).is_some_and(|stop| {
            !matches!(stop.reason, Reason::Barrier(_)) && stop.is_behind(gate, rounds)
        })
    }
}
