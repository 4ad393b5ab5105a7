//! The work that is on lanes, and the watcher, which sees it end.
//!
//! Whoever finds that the device has passed a point *lands* all the work that the point's clock
//! covers, oldest first. So the host's part of each, such as showing prints, is done in order, and
//! one query ends any amount of work. The watcher polls, as a blocking wait for one lane would miss
//! the others, and a host function would cost each stream 25 µs.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use warploom_hal::{Event, Report, Result};

use super::lanes::Point;
use super::stopwatch::Start;
use super::{Operation, Scheduler, Work};
use crate::faults::Verdicts;

/// While something awaits an end, the watcher spins for this long after each sign of life.
const SPIN: Duration = Duration::from_micros(200);

/// Otherwise it naps, for longer as the device stays quiet.
const MIN_NAP: Duration = Duration::from_micros(100);
const MAX_NAP: Duration = Duration::from_millis(1);

/// It goes on napping for this long with nothing in flight, so that launches seldom have to wake it.
const LINGER: Duration = Duration::from_millis(20);

pub(super) struct Flying {
    pub event: Event,
    pub point: Arc<Point>,
    pub operation: Box<dyn Operation>,
    pub queued: Result<Verdicts>,
    pub start: Option<Start>,
}

#[derive(Default)]
struct Board {
    lanes: Vec<VecDeque<Flying>>,
    is_watcher_asleep: bool,
    is_closed: bool,
}

#[derive(Default)]
pub(super) struct Flight {
    board: Mutex<Board>,
    alert: Condvar,
    /// Held while work lands, so that none is shown to be done before what it follows.
    runway: Mutex<()>,
    /// Work that has not ended, be it held or in flight.
    unfinished: AtomicUsize,
    /// Callbacks and held work that wait for an end. It is only a hint.
    awaited: AtomicUsize,
}

impl Flight {
    pub fn note_begun(&self) {
        self.unfinished.fetch_add(1, Ordering::Relaxed);
    }

    pub fn note_awaited(&self) {
        if self.awaited.fetch_add(1, Ordering::Relaxed) == 0 {
            self.alert.notify_one();
        }
    }

    pub fn note_ended(&self, awaited: usize) {
        self.awaited.fetch_sub(awaited, Ordering::Relaxed);
        // Releases the errands that the end has posted, which so come before their crews' joins.
        self.unfinished.fetch_sub(1, Ordering::Release);
    }

    pub fn add(&self, flying: Flying) {
        let mut board = self.board.lock();
        let lane = flying.point.lane;
        if lane >= board.lanes.len() {
            board.lanes.resize_with(lane + 1, VecDeque::new);
        }
        board.lanes[lane].push_back(flying);
        if board.is_watcher_asleep || self.awaited.load(Ordering::Relaxed) > 0 {
            self.alert.notify_one();
        }
    }

    /// Lets the watcher go once all work has ended.
    pub fn close(&self) {
        self.board.lock().is_closed = true;
        self.alert.notify_one();
    }

    /// Ends all the work up to a point that the device has passed, or with an error, never will.
    pub fn land(&self, scheduler: &Scheduler, point: &Point, outcome: &Result<()>) {
        let _runway = self.runway.lock();
        let mut landing = Vec::new();
        for lane in &mut self.board.lock().lanes {
            let covered = lane.partition_point(|flying| point.clock.covers(&flying.point));
            landing.extend(lane.drain(..covered));
        }
        landing.sort_by_key(|flying| flying.point.serial);
        for flying in landing {
            let event = flying.event.clone();
            // SAFETY: the clock covers only what the point follows.
            let finished = outcome
                .clone()
                .and_then(|()| unsafe { flying.finish(scheduler) });
            match finished {
                Ok((report, verdicts)) => Work::of(&event).end(scheduler, Ok(report), verdicts),
                Err(error) => Work::of(&event).end(scheduler, Err(error), Verdicts::SPOILT),
            }
        }
    }

    pub fn watch(&self, scheduler: &Scheduler) {
        let mut last_sign = Instant::now();
        loop {
            let lanes = self.board.lock().lanes.len();
            for lane in 0..lanes {
                if let Some((point, outcome)) = self.last_passed(lane) {
                    self.land(scheduler, &point, &outcome);
                    last_sign = Instant::now();
                }
            }
            let (quiet, mut board) = (last_sign.elapsed(), self.board.lock());
            if board.is_closed && self.unfinished.load(Ordering::Acquire) == 0 {
                return;
            }
            let is_empty = board.lanes.iter().all(VecDeque::is_empty);
            if is_empty && quiet > LINGER && !board.is_closed {
                board.is_watcher_asleep = true;
                self.alert.wait(&mut board);
                board.is_watcher_asleep = false;
                last_sign = Instant::now();
            } else if !is_empty && quiet < SPIN && self.awaited.load(Ordering::Relaxed) > 0 {
                drop(board);
                thread::yield_now();
            } else {
                let nap = (quiet / 8).clamp(MIN_NAP, MAX_NAP);
                if !self.alert.wait_for(&mut board, nap).timed_out() {
                    last_sign = Instant::now();
                }
            }
        }
    }

    /// Finds by bisection how far a lane has got. Other threads may land work meanwhile, which can
    /// only make the answer an earlier point than it might be.
    fn last_passed(&self, lane: usize) -> Option<(Arc<Point>, Result<()>)> {
        let point_at = |index| Some(Arc::clone(&self.board.lock().lanes[lane].get(index)?.point));
        let (mut low, mut high) = (0, self.board.lock().lanes[lane].len());
        // The oldest comes first, so that a lane which has not moved costs one query.
        let (mut probe, mut found) = (0, None);
        while low < high
            && let Some(point) = point_at(probe)
        {
            match point.marker.is_passed() {
                Ok(true) => (low, found) = (probe + 1, Some((point, Ok(())))),
                Ok(false) => high = probe,
                Err(lost) => return found.or(Some((point, Err(lost)))),
            }
            probe = low.midpoint(high);
        }
        found
    }
}

impl Flying {
    /// # Safety
    ///
    /// The device has passed its point, and all that it follows has ended.
    unsafe fn finish(mut self, scheduler: &Scheduler) -> Result<(Report, Verdicts)> {
        let verdicts = self.queued?;
        // SAFETY: it was queued with no error, and the caller has seen it finish.
        let (mut report, verdicts) = unsafe { (self.operation.finish(), verdicts.settle()) };
        let stop = |start| scheduler.stopwatch.stop(start, &self.point.marker).ok();
        report.time = self.start.and_then(stop);
        Ok((report, verdicts))
    }
}
