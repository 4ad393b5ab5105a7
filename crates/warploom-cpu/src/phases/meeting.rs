//! Decides what launches do after a phase, where that depends on all of them.
//!
//! A launch that has finished a phase *arrives*, and has no claim on any worker until the meeting
//! begins its next. Once no launch is running, the thread that brought in the last settles the
//! *round*:
//!
//! - If all are at a barrier across places, they go on.
//! - If not, those are held. The ones at a grid barrier go on, and those that spin have a turn.
//!
//! A round is *calm* if no barrier opens and each block that ran has just finished a quiet sweep.
//! Such a sweep may have begun many barriers ago. But between two calm rounds with nothing stirred,
//! every block that can run has repeated itself on memory that did not change. That is a deadlock.

use std::any::Any;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use warploom_hal::{Meeting, Seat};
use warploom_ir::Reach;

use super::{Barrier, Grid};
use crate::launch::Verdict;

pub(crate) struct CpuMeeting {
    launches: usize,
    /// Set under the lock. Relaxed, since a launch that misses it sees it at a later barrier.
    has_broken_up: AtomicBool,
    /// It also carries each launch's writes to the phases that others begin later.
    state: Mutex<State>,
}

/// A launch between two phases.
pub(super) struct Arrival {
    pub grid: Arc<Grid>,
    pub rank: usize,
    /// That of the barrier at which its blocks are parked, or none if some spin.
    pub reach: Option<Reach>,
    pub is_stirred: bool,
}

#[derive(Default)]
struct State {
    /// The launches that are running, or have yet to become ready.
    awaited: usize,
    arrivals: Vec<Arrival>,
    /// Those that came to a barrier across places in an earlier round.
    held: Vec<Arrival>,
    /// Whether there has been a calm round since anything was last stirred.
    was_calm: bool,
}

impl CpuMeeting {
    pub fn new(launches: usize) -> Self {
        let state = State {
            awaited: launches,
            ..State::default()
        };
        Self {
            launches,
            has_broken_up: AtomicBool::new(false),
            state: Mutex::new(state),
        }
    }

    /// A launch's meeting and its rank there. One with no seat has a meeting to itself.
    pub(super) fn of(seat: Option<&Seat>) -> (Arc<Self>, usize) {
        let Some(Seat { meeting, rank }) = seat.cloned() else {
            return (Arc::new(Self::new(1)), 0);
        };
        let meeting: Arc<dyn Any + Send + Sync> = meeting;
        let meeting = meeting.downcast();
        (meeting.expect("a seat is at a meeting of the CPU's"), rank)
    }

    pub(super) fn is_solitary(&self) -> bool {
        self.launches == 1
    }

    pub(super) fn has_broken_up(&self) -> bool {
        self.has_broken_up.load(Relaxed)
    }

    pub(super) fn arrive(&self, arrival: Arrival) {
        let mut state = self.state.lock();
        state.was_calm &= !arrival.is_stirred;
        state.arrivals.push(arrival);
        self.count_off(&mut state);
    }

    /// Stops waiting for a launch whose threads have all returned.
    pub(super) fn depart(&self) {
        let mut state = self.state.lock();
        state.was_calm = false;
        self.count_off(&mut state);
    }

    /// Ends the launches that are waiting, and the others as they arrive.
    pub(super) fn break_up(&self) {
        let mut state = self.state.lock();
        self.has_broken_up.store(true, Relaxed);
        state.dismiss();
    }

    fn count_off(&self, state: &mut State) {
        if self.has_broken_up() {
            return state.dismiss();
        }
        state.awaited -= 1;
        if state.awaited == 0 {
            state.settle();
        }
    }
}

impl Meeting for CpuMeeting {
    fn withdraw(&self, _rank: usize) {
        self.break_up();
    }
}

impl State {
    fn settle(&mut self) {
        let is_across_places = |arrival: &Arrival| arrival.reach == Some(Reach::Places);
        if self.arrivals.iter().all(is_across_places) {
            self.was_calm &= self.held.is_empty();
            self.arrivals.append(&mut self.held);
            return self.release();
        }
        for arrival in (self.arrivals).extract_if(.., |arrival| is_across_places(arrival)) {
            // Its blocks cannot finish their sweeps, to say whether those were quiet.
            self.was_calm = false;
            self.held.push(arrival);
        }
        let is_calm = |arrival: &Arrival| arrival.reach.is_none() && !arrival.is_stirred;
        if self.arrivals.iter().all(is_calm) && mem::replace(&mut self.was_calm, true) {
            self.arrivals.sort_unstable_by_key(|arrival| arrival.rank);
            self.arrivals.remove(0).grid.end_in_deadlock();
            return self.dismiss();
        }
        self.release();
    }

    fn release(&mut self) {
        self.awaited = self.arrivals.len();
        for Arrival { grid, reach, .. } in self.arrivals.drain(..) {
            grid.begin_phase(reach.map_or(Barrier::Shut, |_| Barrier::Open));
        }
    }

    fn dismiss(&mut self) {
        for arrival in self.arrivals.drain(..).chain(self.held.drain(..)) {
            arrival.grid.end(Verdict::Spoilt);
        }
    }
}
