//! Deals slices of time to lanes, so that no two in a lane overlap.
//!
//! A viewer drops a slice that overlaps another of its thread without nesting in it. Slices arrive
//! only roughly in order, so each lane remembers its latest gaps. What is forgotten counts as busy:
//! forgetting may cost a lane, and never causes an overlap.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

const MAX_LANES: usize = 256;
const MAX_SPANS: usize = 256;

/// Nanoseconds. Both ends count, so rounding in a viewer cannot make neighbours overlap.
pub(super) type Span = RangeInclusive<u64>;

/// The lanes of one track.
#[derive(Default)]
pub(super) struct Lanes {
    lanes: Vec<Lane>,
    opened: u64,
}

struct Lane {
    id: u32,
    /// Disjoint, and earliest first.
    busy: VecDeque<Span>,
}

impl Lanes {
    /// Returns the id of the first lane with room for `span`. If none has, `open` is told how many
    /// lanes there have been, and returns the id of a new one.
    pub fn deal(&mut self, span: Span, open: impl FnOnce(u64) -> u32) -> u32 {
        if let Some(id) = self.lanes.iter_mut().find_map(|lane| lane.take(&span)) {
            return id;
        }
        let (id, busy) = (open(self.opened), VecDeque::from([span]));
        self.opened += 1;
        self.lanes.truncate(MAX_LANES - 1);
        self.lanes.push(Lane { id, busy });
        id
    }
}

impl Lane {
    /// Takes `span` if there is room, and then returns the lane's id.
    fn take(&mut self, span: &Span) -> Option<u32> {
        let next = self.busy.partition_point(|busy| busy.end() < span.start());
        if (self.busy.get(next)).is_some_and(|busy| busy.start() <= span.end()) {
            return None;
        }
        self.busy.insert(next, span.clone());
        if self.busy.len() > MAX_SPANS {
            self.busy[1] = *self.busy[0].start()..=*self.busy[1].end();
            self.busy.pop_front();
        }
        Some(self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many lanes the spans take, after checking that they are dealt soundly.
    fn lanes_for(spans: impl Iterator<Item = Span>) -> u64 {
        let mut lanes = Lanes::default();
        let deal = |span: Span| (lanes.deal(span.clone(), |n| n as u32), span.into_inner());
        let mut dealt: Vec<_> = spans.map(deal).collect();
        dealt.sort_unstable();
        for (&(lane, (_, end)), &(next_lane, (next_start, _))) in dealt.iter().zip(&dealt[1..]) {
            assert!(lane != next_lane || end < next_start);
        }
        assert!(lanes.lanes.len() <= MAX_LANES);
        assert!(lanes.lanes.iter().all(|lane| lane.busy.len() <= MAX_SPANS));
        lanes.opened
    }

    #[test]
    fn slices_that_are_roughly_in_order_take_no_more_lanes_than_they_need() {
        let lasting = |length| move |n: u64| n * 10..=n * 10 + length;
        assert_eq!(lanes_for((0..5000).map(lasting(9))), 1);
        assert_eq!(lanes_for((0..5000).rev().map(lasting(9))), 1);
        assert_eq!(lanes_for((0..5000).map(|n| n ^ 63).map(lasting(9))), 1);
        assert_eq!(lanes_for((0..5000).map(lasting(25))), 3);
    }

    #[test]
    fn any_slices_are_kept_apart_in_bounded_memory() {
        let scattered = |n: u64| n * 7919 % 10_007 * 10;
        lanes_for((0..10_000).map(|n| scattered(n)..=scattered(n) + n % 50));
        assert_eq!(lanes_for((0..1000).map(|n| n..=n + 1000)), 1000);
    }
}
