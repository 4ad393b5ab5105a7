//! The threads that run host tasks. A task may block, so each that is ready gets a thread, up to a
//! bound.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::inside::{self, Inside};
use crate::{Error, ErrorKind, Result};

/// The bound, unless there are more cores than this.
const MOST_THREADS: usize = 32;

/// It does not unwind.
type Job = Box<dyn FnOnce() + Send>;

/// Dropping this lets the threads end, and does not wait.
pub(super) struct Threads {
    shared: Arc<Shared>,
    most: usize,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    posted: Condvar,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    threads: usize,
    busy: usize,
    is_closed: bool,
}

impl Threads {
    /// Starts one thread, so that every job is sure to run.
    pub fn new() -> Result<Self> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let threads = Self {
            shared: Arc::default(),
            most: cores.max(MOST_THREADS),
        };
        let started = threads.add_one(&mut threads.shared.queue.lock());
        started.map(|()| threads).map_err(|error| {
            let doing = "cannot start a thread for host tasks";
            Error::caused_by(ErrorKind::Unavailable, doing, error)
        })
    }

    pub fn run(&self, job: Job) {
        let mut queue = self.shared.queue.lock();
        queue.jobs.push_back(job);
        if queue.threads < self.most.min(queue.busy + queue.jobs.len()) {
            // With no more threads to be had, the job waits for one that there is.
            let _ = self.add_one(&mut queue);
        }
        self.shared.posted.notify_one();
    }

    fn add_one(&self, queue: &mut Queue) -> io::Result<()> {
        let (shared, builder) = (Arc::clone(&self.shared), thread::Builder::new());
        (builder.name("warploom-host".to_owned())).spawn(move || shared.serve())?;
        queue.threads += 1;
        Ok(())
    }
}

impl Shared {
    fn serve(&self) {
        let _inside = inside::enter(Inside::Task);
        let mut queue = self.queue.lock();
        loop {
            if let Some(job) = queue.jobs.pop_front() {
                queue.busy += 1;
                MutexGuard::unlocked(&mut queue, job);
                queue.busy -= 1;
            } else if queue.is_closed {
                return;
            } else {
                self.posted.wait(&mut queue);
            }
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.shared.queue.lock().is_closed = true;
        self.shared.posted.notify_all();
    }
}
