//! Tasks that are submitted once and run many times.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Context;
use crate::flow::{Queues, Recorded, Task};
use crate::inside::{self, Inside};
use crate::{Data, Error, ErrorKind, Result};

/// The tasks so far and the number of calls that made them, until the recording ends.
pub(super) struct Recorder(Mutex<Option<(Vec<Task>, u64)>>);

/// Ends a recording, however its closure does.
struct Open(Arc<Recorder>);

impl Recorder {
    pub fn add(&self, mut new: Vec<Task>) -> Result<()> {
        inside::may_submit()?;
        let mut recorded = self.0.lock();
        let Some((tasks, calls)) = &mut *recorded else {
            let message = "cannot submit through the handle of a recording that has ended";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        };
        *calls += u64::from(!new.is_empty());
        tasks.append(&mut new);
        Ok(())
    }
}

impl Open {
    fn end(&self) -> (Vec<Task>, u64) {
        self.0.0.lock().take().unwrap_or_default()
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.end();
    }
}

impl Context {
    /// Records the tasks that `record` submits through the handle that it is given, and runs none of
    /// them. Tasks that are submitted in any other way, as by [`Data::set`], run as usual. `record`
    /// may not wait.
    ///
    /// The recording fixes each task's values and data, so pass what changes between replays as `&T`.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// #[kernel]
    /// fn grow(_: usize, by: &u32, x: &mut u32, is_small: &mut bool) {
    ///     *x *= *by;
    ///     *is_small = *x < 1000;
    /// }
    ///
    /// let ctx = Context::new()?;
    /// let (by, x, is_small) = (ctx.scalar(2), ctx.scalar(1), ctx.scalar(true));
    /// let step = ctx.record(|ctx| ctx.parallel_for(1, grow(&by, &x, &is_small)))?;
    /// step.replay_times(3)?;
    /// by.set(10)?;
    /// step.replay_while(&is_small)?;
    /// assert_eq!(x.get()?, 8000);
    /// # Ok::<(), warploom::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The closure's error; [`InvalidInput`](ErrorKind::InvalidInput) inside another recording; or
    /// [`OutOfMemory`](ErrorKind::OutOfMemory) if a device cannot hold all its data at once.
    pub fn record(&self, record: impl FnOnce(&Self) -> Result<()>) -> Result<Recording> {
        inside::may_submit()?;
        if self.is_recording() {
            let message = "a recording cannot hold another; submit the tasks through its handle";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let open = Open(Arc::new(Recorder(Mutex::new(Some(Default::default())))));
        let handle = Self {
            recorder: Some(Arc::clone(&open.0)),
            name: None,
            ..self.clone()
        };
        let entered = inside::enter(Inside::Recording);
        record(&handle)?;
        drop(entered);
        let ((mut tasks, calls), name) = (open.end(), self.name_or("recording").into());
        let mut queues = Queues::default();
        for task in &mut tasks {
            queues.share(task);
        }
        let recorded = Recorded::new(self.flow(), &tasks, calls, &name)?;
        Ok(Recording { recorded, name })
    }
}

/// Tasks that can be run again with no dependency analysis; on CUDA, a graph. It comes from
/// [`Context::record`].
///
/// A replay is ordered with other tasks by its data, just as its tasks would be. The recording keeps
/// that data alive, and its room on the devices, until it is dropped.
#[must_use = "its tasks run only when it is replayed"]
pub struct Recording {
    recorded: Recorded,
    name: Arc<str>,
}

/// What decides whether a [loop](Recording::replay_while) goes round again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LoopDriver {
    /// The device, with no help from the host.
    Device,
    /// The host, which waits for each round.
    #[non_exhaustive]
    Host {
        /// Why the device cannot.
        reason: String,
    },
}

impl Recording {
    /// Submits its tasks once.
    pub fn replay(&self) -> Result<()> {
        self.recorded.replay()
    }

    /// Submits its tasks `times` times.
    pub fn replay_times(&self, times: usize) -> Result<()> {
        (0..times).try_for_each(|_| self.replay())
    }

    /// Runs its tasks for as long as `flag` is true, which is tested before each round. One of them
    /// must write it. A round in which a task fails is the last.
    ///
    /// If it holds only launches on one device, the loop is a single task there, and this returns at
    /// once. A failure is then the error of all that the loop writes. Otherwise the host drives it:
    /// this says so, and returns when the loop ends, with any failure.
    pub fn replay_while(&self, flag: &Data<bool>) -> Result<LoopDriver> {
        let part = flag.as_part();
        self.recorded.check_flag(&part)?;
        let Some(reason) = self.recorded.obstacle_to_looping() else {
            return self
                .recorded
                .replay_while(&part)
                .map(|()| LoopDriver::Device);
        };
        tracing::info!(recording = &*self.name, reason, "the host drives this loop");
        while flag.get()? {
            self.recorded.replay_and_wait()?;
        }
        Ok(LoopDriver::Host { reason })
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recording({})", self.name)
    }
}
