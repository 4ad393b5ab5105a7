//! Threads that take errands from a queue.

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use warploom_hal::{Callback, Error, Result};

/// The threads end at [`Self::join`], or else once the crew is dropped and its errands are done.
#[derive(Debug)]
pub(crate) struct Crew {
    /// `None` ends one thread.
    errands: Sender<Option<Callback>>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Crew {
    pub fn new(name: &str, size: usize) -> Result<Self> {
        let (errands, queue) = mpsc::channel::<Option<Callback>>();
        let queue = Arc::new(Mutex::new(queue));
        let start = |_| {
            let queue = Arc::clone(&queue);
            let next = move || queue.lock().recv().ok().flatten();
            spawn(name, move || {
                while let Some(errand) = next() {
                    // The panic has been printed, and later errands must still run.
                    let _ = panic::catch_unwind(AssertUnwindSafe(errand));
                }
            })
        };
        let threads = Mutex::new((0..size).map(start).collect::<Result<_>>()?);
        Ok(Self { errands, threads })
    }

    pub fn post(&self, errand: Callback) {
        let sent = self.errands.send(Some(errand));
        debug_assert!(sent.is_ok(), "a crew is joined after its last errand");
    }

    /// Waits for the errands so far. The caller is not one of the crew.
    pub fn join(&self) {
        let threads = mem::take(&mut *self.threads.lock());
        for _ in &threads {
            let _ = self.errands.send(None);
        }
        for thread in threads {
            let _ = thread.join();
        }
    }
}

pub(crate) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let thread = thread::Builder::new().name(name.to_owned()).spawn(body);
    thread.map_err(|cause| Error::Unavailable(format!("cannot start the thread {name}: {cause}")))
}
