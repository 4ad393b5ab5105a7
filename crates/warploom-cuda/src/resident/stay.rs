//! One resident launch on its stream, and how the host learns that it has ended.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use warploom_hal::{Error, Result};

use super::perches::Perch;
use super::signals::Signals;
use crate::driver::{Call, Current, Outcome, WORD};
use crate::meeting::PATIENCE_MS;

/// A lost device signals nothing, so the driver is asked this often. Most launches end sooner.
const CHECK_PERIOD_MS: u64 = 100;

/// The twin of the prelude's `Stay`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Terms {
    commons: u64,
    signals: u64,
    records: u64,
    grace: u64,
    launch_patience: u64,
}

impl Terms {
    pub const WORDS: usize = size_of::<Self>() / WORD;

    pub fn words(&self) -> &[u64] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }
}

/// The part of a resident launch that any thread may watch.
#[derive(Debug)]
pub(crate) struct Stay {
    pub signals: Signals,
    perch: Perch,
    made: Instant,
    /// How many periods had passed at the last check.
    checked: AtomicU64,
    end: OnceLock<Result<()>>,
}

impl Stay {
    pub(super) fn new(perch: Perch, signals: Signals) -> Self {
        Self {
            signals,
            perch,
            made: Instant::now(),
            checked: AtomicU64::new(0),
            end: OnceLock::new(),
        }
    }

    pub(super) fn commons(&self) -> u64 {
        self.perch.commons()
    }

    /// For a launch that runs for `grace` before it heeds a request to park.
    pub(super) fn terms(&self, grace: Duration) -> Terms {
        let [signals, records] = self.signals.addresses();
        Terms {
            commons: self.commons(),
            signals,
            records,
            grace: grace.as_nanos() as u64,
            launch_patience: PATIENCE_MS * 1_000_000,
        }
    }

    /// # Safety
    ///
    /// As for [`Call::launch`]. The call has these [terms](Self::terms).
    pub(super) unsafe fn begin(&self, current: Current, call: &Call) -> Outcome {
        // SAFETY: the caller vouches for the call.
        unsafe { call.launch(current, self.perch.stream()) }?;
        self.signals.note_launched();
        Ok(())
    }

    /// Whether the driver is done with it. The thread's context stays as it is.
    pub fn has_ended(&self) -> Result<bool> {
        if let Some(end) = self.end.get() {
            return end.clone().map(|()| true);
        }
        if !(self.signals.has_ended() || self.is_check_due()) {
            return Ok(false);
        }
        match self.perch.stream().is_idle() {
            Ok(false) => Ok(false),
            end => self.settle(end.map(drop)).map(|()| true),
        }
    }

    pub(super) fn await_end(&self) -> Result<()> {
        let wait = || self.settle(self.perch.stream().await_idle());
        self.end.get().cloned().unwrap_or_else(wait)
    }

    fn is_check_due(&self) -> bool {
        let periods = self.made.elapsed().as_millis() as u64 / CHECK_PERIOD_MS;
        periods > self.checked.load(Ordering::Relaxed)
            && self.signals.is_launched()
            && periods > self.checked.swap(periods, Ordering::Relaxed)
    }

    /// Keeps the first answer, as the stream may then have a new launch.
    fn settle(&self, end: Outcome) -> Result<()> {
        let judge = || match end {
            Err(failure) => Err(Error::Lost(failure.to_string())),
            Ok(()) if self.signals.has_given_up() => Err(Error::Invalid(format!(
                "a resident kernel was aborted after {PATIENCE_MS} ms in the call that launched it, \
                 as it may have been waiting for the host; unset CUDA_LAUNCH_BLOCKING"
            ))),
            Ok(()) => Ok(()),
        };
        let end = self.end.get_or_init(judge);
        self.perch.leave();
        end.clone()
    }
}
