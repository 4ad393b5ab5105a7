//! Shares time between resident launches and the work that they are in the way of.

use std::time::{Duration, Instant};

const SHUT: Duration = Duration::from_millis(3);
const AJAR: Duration = Duration::from_millis(1);

/// It moves only when someone tries it. Each spell grows by half the time for which the slowest launch
/// is `overdue`: a shut one so that launches with long cycles all end within it, and the other so that
/// a launch which waits for much gets it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Door {
    Unused,
    ShutSince(Instant),
    AjarSince(Instant),
}

impl Door {
    pub fn is_ajar(self, now: Instant, overdue: Duration) -> bool {
        matches!(self, Self::AjarSince(since) if now - since < AJAR + overdue / 2)
    }

    /// Whether a launch that is in the way may start all the same.
    pub fn admits(&mut self, now: Instant, overdue: Duration) -> bool {
        *self = match *self {
            Self::ShutSince(since) if now - since >= SHUT + overdue / 2 => Self::AjarSince(now),
            Self::ShutSince(_) => *self,
            _ if self.is_ajar(now, overdue) => *self,
            _ => Self::ShutSince(now),
        };
        self.is_ajar(now, overdue)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether it admits at each millisecond.
    fn spells(overdue: impl Fn(Duration) -> Duration) -> String {
        let (mut door, start) = (Door::Unused, Instant::now());
        let times = (0..24).map(Duration::from_millis);
        let admits = times.map(|time| door.admits(start + time, overdue(time)));
        admits
            .map(|admits| if admits { '#' } else { '.' })
            .collect()
    }

    #[test]
    fn spells_alternate_and_grow_while_a_launch_is_overdue() {
        assert_eq!(spells(|_| Duration::ZERO), "...#...#...#...#...#...#");
        assert_eq!(spells(|time| time), "......########..........");
    }
}
