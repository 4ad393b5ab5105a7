//! Where idle workers find jobs.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::crew::Crew;
use super::{Work, poll};

/// How long a job runs alone. A shorter one would lose more to moving its data between caches
/// than it gained from a second core.
const JOIN_DELAY: Duration = Duration::from_micros(3);

pub(super) enum Notice<W: Work> {
    /// A job for the reader to begin.
    Ready(W::Job),
    /// A job for the reader to join.
    Running(Arc<Crew<W>>),
}

pub(super) struct Board<W: Work> {
    pub workers: NonZero<usize>,
    notices: Mutex<Notices<W>>,
    /// Lets polling workers leave the lock alone. Relaxed, since it is only a hint: a worker
    /// looks under the lock before it sleeps.
    has_notices: AtomicBool,
    posted: Condvar,
}

struct Notices<W: Work> {
    ready: VecDeque<W::Job>,
    /// Each with the time from which it may be joined, oldest first.
    running: Vec<(Instant, Arc<Crew<W>>)>,
    /// The workers that are not asleep, any of which may yet post a job.
    awake: usize,
    /// Those of them that are looking for a job, and look again before they sleep.
    polling: usize,
    is_closed: bool,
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
                awake: 0,
                polling: 0,
                is_closed: false,
            }),
            has_notices: AtomicBool::new(false),
            posted: Condvar::new(),
        }
    }

    /// Counts a worker that has started.
    pub fn enlist(&self) {
        self.notices.lock().awake += 1;
    }

    pub fn post_ready(&self, job: W::Job) {
        let is_unattended = self.edit(self.notices.lock(), |notices| {
            notices.ready.push_back(job);
            notices.ready.len() > notices.polling
        });
        // Waking a worker costs more than a short job does.
        if is_unattended {
            self.posted.notify_one();
        }
    }

    /// Invites the other workers to a job that has begun.
    pub fn invite(&self, crew: &Arc<Crew<W>>) {
        let invitation = (Instant::now() + JOIN_DELAY, Arc::clone(crew));
        self.edit(self.notices.lock(), |notices| {
            notices.running.push(invitation)
        });
        self.posted.notify_all();
    }

    /// Takes down the invitation to a job whose items have all been claimed.
    pub fn withdraw(&self, crew: &Arc<Crew<W>>) {
        self.edit(self.notices.lock(), |notices| {
            (notices.running).retain(|(_, other)| !Arc::ptr_eq(crew, other));
        });
    }

    /// Waits for something to do. There is nothing more once the board is closed and empty, and
    /// all the workers are idle.
    pub fn next(&self) -> Option<Notice<W>> {
        self.notices.lock().polling += 1;
        loop {
            if let Some(notice) = poll(|| self.take()) {
                return Some(notice);
            }
            let mut notices = self.notices.lock();
            if notices.is_empty() {
                notices.awake -= 1;
                notices.polling -= 1;
                if notices.is_closed && notices.awake == 0 {
                    // A sleeper wakes, finds the same, and wakes the next.
                    self.posted.notify_one();
                    return None;
                }
                self.posted.wait(&mut notices);
                notices.awake += 1;
                notices.polling += 1;
            }
        }
    }

    /// A hint that there is something to do.
    pub fn has_notices(&self) -> bool {
        self.has_notices.load(Relaxed)
    }

    fn take(&self) -> Option<Notice<W>> {
        if !self.has_notices() {
            return None;
        }
        self.edit(self.notices.try_lock()?, |notices| {
            let notice = notices.ready.pop_front().map(Notice::Ready).or_else(|| {
                let (from, crew) = notices.running.first()?;
                (*from <= Instant::now()).then(|| Notice::Running(Arc::clone(crew)))
            })?;
            notices.polling -= 1;
            Some(notice)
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

    /// Says that only workers will post from now on.
    pub fn close(&self) {
        self.notices.lock().is_closed = true;
        self.posted.notify_one();
    }
}
