//! Runs the hal's work on the pool, in the order that its events ask for.
//!
//! The life of a [`Submission`]:
//!
//! 1. **Waiting.** It sits in the successor list of each unfinished [`Completion`] that it follows.
//! 2. **Starting.** Whoever takes away its last blocker makes a [`Job`] of it. All the sources of
//!    its guards have ended by then, so the worker reads from them which steps are spoilt.
//! 3. **Running.** Each step is a job once it is ready. A spoilt one ends as soon as it begins.
//! 4. **Done.** The worker that ends its last step lets go of its buffers, signals its completion,
//!    passes on its successors, and only then runs the callbacks.
//!
//! A device has a queue, and so has each of its units. Work may follow that of any other queue,
//! and runs only on the pool of its own, which it keeps open.

mod checked;
mod completion;
mod cooperative;
mod job;
mod submission;

use std::io;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use warploom_hal::{Buffer, Event, Order};

use crate::cycles::Residence;
pub(crate) use checked::checked_meeting;
use completion::Completion;
use job::{Job, RunningStep};
pub(crate) use submission::Body;
use submission::Submission;

type Pool = crate::pool::Pool<RunningStep>;
type Worker<'a> = crate::pool::Worker<'a, RunningStep>;

#[derive(Clone)]
pub(crate) struct Queue {
    pool: Arc<Pool>,
    residence: Arc<Residence>,
    waits: Arc<AtomicU64>,
}

impl Queue {
    pub fn new(workers: NonZero<usize>) -> io::Result<Self> {
        Ok(Self {
            pool: Arc::new(Pool::new(workers)?),
            residence: Arc::new(Residence::new(workers)),
            waits: Arc::default(),
        })
    }

    /// A queue with workers of its own, whose waits count as this one's.
    pub fn branch(&self, workers: NonZero<usize>) -> io::Result<Self> {
        let waits = Arc::clone(&self.waits);
        Self::new(workers).map(|queue| Self { waits, ..queue })
    }

    pub fn workers(&self) -> NonZero<usize> {
        self.pool.workers()
    }

    /// Where its resident launches run, which follow no other work and need none of its workers.
    pub fn residence(&self) -> &Residence {
        &self.residence
    }

    /// # Safety
    ///
    /// `buffers` has all that `body` names, and the hal's promises for such work hold.
    pub unsafe fn submit(&self, body: Body, buffers: Vec<Buffer>, order: Order<'_>) -> Event {
        let pool = Arc::clone(&self.pool);
        let submission = Submission::new(pool, body, buffers, order);
        let event = Event::new(Arc::clone(&submission.completion));
        for predecessor in order.after {
            if predecessor.get::<Completion>().add_successor(&submission) {
                self.waits.fetch_add(1, Relaxed);
            }
        }
        if submission.unblock() {
            self.pool.post(Job::Start(submission));
        }
        event
    }

    /// How many times work has had to wait for other work.
    pub fn waits(&self) -> u64 {
        self.waits.load(Relaxed)
    }
}
