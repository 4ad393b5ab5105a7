//! The state behind an [`Event`].

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::{mem, ptr};

use parking_lot::{Condvar, Mutex};
use warploom_hal::{Callback, Event, Report, Result, Signal};

use super::Scheduler;
use super::lanes::Point;
use crate::faults::{Verdict, Verdicts};

/// How far work has come. Work that the host does is never queued, and reaches both at its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Milestone {
    Queued,
    Ended,
}

enum Stage {
    Held,
    Queued(Arc<Point>),
    Ended(Result<Report>),
}

struct State {
    stage: Stage,
    verdicts: Verdicts,
    /// What the dispatcher is to do at each milestone.
    on_queued: Vec<Callback>,
    on_ended: Vec<Callback>,
    callbacks: Vec<Callback>,
}

/// Once it has ended it holds nothing of the device's, so any number may be kept.
pub(crate) struct Work {
    /// Live until the work has ended.
    scheduler: Weak<Scheduler>,
    /// Whether the stage is the last. It releases all that the host did to end the work.
    is_done: AtomicBool,
    state: Mutex<State>,
    moved_on: Condvar,
}

impl Work {
    /// Makes held work, which must be brought to an end.
    pub(super) fn begin(scheduler: &Arc<Scheduler>) -> Event {
        scheduler.flight.note_begun();
        Event::new(Arc::new(Self {
            scheduler: Arc::downgrade(scheduler),
            is_done: AtomicBool::new(false),
            state: Mutex::new(State {
                stage: Stage::Held,
                // Work is queued after its guards' sources, so this is never seen.
                verdicts: Verdicts::SPOILT,
                on_queued: Vec::new(),
                on_ended: Vec::new(),
                callbacks: Vec::new(),
            }),
            moved_on: Condvar::new(),
        }))
    }

    pub fn of(event: &Event) -> &Self {
        event.get()
    }

    pub(super) fn has_reached(&self, milestone: Milestone) -> bool {
        self.is_done() || milestone == Milestone::Queued && self.point().is_some()
    }

    /// Where it is, if it is on a lane.
    pub(super) fn point(&self) -> Option<Arc<Point>> {
        match &self.state.lock().stage {
            Stage::Queued(point) => Some(Arc::clone(point)),
            _ => None,
        }
    }

    /// Where it is, if it is on a lane of this scheduler's.
    pub(super) fn point_in(&self, scheduler: &Scheduler) -> Option<Arc<Point>> {
        self.point()
            .filter(|_| ptr::eq(self.scheduler.as_ptr(), scheduler))
    }

    /// Blocks while it is held, and gives its point unless it has ended.
    pub(super) fn wait_until_queued(&self) -> Option<Arc<Point>> {
        let is_held = |state: &mut State| matches!(state.stage, Stage::Held);
        self.moved_on.wait_while(&mut self.state.lock(), is_held);
        self.point()
    }

    pub(super) fn verdict(&self, step: usize) -> Verdict {
        self.state.lock().verdicts.on(step)
    }

    /// Has the dispatcher call `resume` once the work has reached `milestone`.
    pub(super) fn park(&self, scheduler: &Scheduler, milestone: Milestone, resume: Callback) {
        let mut state = self.state.lock();
        match (&state.stage, milestone) {
            (Stage::Held, Milestone::Queued) => state.on_queued.push(resume),
            (Stage::Held | Stage::Queued(_), Milestone::Ended) => {
                scheduler.flight.note_awaited();
                state.on_ended.push(resume);
            }
            _ => scheduler.dispatcher.post(resume),
        }
    }

    pub(super) fn set_queued(&self, scheduler: &Scheduler, point: Arc<Point>, verdicts: Verdicts) {
        let mut state = self.state.lock();
        // The watcher may have been quicker.
        if let Stage::Held = state.stage {
            (state.stage, state.verdicts) = (Stage::Queued(point), verdicts);
            (state.on_queued.drain(..)).for_each(|resume| scheduler.dispatcher.post(resume));
            self.moved_on.notify_all();
        }
    }

    /// Is called once, after all that the work follows has ended. The verdicts are settled.
    pub fn end(&self, scheduler: &Scheduler, report: Result<Report>, verdicts: Verdicts) {
        let state = &mut *self.state.lock();
        (state.stage, state.verdicts) = (Stage::Ended(report), verdicts);
        self.is_done.store(true, Ordering::Release);
        self.moved_on.notify_all();

        let awaited = state.on_ended.len() + state.callbacks.len();
        let parked = [&mut state.on_queued, &mut state.on_ended].map(mem::take);
        for resume in parked.into_iter().flatten() {
            scheduler.dispatcher.post(resume);
        }
        for callback in mem::take(&mut state.callbacks) {
            scheduler.callbacks.post(callback);
        }
        scheduler.flight.note_ended(awaited);
    }
}

impl Signal for Work {
    fn is_done(&self) -> bool {
        self.is_done.load(Ordering::Acquire)
    }

    /// Ends the work on this thread, which is quicker than being woken by the watcher.
    fn wait(&self) {
        if !self.is_done()
            && let Some(point) = self.wait_until_queued()
            && let Some(scheduler) = self.scheduler.upgrade()
        {
            let outcome = point.marker.wait();
            scheduler.flight.land(&scheduler, &point, &outcome);
        }
    }

    fn on_done(&self, callback: Callback) -> bool {
        let Some(scheduler) = self.scheduler.upgrade() else {
            return false;
        };
        let mut state = self.state.lock();
        if let Stage::Ended(_) = state.stage {
            return false;
        }
        scheduler.flight.note_awaited();
        state.callbacks.push(callback);
        true
    }

    fn report(&self) -> Result<Report> {
        self.wait();
        match &self.state.lock().stage {
            Stage::Ended(report) => report.clone(),
            _ => unreachable!("a wait lasts until the end"),
        }
    }
}
