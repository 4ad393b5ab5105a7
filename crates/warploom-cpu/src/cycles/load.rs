//! Measures how many keepers there is work for, as one of them sees it.
//!
//! A tour has work for one keeper for each block that is [busy](Activity::Busy), and for one more if
//! a visit was so long that the other blocks were kept waiting. Blocks that keep up with their
//! messages count for nothing: a second core would cost them more in cache misses than it saved.

use std::ops::Range;

use super::clock::{MICROSECOND, Nanos};
use super::tenant::Activity;

/// A visit that takes this long holds up the other blocks.
pub(super) const LONG_VISIT: Nanos = 200 * MICROSECOND;

/// How long a load must last to be acted on: many times what it costs to wake a keeper.
const PERIOD: Nanos = 500 * MICROSECOND;

/// What one tour saw.
#[derive(Default)]
pub(super) struct Tour {
    pub activity: Activity,
    busy_blocks: u64,
    longest_visit: Nanos,
}

impl Tour {
    pub fn add(&mut self, activity: Activity, length: Nanos) {
        self.activity = self.activity.max(activity);
        self.busy_blocks += u64::from(activity == Activity::Busy);
        self.longest_visit = self.longest_visit.max(length);
    }

    /// No more than 2, so that a burst cannot pass for a lasting load.
    fn keepers(&self) -> u64 {
        (self.busy_blocks + u64::from(self.longest_visit >= LONG_VISIT)).min(2)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Load {
    /// Another keeper could take over this one's work.
    Light,
    Full,
    /// It is work for two.
    Excessive,
}

/// Averages a keeper's tours over time.
pub(super) struct Gauge {
    /// From the start of the period to the end of the latest tour.
    period: Range<Nanos>,
    keeper_time: Nanos,
}

impl Gauge {
    pub fn new(now: Nanos) -> Self {
        Self {
            period: now..now,
            keeper_time: 0,
        }
    }

    /// Counts a tour that has just ended, and gives the load at the end of each period.
    pub fn add(&mut self, tour: &Tour, now: Nanos) -> Option<Load> {
        self.keeper_time += (now - self.period.end) * tour.keepers();
        self.period.end = now;
        let length = now - self.period.start;
        if length < PERIOD {
            return None;
        }
        let quarters = 4 * self.keeper_time / length;
        *self = Self::new(now);
        Some(match quarters {
            ..3 => Load::Light,
            3..7 => Load::Full,
            7.. => Load::Excessive,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::*;
    use super::*;

    /// The first verdict on tours with these visits, in microseconds, taken in turn.
    fn load(tours: &[&[(Activity, u64)]]) -> Option<Load> {
        let (mut gauge, mut now) = (Gauge::new(0), 0);
        tours.iter().cycle().find_map(|visits| {
            let mut tour = Tour::default();
            for &(activity, length) in *visits {
                tour.add(activity, length * MICROSECOND);
                now += length * MICROSECOND;
            }
            gauge.add(&tour, now)
        })
    }

    #[test]
    fn blocks_that_keep_up_or_wait_are_a_light_load() {
        for activity in [Still, Restless, Worked] {
            assert_eq!(load(&[&[(activity, 2); 64]]), Some(Load::Light));
        }
    }

    #[test]
    fn a_second_keeper_is_for_two_busy_blocks_or_a_long_cycle() {
        assert_eq!(load(&[&[(Busy, 4), (Still, 1)]]), Some(Load::Full));
        assert_eq!(load(&[&[(Busy, 4); 2]]), Some(Load::Excessive));
        assert_eq!(load(&[&[(Busy, 300), (Still, 1)]]), Some(Load::Excessive));
    }

    #[test]
    fn a_burst_is_no_lasting_load() {
        let (burst, lull) = ([(Busy, 4); 32], [(Still, 1); 400]);
        assert_eq!(load(&[&burst, &lull]), Some(Load::Light));
    }
}
