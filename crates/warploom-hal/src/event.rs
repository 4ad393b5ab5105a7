//! The end of a piece of work.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use crate::handles::NOT_OURS;
use crate::{Fault, Refusal, Result};

/// What to do when work has ended. It may call the device, and may wait for a lock that another
/// thread holds while that calls the device.
pub type Callback = Box<dyn FnOnce() + Send>;

/// How work went.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The checks that failed, each with its step, lowest first. A loop's are from its last round.
    pub faults: Vec<(usize, Fault)>,
    /// The steps that it could not run, lowest first.
    pub refusals: Vec<Refusal>,
    /// How many rounds a loop began.
    pub rounds: u64,
    /// When it ran, by the host's clock, if it was [timed](crate::Timing).
    pub time: Option<Range<Instant>>,
}

impl Report {
    /// The error of its first refusal, if it has one.
    pub fn check_ran(&self) -> Result<()> {
        (self.refusals.first()).map_or(Ok(()), |refusal| Err(refusal.error.clone()))
    }
}

/// A back end's side of an [`Event`].
pub trait Signal: Any + Send + Sync {
    /// Whether the work has ended, well or badly. Never blocks.
    fn is_done(&self) -> bool;

    /// Blocks until the work has ended.
    fn wait(&self);

    /// Has another thread call `callback` once the work has ended. If it has already, this may
    /// drop the callback and return false.
    fn on_done(&self, callback: Callback) -> bool;

    /// How the work went. It has ended: this event has said so, or that of work which follows it.
    fn report(&self) -> Result<Report>;
}

/// The end of one piece of work.
#[derive(Clone)]
pub struct Event(Arc<dyn Signal>);

impl Event {
    /// Wraps a back end's signal.
    pub fn new(signal: Arc<impl Signal>) -> Self {
        Self(signal)
    }

    /// The back end's signal.
    ///
    /// # Panics
    ///
    /// If it is not a `T`.
    pub fn get<T: Signal>(&self) -> &T {
        let signal: &dyn Any = &*self.0;
        signal.downcast_ref().expect(NOT_OURS)
    }
}

impl std::ops::Deref for Event {
    type Target = dyn Signal;

    fn deref(&self) -> &dyn Signal {
        &*self.0
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").finish_non_exhaustive()
    }
}
