//! What each kind of work on a stream provides, and what it is given.

use std::ops::Range;
use std::sync::Arc;

use warploom_hal::{Direction, Event, Guard, Report, Result};

use super::tracks::Track;
use super::{Scheduler, Work};
use crate::driver::{Current, PinnedPool, Stream};
use crate::faults::{Helpers, Verdict, Verdicts};

/// Which lanes suit an operation.
#[derive(Clone, Debug)]
pub(crate) enum Route {
    /// Any of these, which are a unit's.
    Compute(Range<usize>),
    Copy(Direction),
}

/// Something that goes on a stream. It is kept until the device has finished it, even if it could
/// be queued only in part, and dropped before its work is shown to be done.
pub(crate) trait Operation: Send + 'static {
    fn route(&self) -> Route;

    /// Whether it takes a log.
    fn prints(&self) -> bool {
        false
    }

    /// Whether it can be queued only once all that it follows has ended.
    fn must_await_order(&self) -> bool {
        false
    }

    /// Queued work that it follows too. No other work is queued between this and [`Self::queue`].
    fn predecessor(&self) -> Option<Event> {
        None
    }

    /// Queued work, of any device, that must run at the same time.
    fn companions(&self) -> Vec<Event> {
        Vec::new()
    }

    /// Is called once.
    fn queue(&mut self, slot: &Slot<'_>) -> Result<Verdicts>;

    /// Does the host's part, after that of all the work that it follows.
    ///
    /// # Safety
    ///
    /// It was queued with no error, and the device has finished it.
    unsafe fn finish(&mut self) -> Report;
}

/// An operation's place on a lane.
pub(crate) struct Slot<'a> {
    pub current: Current,
    pub stream: &'a Stream,
    pub pinned: &'a Arc<PinnedPool>,
    pub helpers: &'a Helpers,
    pub serial: u64,
    /// The operation's own.
    pub event: &'a Event,
    guards: &'a [Guard],
    alarm: u64,
    track: &'a Track,
}

impl<'a> Slot<'a> {
    pub(super) fn new(
        scheduler: &'a Scheduler,
        current: Current,
        track: &'a Track,
        serial: u64,
        event: &'a Event,
        guards: &'a [Guard],
    ) -> Self {
        Self {
            current,
            stream: &track.stream,
            pinned: &scheduler.pinned,
            helpers: &scheduler.helpers,
            serial,
            event,
            guards,
            alarm: scheduler.alarm(),
            track,
        }
    }

    /// Each guard's step, and what is known of its source.
    pub fn guards(&self) -> impl Iterator<Item = (usize, Verdict)> {
        self.guards.iter().map(|guard| match &guard.source {
            Some((event, step)) => (guard.step, Work::of(event).verdict(*step)),
            None => (guard.step, Verdict::Spoilt),
        })
    }

    /// What is known of the guards of work that is one step.
    pub fn verdicts(&self) -> Vec<Verdict> {
        self.guards().map(|(_, verdict)| verdict).collect()
    }

    pub fn alarm(&self) -> u64 {
        self.alarm
    }

    /// A word of device memory that only this lane uses.
    pub fn claim(&self) -> u64 {
        self.track.claim()
    }

    /// Two more such words.
    pub fn log_counts(&self) -> u64 {
        self.track.log_counts()
    }

    /// Such words for a grid barrier, which each launch leaves as it found them.
    pub fn grid(&self) -> u64 {
        self.track.grid()
    }

    /// Such words for the [opening](crate::waves) of a launch with waves.
    pub fn opening(&self) -> u64 {
        self.track.opening()
    }
}
