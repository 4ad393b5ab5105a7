//! A pool of workers that runs a graph of jobs, each made of numbered items.
//!
//! A job's life:
//!
//! 1. **Waiting.** It sits in the successor list of each unfinished job that it follows.
//! 2. **Ready.** The worker that finishes its last predecessor keeps it, with a warm cache, and
//!    puts any others on the [`board`]. A job that is ready when submitted goes there too.
//! 3. **Running.** The worker that starts it posts it on the board again, as an invitation, and
//!    claims batches of its items. Idle workers join once it has lasted long enough to be worth
//!    the traffic, so a short job stays on one core with no estimate of its cost.
//! 4. **Done.** The worker that accounts for its last item ends it and signals its [`Completion`].
//!
//! Idle workers and waiting threads poll for a short while, yielding their core, and then sleep.

mod board;
mod completion;
mod job;

use std::num::NonZero;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use board::{Board, Notice};
pub(crate) use completion::Completion;
use job::Job;

/// Generated code keeps whole warps of variables on the stack.
const STACK_BYTES: usize = 16 << 20;

/// How long a thread polls before it sleeps: a few times what a sleep and a wake-up cost.
const POLL_TIME: Duration = Duration::from_micros(100);

/// What a job does.
pub(crate) trait Work: Send + Sync + 'static {
    /// Memory that each worker keeps from one batch to the next.
    type Scratch: Default;

    /// Runs once, before any item. `Break` skips them all.
    fn begin(&self) -> ControlFlow<()>;

    /// Runs a batch of items. Batches start in order, and `Break` skips those not yet started.
    fn run(&self, items: Range<u64>, scratch: &mut Self::Scratch) -> ControlFlow<()>;

    /// Runs once, after all the items, and before any job that follows this one.
    fn end(&self);
}

/// The workers. Dropping the pool tells them to stop, and does not wait.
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
                .spawn(move || work(&board))?;
        }
        Ok(pool)
    }

    /// Queues a job of `items`, at least 1, to start once all of `after` are done.
    pub fn submit<'a>(
        &self,
        work: W,
        items: u64,
        after: impl Iterator<Item = &'a Completion<W>>,
    ) -> Arc<Completion<W>> {
        let job = Job::new(work, items);
        let completion = Arc::clone(&job.completion);
        after.for_each(|predecessor| predecessor.add_successor(&job));
        if job.unblock() {
            self.board.post_ready(job);
        }
        completion
    }
}

impl<W: Work> Drop for Pool<W> {
    fn drop(&mut self) {
        self.board.close();
    }
}

/// A worker's whole life.
fn work<W: Work>(board: &Board<W>) {
    let mut scratch = W::Scratch::default();
    let mut kept = None;
    while let Some(notice) = kept.take().or_else(|| board.next()) {
        let (job, shared) = match notice {
            Notice::Running(job) => (job, true),
            Notice::Ready(job) => {
                let shared = job.start() && board.invite(&job);
                (job, shared)
            }
        };
        let is_last = job.contribute(board.workers, || board.is_closed(), &mut scratch);
        if shared {
            board.withdraw(&job);
        }
        if is_last {
            let mut ready = job.finish();
            kept = ready.next().map(Notice::Ready);
            ready.for_each(|job| board.post_ready(job));
        }
    }
}

/// Tries `attempt` until it succeeds, or for [`POLL_TIME`].
fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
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
