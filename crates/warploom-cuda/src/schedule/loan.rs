//! A stream that is lent to code which is not ours.

use std::ffi::c_void;
use std::sync::Arc;

use parking_lot::MutexGuard;
use warploom_hal::{Error, Event, Guard, Order, Result};

use super::dispatch::{Berth, Job};
use super::tracks::Track;
use super::{Operation, Route, Scheduler, Slot, Work, lanes};

/// What a borrower can do with a lane.
pub(crate) struct Loan<'a> {
    scheduler: &'a Scheduler,
    track: &'a Track,
    event: &'a Event,
    guards: &'a [Guard],
}

impl Loan<'_> {
    pub fn raw(&self) -> *mut c_void {
        self.track.stream.raw().cast()
    }

    /// Lets `queue` put a part of the borrower's work on the lane, with a serial number of its own.
    pub fn with_slot<T>(&self, queue: impl FnOnce(&Slot<'_>) -> Result<T>) -> Result<T> {
        let Self {
            scheduler,
            track,
            event,
            guards,
        } = *self;
        let (mut lanes, current) = (scheduler.lanes.lock(), scheduler.context.enter()?);
        let serial = lanes.next_serial();
        queue(&Slot::new(scheduler, current, track, serial, event, guards))
    }
}

impl Scheduler {
    /// Lends `call` a stream that waits for `order`, and then queues `operation` there. It blocks
    /// while any of the order is held, as no stream can wait for that.
    pub fn lend<O: Operation>(
        self: &Arc<Self>,
        mut operation: O,
        order: Order<'_>,
        call: impl FnOnce(&Loan<'_>, &mut O),
    ) -> Result<Event> {
        let Route::Compute(pool) = operation.route() else {
            unreachable!("the lanes for copies are never lent")
        };
        let queued = |event| Work::of(event).wait_until_queued();
        let points = lanes::uncovered(order.after.iter().filter_map(queued).collect());
        let mut lanes = self.lanes.lock();
        let lane = lanes.choose(pool, &points, &[]);
        let berth = self.berth(&mut lanes, lane, &points, order.timing)?;
        let event = Work::begin(self);
        let loan = Loan {
            scheduler: self,
            track: &berth.track,
            event: &event,
            guards: order.guards,
        };
        lanes.lend(lane);
        MutexGuard::unlocked(&mut lanes, || call(&loan, &mut operation));
        lanes.take_back(lane);

        // The call may have made another context current.
        let berth = (self.context.enter()).map(|current| Berth { current, ..berth });
        let job = Job::new(event.clone(), operation, order);
        self.queue(lanes, berth.map_err(Error::from), job)?;
        Ok(event)
    }
}
