//! The end of a job, as its event shows it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};
use warploom_hal::{Callback, Report, Result, Signal};

pub(super) struct Completion {
    /// For each step, whether it is known to be spoilt. Only the driver's thread uses them.
    spoilt: Box<[AtomicBool]>,
    state: Mutex<State>,
    has_ended: Condvar,
}

enum State {
    Pending(Vec<Callback>),
    Ended(Result<Report>),
}

impl Completion {
    pub fn new(steps: usize) -> Self {
        Self {
            spoilt: (0..steps).map(|_| AtomicBool::new(false)).collect(),
            state: Mutex::new(State::Pending(Vec::new())),
            has_ended: Condvar::new(),
        }
    }

    pub fn is_spoilt(&self, step: usize) -> bool {
        self.spoilt[step].load(Relaxed)
    }

    pub fn spoil(&self, step: usize) {
        self.spoilt[step].store(true, Relaxed);
    }

    /// Returns the callbacks that are now due.
    pub fn end(&self, outcome: Result<Report>) -> Vec<Callback> {
        let before = std::mem::replace(&mut *self.state.lock(), State::Ended(outcome));
        self.has_ended.notify_all();
        match before {
            State::Pending(callbacks) => callbacks,
            State::Ended(_) => unreachable!("a job ends once"),
        }
    }
}

impl Signal for Completion {
    fn is_done(&self) -> bool {
        matches!(*self.state.lock(), State::Ended(_))
    }

    fn wait(&self) {
        let is_pending = |state: &mut State| matches!(state, State::Pending(_));
        self.has_ended
            .wait_while(&mut self.state.lock(), is_pending);
    }

    fn on_done(&self, callback: Callback) -> bool {
        match &mut *self.state.lock() {
            State::Pending(callbacks) => callbacks.push(callback),
            State::Ended(_) => return false,
        }
        true
    }

    fn report(&self) -> Result<Report> {
        match &*self.state.lock() {
            State::Ended(outcome) => outcome.clone(),
            State::Pending(_) => unreachable!("jobs end in order"),
        }
    }
}
