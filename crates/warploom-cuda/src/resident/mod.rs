//! Launches that stay on the device. `codegen/cycles.rs` describes the device's side.
//!
//! Such a launch is no part of the [schedule](crate::schedule). It has a [perch](perches) to itself,
//! and tells the host of its faults and its end through [signals]. Nothing is queued behind it, not
//! even a marker, as that could hold up the streams that share its hardware queue.

mod perches;
mod signals;
mod stay;

use std::sync::{Arc, Once};

use parking_lot::Mutex;
use warploom_hal::{Error, Fault, Launch, Residency, Result, Share};
use warploom_ir::Cycles;

use crate::device::CudaDevice;
use crate::driver::{Allocation, WORD};
use crate::faults::Header;
use crate::parking::{Admission, Footprint};
use crate::prints::Log;
use crate::program::{Compiled, Loaded};
use crate::unit::Portion;
pub(crate) use perches::Perches;
use signals::Signals;
pub(crate) use stay::{Stay, Terms};

/// What a [`Residency`] is on CUDA.
pub(crate) struct Resident {
    /// It is dropped first, as freeing the rest may wait for all who have one.
    _admission: Admission,
    stay: Arc<Stay>,
    launch: Launch,
    log: Option<Log>,
    shown: Once,
    /// Whether each block's fault has been taken.
    is_taken: Mutex<Vec<bool>>,
}

impl Resident {
    /// # Safety
    ///
    /// As for [`Device::reside`](warploom_hal::Device::reside).
    pub unsafe fn start(device: &CudaDevice, launch: &Launch) -> Result<Option<Self>> {
        let portion = device.portion(launch.venue.unit.as_ref());
        let (kernel, words) = check(launch, &portion)?;
        let footprint = Footprint {
            occupancy: device.cooperative_occupancy(launch, &portion)?,
            territory: portion.territory,
            blocks: launch.blocks,
        };
        let Some(perch) = device.perches.take(portion.green, words) else {
            return Ok(None);
        };
        let (current, pinned) = (device.context.enter()?, &device.scheduler.pinned);
        let signals = Signals::new(current, pinned, launch.blocks as usize, kernel.room)?;
        let log = (kernel.script.is_some()).then(|| Log::new(current, pinned));
        let log = log.transpose()?;
        let stay = Arc::new(Stay::new(perch, signals));
        let Some(admission) = Admission::ask(&stay, footprint) else {
            return Ok(None);
        };

        let mut header = Header::default();
        if let Some(log) = &log {
            (header.own_run.log_counts, header.own_run.log_lines) = (stay.commons(), log.lines());
        }
        let call = kernel.resident_call(&header, &stay.terms(admission.grace), launch);
        // SAFETY: the caller vouches for the kernel, and `check` for the blocks' words. The resident
        // holds all that the arguments point at, and its drop waits for the end.
        unsafe { stay.begin(current, &call) }?;
        let resident = Self {
            _admission: admission,
            stay,
            launch: launch.clone(),
            log,
            shown: Once::new(),
            is_taken: Mutex::new(vec![false; launch.blocks as usize]),
        };
        // If launches block, this one is already over, and perhaps gave up.
        resident.stay.has_ended()?;
        Ok(Some(resident))
    }

    /// Is called once the launch has ended well.
    fn show_prints(&self) {
        let script = self.launch.program.get::<Loaded>().script();
        if let Some((log, script)) = self.log.as_ref().zip(script) {
            // SAFETY: the launch has ended, and its last thread wrote the log's head.
            self.shown
                .call_once_force(|_| unsafe { log.show_for(script) });
        }
    }
}

/// Gives the kernel of a launch that can be resident, and the address of its cycles' words.
fn check<'l>(launch: &'l Launch, portion: &Portion) -> Result<(&'l Compiled, u64)> {
    let program: &Loaded = launch.program.get();
    let refuse = |why: &str| {
        let name = program.name();
        Err(Error::Invalid(format!("`{name}` cannot be resident {why}")))
    };
    let Some((kernel, cycles)) = program.ours().zip(program.cycles()) else {
        return refuse("as it has no cycles");
    };
    if launch.venue.seat.is_some() {
        return refuse("in a meeting");
    }
    if let [Share::Stream(_), ..] = *portion.territory.path {
        return refuse(
            "on a stream of the caller's, which it would block; use that stream's device",
        );
    }
    let view = &launch.views[cycles.words.index()];
    let (blocks, words) = (launch.blocks, view.bytes / WORD);
    if blocks > (words / Cycles::STRIDE) as u64 {
        return refuse(&format!("with {words} words for {blocks} blocks"));
    }
    Ok((kernel, Allocation::address_of(view)))
}

impl Residency for Resident {
    fn park(&self) {
        self.stay.signals.park();
    }

    fn abort(&self) {
        self.stay.signals.abort();
    }

    fn take_faults(&self) -> Vec<Fault> {
        let signals = &self.stay.signals;
        if !signals.has_faults() {
            return Vec::new();
        }
        let take = |(block, is_taken): (usize, &mut bool)| {
            let fault = (!*is_taken).then(|| signals.fault(block))??;
            *is_taken = true;
            Some(fault)
        };
        let mut is_taken = self.is_taken.lock();
        is_taken.iter_mut().enumerate().filter_map(take).collect()
    }

    fn has_ended(&self) -> Result<bool> {
        let has_ended = self.stay.has_ended()?;
        if has_ended {
            self.show_prints();
        }
        Ok(has_ended)
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.abort();
        if self.stay.await_end().is_ok() {
            self.show_prints();
        }
    }
}
