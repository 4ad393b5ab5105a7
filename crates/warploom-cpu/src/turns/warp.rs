//! Where a warp's lanes are, going by the notes that they left as they stopped.
//!
//! Lanes mostly stop together, so questions are asked of each group at a stop, and not of each lane.

use std::iter;

use warploom_ir::WARP;
use warploom_ir::passes::{Reason, Stop};

use super::Rules;
use crate::engine::{Mask, initial_lanes, lanes};
use crate::frame::Line;

/// The segment of a thread that has ended.
const ENDED: u32 = u32::MAX;

/// Notes that these lanes have ended.
#[inline]
pub(super) fn end(segments: &mut [u32; WARP], ended: Mask) {
    match ended {
        Mask::MAX => segments.fill(ENDED),
        _ => lanes(ended).for_each(|lane| segments[lane] = ENDED),
    }
}

#[derive(Clone, Copy)]
pub(super) struct Warp<'a> {
    rules: &'a Rules,
    frame: &'a [Line],
    rank: usize,
    /// The notes of the lanes that a partial warp lacks mean nothing.
    present: Mask,
    segments: &'a [u32; WARP],
}

impl<'a> Warp<'a> {
    #[inline]
    pub fn new(rules: &'a Rules, frame: &'a [Line], rank: usize) -> Self {
        let segments = &Line::rows(frame, rules.notes_of(rank).segment)[0];
        Self {
            rules,
            frame,
            rank,
            present: initial_lanes(rules.block_size, rank),
            segments,
        }
    }

    /// The lanes whose note is `wanted`. It is quick to see that all are, in a few vector instructions.
    #[inline]
    fn lanes_noting<T: Copy + Eq>(self, notes: &[T; WARP], wanted: T) -> Mask {
        let width = self.present.trailing_ones() as usize;
        if width == WARP && notes.iter().fold(true, |all, &note| all & (note == wanted)) {
            return Mask::MAX;
        }
        let matches = notes[..width]
            .iter()
            .map(|&note| Mask::from(note == wanted));
        matches.rfold(0, |mask, bit| mask << 1 | bit)
    }

    /// The lanes that are at the same place as this one.
    pub fn companions(self, lane: usize) -> Mask {
        self.lanes_noting(self.segments, self.segments[lane])
    }

    pub fn live(self) -> Mask {
        self.present & !self.lanes_noting(self.segments, ENDED)
    }

    /// The lanes that need no other in order to go on.
    pub fn ready(self) -> Mask {
        self.lanes_where(|lane| self.segments[lane] == 0 || self.has_yielded(lane))
    }

    pub fn idle(self) -> Mask {
        let notes = &Line::rows(self.frame, self.rules.notes_of(self.rank).idle)[0];
        self.lanes_where(|lane| self.has_yielded(lane)) & !self.lanes_noting(notes, 0_u32)
    }

    /// Each stop that has lanes, with those lanes, in the order of their first.
    pub fn stops(self) -> impl Iterator<Item = (&'a Stop, Mask)> {
        (self.groups()).filter_map(move |(first, group)| Some((self.stop(first)?, group)))
    }

    /// `test` is the same for all the lanes of a group.
    fn lanes_where(self, test: impl Fn(usize) -> bool) -> Mask {
        let groups = self.groups().filter(|&(first, _)| test(first));
        groups.fold(0, |mask, (_, group)| mask | group)
    }

    /// The first lane of each set of companions, and the set.
    fn groups(self) -> impl Iterator<Item = (usize, Mask)> {
        let mut left = self.present;
        iter::from_fn(move || {
            let first = lanes(left).next()?;
            let group = self.companions(first);
            left &= !group;
            Some((first, group))
        })
    }

    fn has_yielded(self, lane: usize) -> bool {
        (self.stop(lane)).is_some_and(|stop| matches!(stop.reason, Reason::Yield(_)))
    }

    /// None if the lane has yet to start, or has ended.
    fn stop(self, lane: usize) -> Option<&'a Stop> {
        let position = self.segments[lane].checked_sub(1)?;
        self.rules.stops.get(position as usize)
    }

    /// Lanes that are together at a gate, and that no other lane can join.
    pub fn open_gate(self) -> Option<Mask> {
        let is_at_gate = |lane| {
            self.stop(lane)
                .is_some_and(|stop| stop.reason == Reason::Gate)
        };
        let mut left = self.lanes_where(is_at_gate);
        while let Some(lane) = lanes(left).next() {
            let gate = self.stop(lane).expect("it is at a gate");
            let rounds = self.rounds()[..gate.depth()].iter();
            let group = rounds.fold(self.companions(lane), |group, round| {
                group & self.lanes_noting(round, round[lane])
            });
            if !lanes(self.live() & !group).any(|other| self.is_behind(other, gate, lane)) {
                return Some(group);
            }
            left &= !group;
        }
        None
    }

    fn rounds(self) -> &'a [[u64; WARP]] {
        Line::rows(self.frame, self.rules.notes_of(self.rank).rounds)
    }

    /// A lane at a barrier is behind no other, since it cannot go on until they have all come.
    fn is_behind(self, lane: usize, gate: &Stop, waiter: usize) -> bool {
        let rounds = |depth: usize| {
            let round = &self.rounds()[depth];
            round[lane].cmp(&round[waiter])
        };
        self.stop(lane).is_some_and(|stop| {
            !matches!(stop.reason, Reason::Barrier(_)) && stop.is_behind(gate, rounds)
        })
    }
}
