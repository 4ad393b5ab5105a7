//! The way from a submission to a stream.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::MutexGuard;
use warploom_hal::{Callback, Error, Event, Guard, Order, Result, Timing};

use super::flight::Flying;
use super::lanes::{self, Lanes, Point};
use super::stopwatch::Start;
use super::tracks::Track;
use super::work::Milestone;
use super::{Operation, Route, Scheduler, Slot, Work};
use crate::driver::{Current, Marker};
use crate::faults::Verdicts;

/// Work that is yet to be queued.
pub(super) struct Job {
    event: Event,
    operation: Box<dyn Operation>,
    /// What it follows on the device.
    after: Vec<Event>,
    /// What must have ended before it is queued.
    awaits: Vec<Event>,
    guards: Vec<Guard>,
    timing: Timing,
}

impl Job {
    pub fn new(event: Event, operation: impl Operation, order: Order<'_>) -> Self {
        let unfinished = order.after.iter().filter(|event| !event.is_done());
        Self {
            event,
            operation: Box::new(operation),
            after: unfinished.cloned().collect(),
            awaits: Vec::new(),
            guards: order.guards.to_vec(),
            timing: order.timing,
        }
    }
}

/// A lane that has been made to wait for all that some work follows.
pub(super) struct Berth {
    pub current: Current,
    pub lane: usize,
    pub track: Arc<Track>,
    pub start: Option<Start>,
    /// Taken beforehand, so that no kernel is left with nothing to mark its end.
    pub end: Marker,
}

impl Scheduler {
    /// Queues an operation, or holds it.
    pub fn submit(self: &Arc<Self>, operation: impl Operation, order: Order<'_>) -> Result<Event> {
        let event = Work::begin(self);
        let mut job = Job::new(event.clone(), operation, order);
        if job.operation.prints() {
            job.awaits.extend(self.log_turns.take(&event));
        }
        if job.operation.must_await_order() {
            job.awaits.append(&mut job.after);
        }
        self.advance(job).map(|()| event)
    }

    /// Makes work that the host does. Once all of `after` has ended, `start` is given it, and sees
    /// to it that it [ends](Work::end).
    pub fn on_host(
        self: &Arc<Self>,
        after: &[Event],
        start: impl FnOnce(Event) + Send + 'static,
    ) -> Event {
        let event = Work::begin(self);
        let same = event.clone();
        self.when_ended(after.to_vec(), Box::new(|| start(same)));
        event
    }

    fn when_ended(self: &Arc<Self>, mut events: Vec<Event>, then: Callback) {
        events.retain(|event| !event.is_done());
        let Some(last) = events.pop() else {
            return then();
        };
        let this = Arc::clone(self);
        let resume = Box::new(move || this.when_ended(events, then));
        Work::of(&last).park(self, Milestone::Ended, resume);
    }

    /// Queues a job, or parks it on something that it lacks. An error is also in its report.
    fn advance(self: &Arc<Self>, mut job: Job) -> Result<()> {
        let lacks = |events: &[Event], milestone| {
            let is_late = |event: &&Event| !Work::of(event).has_reached(milestone);
            events
                .iter()
                .rfind(is_late)
                .map(|event| (event.clone(), milestone))
        };
        let lacked = lacks(&job.awaits, Milestone::Ended);
        if let Some((event, milestone)) = lacked.or_else(|| lacks(&job.after, Milestone::Queued)) {
            let this = Arc::clone(self);
            let resume = Box::new(move || drop(this.advance(job)));
            Work::of(&event).park(self, milestone, resume);
            return Ok(());
        }

        let mut lanes = self.lanes.lock();
        job.after.extend(job.operation.predecessor());
        let points = job.after.iter().filter_map(|event| Work::of(event).point());
        let points = lanes::uncovered(points.collect());
        let lane = match job.operation.route() {
            Route::Compute(pool) => {
                let companions = job.operation.companions();
                let here = companions
                    .iter()
                    .filter_map(|event| Work::of(event).point_in(self));
                Some(lanes.choose(pool, &points, &here.collect::<Vec<_>>()))
            }
            Route::Copy(direction) => lanes.choose_for_copy(direction, &points),
        };
        let Some(lane) = lane else {
            drop(lanes);
            job.awaits.append(&mut job.after);
            return self.advance(job);
        };
        let berth = self.berth(&mut lanes, lane, &points, job.timing);
        self.queue(lanes, berth, job)
    }

    pub(super) fn berth(
        &self,
        lanes: &mut Lanes,
        lane: usize,
        points: &[Arc<Point>],
        timing: Timing,
    ) -> Result<Berth> {
        let (current, track) = (self.context.enter()?, lanes.track(lane));
        let stream = &track.stream;
        for point in points {
            if !lanes.implies(lane, point) {
                stream.follow(current, &point.marker)?;
                self.waits.fetch_add(1, Ordering::Relaxed);
            }
            lanes.note_follows(lane, point);
        }
        let (start, markers) = match timing {
            Timing::Off => (None, &self.markers),
            Timing::On => (
                Some(self.stopwatch.start(current, stream)?),
                &self.stopwatch.markers,
            ),
        };
        Ok(Berth {
            current,
            lane,
            track,
            start,
            end: markers.take(current)?,
        })
    }

    pub(super) fn queue(
        &self,
        mut lanes: MutexGuard<'_, Lanes>,
        berth: Result<Berth>,
        mut job: Job,
    ) -> Result<()> {
        let mut berth = match berth {
            Ok(berth) => berth,
            Err(error) => return self.abandon(lanes, job, error),
        };
        let (current, lane, serial) = (berth.current, berth.lane, lanes.next_serial());
        let slot = Slot::new(self, current, &berth.track, serial, &job.event, &job.guards);
        // After an error the marker is still recorded: it covers what was queued before the error,
        // and passes the order on.
        let queued = job.operation.queue(&slot);
        if let Err(failure) = slot.stream.record(current, &mut berth.end) {
            let _ = slot.stream.synchronize(current);
            return self.abandon(lanes, job, failure.into());
        }
        let point = lanes.append(lane, serial, berth.end);
        let verdicts = queued.clone().unwrap_or(Verdicts::SPOILT);
        self.flight.add(Flying {
            event: job.event.clone(),
            point: Arc::clone(&point),
            operation: job.operation,
            queued: queued.clone(),
            start: berth.start,
        });
        Work::of(&job.event).set_queued(self, point, verdicts);
        queued.map(drop)
    }

    /// Ends a job that can have no marker, which means that the device is as good as lost.
    fn abandon(&self, lanes: MutexGuard<'_, Lanes>, job: Job, error: Error) -> Result<()> {
        drop(lanes);
        job.after.iter().for_each(|event| event.wait());
        drop(job.operation);
        Work::of(&job.event).end(self, Err(error.clone()), Verdicts::SPOILT);
        Err(error)
    }
}
