//! Where idle workers find jobs.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{Job, Work, poll};

/// How long a job runs alone. A shorter one would lose more to moving its data between caches
/// than it gained from a second core.
const JOIN_DELAY: Duration = Duration::from_micros(3);

pub(super) enum Notice<W: Work> {
    /// A job for the reader to start.
    Ready(Arc<Job<W>>),
    /// A job for the reader to join.
    Running(Arc<Job<W>>),
}

pub(super) struct Board<W: Work> {
    pub workers: NonZero<usize>,
    notices: Mutex<Notices<W>>,
    /// Lets polling workers leave the lock alone. Relaxed, since it is only a hint: a worker
    /// looks under the lock before it sleeps.
    has_notices: AtomicBool,
    /// Set under the lock, for the same reason.
    closed: AtomicBool,
    posted: Condvar,
}

struct Notices<W: Work> {
    ready: VecDeque<Arc<Job<W>>>,
    /// Each with the time from which it may be joined, oldest first.
    running: Vec<(Instant, Arc<Job<W>>)>,
}

impl<W: Work> Notices<W> {
    fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.running.is_empty()
    }
}

impl<W: Work> Board<W> {
    pub fn new(workers: NonZero<usize>) -> Self {
        Self {
            workers,
            notices: Mutex::new(Notices {
                ready: VecDeque::new(),
                running: Vec::new(),
            }),
            has_notices: AtomicBool::new(false),
            closed: AtomicBool::new(false),
            posted: Condvar::new(),
        }
    }

    pub fn post_ready(&self, job: Arc<Job<W>>) {
        self.edit(self.notices.lock(), |notices| notices.ready.push_back(job));
        self.posted.notify_one();
    }

    /// Invites the other workers to a job that has started. Returns whether there are any.
    pub fn invite(&self, job: &Arc<Job<W>>) -> bool {
        if self.workers.get() == 1 {
            return false;
        }
        let invitation = (Instant::now() + JOIN_DELAY, Arc::clone(job));
        self.edit(self.notices.lock(), |notices| {
            notices.running.push(invitation)
        });
        self.posted.notify_all();
        true
    }

    /// Takes down the invitation to a job whose items have all been claimed.
    pub fn withdraw(&self, job: &Arc<Job<W>>) {
        self.edit(self.notices.lock(), |notices| {
            (notices.running).retain(|(_, other)| !Arc::ptr_eq(job, other));
        });
    }

    /// Waits for something to do. There is nothing more once the board is closed and empty.
    pub fn next(&self) -> Option<Notice<W>> {
        loop {
            if let Some(notice) = poll(|| self.take()) {
                return Some(notice);
            }
            let mut notices = self.notices.lock();
            if notices.is_empty() {
                if self.is_closed() {
                    return None;
                }
                self.posted.wait(&mut notices);
            }
        }
    }

    fn take(&self) -> Option<Notice<W>> {
        if !self.has_notices.load(Relaxed) {
            return None;
        }
        self.edit(self.notices.try_lock()?, |notices| {
            if let Some(job) = notices.ready.pop_front() {
                return Some(Notice::Ready(job));
            }
            let (from, job) = notices.running.first()?;
            (*from <= Instant::now()).then(|| Notice::Running(Arc::clone(job)))
        })
    }

    fn edit<T>(
        &self,
        mut notices: MutexGuard<'_, Notices<W>>,
        change: impl FnOnce(&mut Notices<W>) -> T,
    ) -> T {
        let result = change(&mut notices);
        self.has_notices.store(!notices.is_empty(), Relaxed);
        result
    }

    /// Makes the workers skip what is left, and then end.
    pub fn close(&self) {
        self.edit(self.notices.lock(), |_| self.closed.store(true, Relaxed));
        self.posted.notify_all();
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }
}
