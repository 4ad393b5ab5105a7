//! A keeper's sense of time. To read the clock costs as much as an idle cycle, so it is rationed.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// A length of time, or the time since the process first asked for it.
pub(super) type Nanos = u64;

pub(super) const MICROSECOND: Nanos = 1000;

/// The most idle cycles that share a reading.
const MAX_SHARERS: u32 = 16;

/// Idle cycles share a reading only while they take no longer than this in all.
const MAX_AGE: Nanos = MICROSECOND;

pub(super) fn now() -> Nanos {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as Nanos
}

/// When a keeper was last between cycles. Relaxed, since it only decides who is on duty. It has its
/// cache lines to itself.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Pulse(AtomicU64);

impl Pulse {
    pub fn beat(&self, now: Nanos) {
        self.0.store(now, Relaxed);
    }

    pub fn silence(&self, now: Nanos) -> Nanos {
        now.saturating_sub(self.0.load(Relaxed))
    }
}

pub(super) struct Clock<'a> {
    pulse: &'a Pulse,
    reading: Nanos,
    /// How many idle cycles have had this reading, and how many may.
    sharers: u32,
    most_sharers: u32,
}

impl<'a> Clock<'a> {
    pub fn new(pulse: &'a Pulse) -> Self {
        Self {
            pulse,
            reading: now(),
            sharers: 0,
            most_sharers: 1,
        }
    }

    /// The latest reading.
    pub fn now(&self) -> Nanos {
        self.reading
    }

    /// Follows something that may have taken any time.
    pub fn read(&mut self) {
        (self.reading, self.sharers) = (now(), 0);
        self.pulse.beat(self.reading);
    }

    /// Follows an idle cycle, or something as quick.
    pub fn tick(&mut self) {
        self.sharers += 1;
        if self.sharers >= self.most_sharers {
            let before = self.reading;
            self.read();
            self.most_sharers = match self.reading - before {
                ..=MAX_AGE => (self.most_sharers + 1).min(MAX_SHARERS),
                _ => self.most_sharers.div_ceil(2),
            };
        }
    }

    /// Gives up the core, which is not to be taken for being stuck.
    pub fn rest(&mut self, rest: impl FnOnce()) {
        self.pulse.beat(Nanos::MAX);
        rest();
        self.read();
    }
}
