//! A call that is handed a stream, and the launches that it makes there.
//!
//! They are all one step. The first launch has the step's guards, and each later one is guarded by
//! the one before, so the last one's verdict is that of the step.

use std::cell::RefCell;
use std::ffi::c_void;

use warploom_hal::{Buffer, Error, Event, Launch, Order, Report, Result, Stream, StreamCall};

use crate::device::CudaDevice;
use crate::faults::{Verdict, Verdicts};
use crate::launch::KernelLaunch;
use crate::parking::{Claim, Need, Vacancy};
use crate::schedule::{Loan, Operation, Route, Slot};
use crate::step::LoneStep;
use crate::unit::Portion;

/// # Safety
///
/// As for [`Foreign::on_stream`](warploom_hal::Foreign::on_stream).
pub(super) unsafe fn lend(
    device: &CudaDevice,
    portion: Portion,
    call: StreamCall<'_>,
    buffers: Vec<Buffer>,
    order: Order<'_>,
) -> Result<Event> {
    // The call may free memory or load a kernel, so it starts with no launch resident and claims the
    // whole GPU. It keeps no vacancy, as it may also wait for such a launch.
    let claim = Claim::new(&device.portion(None).territory, Need::Whole);
    drop(Vacancy::unless_stuck());
    let called = Called {
        _claim: Claim::new(&portion.territory, Need::Whole),
        portion,
        launches: Vec::new(),
        verdict: None,
        step: LoneStep::default(),
        _buffers: buffers,
    };
    device.scheduler.lend(called, order, |loan, called| {
        let (called, _claim) = (RefCell::new(called), claim);
        call(&Lent {
            device,
            loan,
            called,
        });
    })
}

/// What a call has put on its stream, and what follows it there.
struct Called {
    portion: Portion,
    /// Each is kept even if it could be queued only in part.
    launches: Vec<(KernelLaunch, Result<()>)>,
    /// That of the last launch.
    verdict: Option<Verdict>,
    step: LoneStep,
    _buffers: Vec<Buffer>,
    _claim: Claim,
}

impl Operation for Called {
    fn route(&self) -> Route {
        Route::Compute(self.portion.lanes.clone())
    }

    fn queue(&mut self, slot: &Slot<'_>) -> Result<Verdicts> {
        let relay = || self.step.relay(slot, slot.verdicts());
        self.verdict
            .take()
            .map_or_else(relay, Ok)
            .map(Verdicts::All)
    }

    unsafe fn finish(&mut self) -> Report {
        let queued = self
            .launches
            .iter_mut()
            .filter(|(_, queued)| queued.is_ok());
        // SAFETY: each was queued with no error, before the marker that the device has passed.
        let faults = queued.flat_map(|(launch, _)| unsafe { launch.finish() }.faults);
        Report {
            faults: faults.collect(),
            ..Report::default()
        }
    }
}

struct Lent<'a> {
    device: &'a CudaDevice,
    loan: &'a Loan<'a>,
    called: RefCell<&'a mut Called>,
}

impl Stream for Lent<'_> {
    fn raw(&self) -> *mut c_void {
        self.loan.raw()
    }

    unsafe fn launch(&self, launch: Launch) -> Result<()> {
        if launch.venue.seat.is_some() {
            return Err(Error::Invalid(
                "a launch on a lent stream cannot meet other places".to_owned(),
            ));
        }
        let called = &mut **self.called.borrow_mut();
        // SAFETY: the caller vouches for the kernel and for the call's order.
        let mut launch = unsafe { KernelLaunch::new(self.device, launch, &called.portion) }?;
        let queued = self.loan.with_slot(|slot| {
            let guards =
                (called.verdict.clone()).map_or_else(|| slot.verdicts(), |last| vec![last]);
            called.verdict = Some(launch.queue_guarded(slot, guards)?);
            Ok(())
        });
        called.launches.push((launch, queued.clone()));
        queued
    }
}
