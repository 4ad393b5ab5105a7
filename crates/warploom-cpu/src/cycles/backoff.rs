//! Decides when a keeper that finds no work gives up its core, and how.

use std::time::Duration;

use super::clock::{MICROSECOND, Nanos};
use super::tenant::Activity;

/// How long it keeps the core, for a host that is about to send more. A yield takes as long as a
/// round trip.
const SPIN: Nanos = 5 * MICROSECOND;

/// How long nothing must stir before it naps after each tour. Idle stays end well before then, so this
/// is for blocks that wait.
const DROWSY: Nanos = 1000 * MICROSECOND;

/// A nap adds at most this fraction to a wait.
const NAPS_PER_WAIT: u64 = 16;

const SHORTEST_NAP: Nanos = 10 * MICROSECOND;
const LONGEST_NAP: Nanos = 500 * MICROSECOND;

/// A yield that lasts this long went to a thread that keeps a core for its whole time slice. From a nap
/// the keeper would have come back first, so for a while it naps instead.
const COSTLY_YIELD: Nanos = 1000 * MICROSECOND;
const CROWDED_TIME: Nanos = 50_000 * MICROSECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rest {
    Yield,
    Nap(Duration),
}

#[derive(Default)]
pub(super) struct Backoff {
    /// When it last found work, or began or ended a rest.
    spinning_since: Nanos,
    stirred_at: Nanos,
    crowded_until: Nanos,
}

impl Backoff {
    pub fn reset(&mut self, now: Nanos) {
        (self.spinning_since, self.stirred_at) = (now, now);
    }

    /// What is to follow a tour.
    pub fn after(&mut self, activity: Activity, now: Nanos) -> Option<Rest> {
        match activity {
            Activity::Still => {}
            Activity::Restless => self.stirred_at = now,
            Activity::Worked | Activity::Busy => self.reset(now),
        }
        let wait = now - self.stirred_at;
        if wait < DROWSY && now - self.spinning_since < SPIN {
            return None;
        }
        self.spinning_since = now;
        let nap = (wait / NAPS_PER_WAIT).clamp(SHORTEST_NAP, LONGEST_NAP);
        // A restless block may be working, and naps would leave it a tenth of the time.
        let is_crowded = now < self.crowded_until && activity == Activity::Still;
        Some(match wait >= DROWSY || is_crowded {
            true => Rest::Nap(Duration::from_nanos(nap)),
            false => Rest::Yield,
        })
    }

    pub fn rested(&mut self, rest: Rest, now: Nanos) {
        if rest == Rest::Yield && now - self.spinning_since >= COSTLY_YIELD {
            self.crowded_until = now + CROWDED_TIME;
        }
        self.spinning_since = now;
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::*;
    use super::*;

    fn nap(length: Nanos) -> Option<Rest> {
        Some(Rest::Nap(Duration::from_nanos(length)))
    }

    #[test]
    fn it_spins_then_yields_then_naps_until_something_stirs() {
        let mut backoff = Backoff::default();
        assert_eq!(backoff.after(Still, SPIN - 1), None);
        assert_eq!(backoff.after(Still, SPIN), Some(Rest::Yield));
        assert_eq!(backoff.after(Still, DROWSY), nap(DROWSY / NAPS_PER_WAIT));
        assert_eq!(backoff.after(Still, 100 * DROWSY), nap(LONGEST_NAP));
        assert_eq!(backoff.after(Restless, 101 * DROWSY), Some(Rest::Yield));
        assert_eq!(backoff.after(Worked, 102 * DROWSY), None);
    }

    #[test]
    fn it_naps_for_a_while_after_a_costly_yield() {
        let mut backoff = Backoff::default();
        backoff.rested(Rest::Yield, COSTLY_YIELD);
        backoff.reset(COSTLY_YIELD);
        assert_eq!(backoff.after(Still, COSTLY_YIELD + SPIN), nap(SHORTEST_NAP));
        let later = COSTLY_YIELD + CROWDED_TIME;
        backoff.reset(later);
        assert_eq!(backoff.after(Still, later + SPIN), Some(Rest::Yield));
    }
}
