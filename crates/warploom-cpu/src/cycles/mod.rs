//! Runs resident launches, whose blocks make [cycles](warploom_ir::Cycles) until they are idle.
//!
//! Each queue has threads for this, its *keepers*: at most one for each of its workers, started as
//! they are needed. So a resident launch, or *[`stay`]*, never holds up the pool.
//!
//! - A [`keeper`] on duty makes *tours*. In each it *visits* every block of every stay, passing over
//!   those that another has claimed. It waits for no lock, and allocates nothing.
//! - A visit to a block ([`tenant`]) is one cycle, or a short run of them while they find work. If
//!   the block's threads wait, it is one [turn](crate::turns), and a later visit goes on from there.
//! - A stay is asked to [park](parking) by the host, or by a keeper that has seen it idle for a while.
//!   Whoever then claims all its blocks at once, and finds none under way, ends it.
//! - A keeper whose tours find no work leaves its core to others, more and more ([`backoff`]).
//! - One keeper is on duty as a rule, since the host's threads need the other cores. It calls for
//!   another while its [`load`] is more than one can bear, and each leaves when it can be spared.
//! - A keeper in a long cycle cannot call. So one that is off duty is the *lookout*: it wakes now
//!   and then, and goes on duty if all the others are stuck ([`roster`]).

mod backoff;
mod clock;
mod keeper;
mod load;
mod parking;
mod roster;
mod stay;
mod tenant;

use std::num::NonZero;
use std::sync::Arc;

use warploom_hal::{Error, Fault, Launch, Residency, Result};

use roster::Roster;
use stay::Stay;

/// A queue's keepers. Once this is dropped, which does not wait, they stop when the last stay ends.
pub(crate) struct Residence {
    roster: Arc<Roster>,
}

impl Residence {
    pub fn new(workers: NonZero<usize>) -> Self {
        let roster = Arc::new(Roster::new(workers));
        Self { roster }
    }

    /// # Safety
    ///
    /// As for [`warploom_hal::Device::reside`].
    pub unsafe fn admit(&self, launch: &Launch) -> Result<CpuResidency> {
        // SAFETY: the caller's promises are the same.
        let stay = Arc::new(unsafe { Stay::new(launch) }?);
        self.roster.admit(Arc::clone(&stay)).map_err(|error| {
            Error::Driver(format!(
                "cannot start a thread for a resident launch: {error}"
            ))
        })?;
        Ok(CpuResidency(stay))
    }
}

impl Drop for Residence {
    fn drop(&mut self) {
        self.roster.close();
    }
}

/// The host's hold on a stay. Dropping it does not wait, since the stay keeps what it needs.
pub(crate) struct CpuResidency(Arc<Stay>);

impl Residency for CpuResidency {
    fn park(&self) {
        self.0.park();
    }

    fn abort(&self) {
        self.0.abort();
    }

    fn take_faults(&self) -> Vec<Fault> {
        self.0.take_faults()
    }

    fn has_ended(&self) -> Result<bool> {
        Ok(self.0.has_ended())
    }
}

impl Drop for CpuResidency {
    fn drop(&mut self) {
        self.0.abort();
    }
}
