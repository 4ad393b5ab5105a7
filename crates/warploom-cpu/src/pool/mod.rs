//! A pool of workers that runs jobs, each made of numbered items.
//!
//! A job's life:
//!
//! 1. **Ready.** It is posted on the [`board`], or handed on by a job that has ended. A worker
//!    keeps the first job that it is handed, with a warm cache, and posts any others.
//! 2. **Running.** The worker that begins it claims batches of its items, and posts it again as an
//!    invitation. Idle workers join its [`crew`] once it has lasted long enough to be worth the
//!    traffic, so a short job stays on one core with no estimate of its cost. A job of one item
//!    needs neither.
//! 3. **Done.** The worker that accounts for its last item ends it.
//!
//! Idle workers and waiting threads poll for a short while, yielding their core, and then sleep.

mod board;
mod crew;
mod worker;

use std::num::NonZero;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use board::Board;
pub(crate) use worker::Worker;

/// Generated code keeps whole warps of variables on the stack.
pub(crate) const STACK_BYTES: usize = 16 << 20;

/// How long a thread polls before it sleeps: a few times what a sleep and a wake-up cost.
const POLL_TIME: Duration = Duration::from_micros(100);

/// A job that is running. No call to it is made under a lock of the pool's.
pub(crate) trait Work: Sized + Send + Sync + 'static {
    /// A job that is ready to begin.
    type Job: Send;

    /// Memory that each worker keeps from one batch to the next.
    type Scratch: Default;

    /// Begins a job, or does all of it at once if it is not made of items.
    fn begin(job: Self::Job, worker: &mut Worker<'_, Self>) -> Option<Self>;

    /// How many items there are: at least 1.
    fn items(&self) -> u64;

    /// Runs a batch of items. Batches start in order, and `Break` skips those not yet started.
    fn run(&self, items: Range<u64>, scratch: &mut Self::Scratch) -> ControlFlow<()>;

    /// Runs once, after all the items. Other workers may hold `self` for a little longer.
    fn end(&self, worker: &mut Worker<'_, Self>);
}

/// The workers. Once the pool is dropped, which does not wait, they stop when they run out of jobs.
pub(crate) struct Pool<W: Work> {
    board: Arc<Board<W>>,
}

impl<W: Work> Pool<W> {
    pub fn new(workers: NonZero<usize>) -> io::Result<Self> {
        let board = Arc::new(Board::new(workers));
        let pool = Self { board };
        for number in 0..workers.get() {
            let board = Arc::clone(&pool.board);
            let builder = thread::Builder::new().name(format!("warploom-{number}"));
            builder
                .stack_size(STACK_BYTES)
                .spawn(move || Worker::serve(&board, number))?;
        }
        Ok(pool)
    }

    pub fn workers(&self) -> NonZero<usize> {
        self.board.workers
    }

    pub fn post(&self, job: W::Job) {
        self.board.post_ready(job);
    }
}

impl<W: Work> Drop for Pool<W> {
    fn drop(&mut self) {
        self.board.close();
    }
}

/// Tries `attempt` until it succeeds, or for [`POLL_TIME`].
pub(crate) fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let mut deadline = None;
    loop {
        if let Some(found) = attempt() {
            return Some(found);
        }
        let now = Instant::now();
        if now > *deadline.get_or_insert(now + POLL_TIME) {
            return None;
        }
        // With a worker on each core, the thread that we wait for may need this one.
        thread::yield_now();
    }
}

#[cfg(test)]
mod tests;
