//! The end of a job, which threads and other jobs wait for.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Condvar, Mutex};
use warploom_hal::{Result, Signal};

use super::{Job, Work, poll};

/// It holds nothing of its own job, so keeping it keeps no buffer alive.
pub(crate) struct Completion<W: Work> {
    /// Set under the lock, with release ordering, so whoever sees it sees the job's writes.
    done: AtomicBool,
    successors: Mutex<Vec<Arc<Job<W>>>>,
    signalled: Condvar,
}

impl<W: Work> Default for Completion<W> {
    fn default() -> Self {
        Self {
            done: AtomicBool::new(false),
            successors: Mutex::default(),
            signalled: Condvar::new(),
        }
    }
}

impl<W: Work> Completion<W> {
    /// Blocks `job` until this is signalled, unless it has been.
    pub(super) fn add_successor(&self, job: &Arc<Job<W>>) {
        if self.is_done() {
            return;
        }
        let mut successors = self.successors.lock();
        let is_repeat = successors.last().is_some_and(|last| Arc::ptr_eq(last, job));
        if !self.is_done() && !is_repeat {
            job.block();
            successors.push(Arc::clone(job));
        }
    }

    /// Wakes the waiting threads, and returns the jobs that this was blocking.
    pub(super) fn signal(&self) -> Vec<Arc<Job<W>>> {
        let mut successors = self.successors.lock();
        self.done.store(true, Ordering::Release);
        self.signalled.notify_all();
        mem::take(&mut successors)
    }
}

impl<W: Work> Signal for Completion<W> {
    fn is_done(&self) -> bool {
        self.done.load(Ordering::Acquire)
    }

    fn wait(&self) -> Result<()> {
        if poll(|| self.is_done().then_some(())).is_none() {
            let mut lock = self.successors.lock();
            self.signalled.wait_while(&mut lock, |_| !self.is_done());
        }
        Ok(())
    }
}
