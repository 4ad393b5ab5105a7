//! A hybrid logical clock on the host.

use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use super::host::Word;
use super::timestamp::{Skew, Timestamp, just_before, time_at};

/// A hybrid logical clock, which any number of threads may share. Its stamps stay near the wall
/// clock's time, are unique, and never go back, even when the wall clock does.
///
/// A context has [one](crate::Context::clock), which stamps the host's messages, and each actor has
/// [its own](super::Actor::tick).
///
/// ```
/// # use warploom::actor::Clock;
/// let (here, there) = (Clock::new(1), Clock::new(2));
/// let sent = there.tick();
/// assert!(here.update(sent)? > sent);
/// # Ok::<(), warploom::actor::Skew>(())
/// ```
pub struct Clock {
    latest: Latest<AtomicU64>,
    node: u32,
    /// In microseconds.
    max_skew: u64,
    wall: Box<dyn Fn() -> SystemTime + Send + Sync>,
}

/// The greatest time that has been given or heard of. Every access is to this one word, whose order of
/// changes agrees with any order among the callers, so none needs to be more than relaxed.
pub(super) struct Latest<W>(pub W);

impl<W: Word> Latest<W> {
    /// A time that is greater than `floor` and than all before it.
    pub fn after(&self, floor: u64) -> u64 {
        self.0.raise(floor);
        self.0.increment() + 1
    }
}

impl Clock {
    pub(crate) const DEFAULT_SKEW: Duration = Duration::from_secs(60);

    /// More would let a stamp bring a clock near the end of its range.
    const MOST_SKEW: Duration = Duration::from_secs(365 * 24 * 60 * 60);

    /// A clock that follows the system's. Clocks with different nodes never give equal stamps.
    #[must_use]
    pub fn new(node: u32) -> Self {
        let clock = Self {
            latest: Latest(AtomicU64::new(0)),
            node,
            max_skew: 0,
            wall: Box::new(SystemTime::now),
        };
        clock.max_skew(Self::DEFAULT_SKEW)
    }

    /// Sets how far ahead of the wall clock a stamp may be, for [`update`](Self::update) to accept it.
    /// By default that is 60 s, and it is at most a year.
    #[must_use]
    pub fn max_skew(self, skew: Duration) -> Self {
        let max_skew = skew.min(Self::MOST_SKEW).as_micros() as u64;
        Self { max_skew, ..self }
    }

    /// Follows another wall clock than the system's.
    #[must_use]
    pub fn wall_clock(self, read: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        let wall = Box::new(read);
        Self { wall, ..self }
    }

    /// The time, which is no less than any stamp so far. It is no event, so two calls may agree.
    #[must_use]
    pub fn now(&self) -> Timestamp {
        let wall = time_at(self.wall());
        self.stamp(self.latest.0.raise(wall).max(wall))
    }

    /// Stamps an event, such as a send.
    pub fn tick(&self) -> Timestamp {
        self.stamp(self.latest.after(just_before(self.wall())))
    }

    /// Stamps the receipt of something that another clock has stamped. The result is the greater.
    pub fn update(&self, remote: Timestamp) -> Result<Timestamp, Skew> {
        let wall = self.wall();
        remote.check(wall, self.max_skew)?;
        Ok(self.stamp(self.latest.after(just_before(wall).max(remote.time))))
    }

    /// Takes note of a message from one of the context's actors. Each of their clocks refuses skew
    /// itself, and a wall clock that has gone back is no reason to lose a message.
    pub(super) fn observe(&self, time: u64) {
        self.latest.0.raise(time.saturating_add(1));
    }

    /// In microseconds.
    pub(super) fn wall(&self) -> u64 {
        // Leaves a year for skew, and as much again for counting.
        let most =
            Timestamp::new(u64::MAX, 0, 0).physical() - 2 * Self::MOST_SKEW.as_micros() as u64;
        let elapsed = (self.wall)().duration_since(SystemTime::UNIX_EPOCH);
        elapsed.map_or(0, |elapsed| elapsed.as_micros().min(most.into()) as u64)
    }

    pub(super) fn allowed_skew(&self) -> u64 {
        self.max_skew
    }

    fn stamp(&self, time: u64) -> Timestamp {
        let node = self.node;
        Timestamp { time, node }
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Clock({})", self.stamp(self.latest.0.load(Relaxed)))
    }
}

#[cfg(test)]
mod tests {
    use loom::sync::Arc;
    use loom::sync::atomic::AtomicU64;
    use loom::thread;

    use super::Latest;

    #[test]
    fn times_are_unique_and_rise_though_the_floor_falls() {
        loom::model(|| {
            let latest = Arc::new(Latest(AtomicU64::new(0)));
            let take = |floors: [u64; 2]| {
                let latest = Arc::clone(&latest);
                thread::spawn(move || (floors, floors.map(|floor| latest.after(floor))))
            };
            let runs = [[10, 5], [9, 12]].map(take).map(|run| run.join().unwrap());
            for (floors, times) in runs {
                assert!(floors[0] < times[0] && floors[1].max(times[0]) < times[1]);
            }
            let [(_, ours), (_, theirs)] = runs;
            assert!(!ours.iter().any(|time| theirs.contains(time)));
            assert!(latest.after(0) > ours[1].max(theirs[1]));
        });
    }
}
