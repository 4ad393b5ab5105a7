//! The end of some work, which threads and other work wait for.

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Condvar, Mutex};
use warploom_hal::{Callback, Report, Result, Signal};

use super::{Submission, Worker};
use crate::pool::poll;

/// It holds nothing of its own work, so keeping it keeps no buffer and no other event alive.
#[derive(Default)]
pub(super) struct Completion {
    /// Leaves the submission's bare allocation to be freed with the event, and so mostly by the thread
    /// that made it. Freeing it on a worker would contend for that thread's heap.
    _allocation: Weak<Submission>,
    /// Set under the lock. Whoever sees it sees the work's writes.
    ending: OnceLock<Ending>,
    waiters: Mutex<Waiters>,
    signalled: Condvar,
}

pub(super) struct Ending {
    pub report: Report,
    /// The spoilt steps, lowest first.
    pub spoilt: Vec<usize>,
}

#[derive(Default)]
struct Waiters {
    successors: Vec<Arc<Submission>>,
    callbacks: Vec<Callback>,
}

impl Completion {
    pub fn of(submission: &Weak<Submission>) -> Self {
        Self {
            _allocation: Weak::clone(submission),
            ..Self::default()
        }
    }

    /// Whether the work has ended, and this step of it was not spoilt.
    pub fn ended_sound(&self, step: usize) -> bool {
        let ending = self.ending.get();
        ending.is_some_and(|ending| ending.spoilt.binary_search(&step).is_err())
    }

    /// Blocks `successor` until this is signalled. Returns false if there was no need.
    pub fn add_successor(&self, successor: &Arc<Submission>) -> bool {
        if self.is_done() {
            return false;
        }
        let successors = &mut self.waiters.lock().successors;
        let is_repeat = (successors.last()).is_some_and(|last| Arc::ptr_eq(last, successor));
        if self.is_done() || is_repeat {
            return false;
        }
        successor.block();
        successors.push(Arc::clone(successor));
        true
    }

    /// Shows the work to be done, and sets going all that waited for that.
    pub fn signal(&self, ending: Ending, worker: &mut Worker<'_>) {
        let waiters = {
            let mut waiters = self.waiters.lock();
            assert!(self.ending.set(ending).is_ok(), "work ends once");
            mem::take(&mut *waiters)
        };
        self.signalled.notify_all();
        for successor in waiters.successors {
            if successor.unblock() {
                successor.pass_to_its_pool(worker);
            }
        }
        for callback in waiters.callbacks {
            worker.stand_aside();
            // The panic hook has had its say, and other work still needs this worker.
            let _ = panic::catch_unwind(AssertUnwindSafe(callback));
        }
    }
}

impl Signal for Completion {
    fn is_done(&self) -> bool {
        self.ending.get().is_some()
    }

    fn wait(&self) {
        if poll(|| self.ending.get()).is_none() {
            let mut waiters = self.waiters.lock();
            self.signalled.wait_while(&mut waiters, |_| !self.is_done());
        }
    }

    fn on_done(&self, callback: Callback) -> bool {
        let mut waiters = self.waiters.lock();
        let is_pending = !self.is_done();
        if is_pending {
            waiters.callbacks.push(callback);
        }
        is_pending
    }

    fn report(&self) -> Result<Report> {
        let ending = self
            .ending
            .get()
            .expect("a report is of work that has ended");
        Ok(ending.report.clone())
    }
}
