//! Admits tasks and host reads in an order that respects their data, and bounds how many are
//! unfinished.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, OnceLock};

use parking_lot::MutexGuard;
use warploom_hal::Event;
use warploom_ir::Access;

use super::datum::{Holds, Home};
use super::{Datum, Flow, Task};
use crate::{Error, Result};

/// The most tasks that may be unfinished before submission blocks.
const WINDOW: usize = 1024;

#[derive(Default)]
pub(super) struct Queue {
    /// The jobs that cannot be issued yet, in the order submitted.
    held: Vec<Job>,
    /// The issued tasks that may be unfinished, oldest first.
    issued: VecDeque<Event>,
}

enum Job {
    Task(Task),
    /// A host thread waits for a snapshot of the datum.
    Read(Arc<Datum>, Arc<OnceLock<Snapshot>>),
}

/// A datum as it is at one point of the flow. No later writer is issued until the read ends.
struct Snapshot {
    home: Home,
    writer: Option<Event>,
    failure: Option<Error>,
}

impl Job {
    fn uses(&self) -> impl Iterator<Item = (&Datum, Access)> {
        let (uses, read) = match self {
            Self::Task(task) => (task.uses.as_slice(), None),
            Self::Read(datum, _) => (&[][..], Some((&**datum, Access::Read))),
        };
        uses.iter().map(|u| (&*u.datum, u.access)).chain(read)
    }

    fn must_wait(&self) -> bool {
        matches!(self, Self::Task(task) if task.kernel.program.get().is_none())
            || (self.uses()).any(|(datum, access)| datum.state.lock().blocks(access))
    }
}

impl Queue {
    fn admit(&mut self, job: Job, flow: &Flow) {
        if job.must_wait() {
            for (datum, access) in job.uses() {
                datum.state.lock().hold(access);
            }
            self.held.push(job);
            return;
        }
        match job {
            Job::Task(task) => self.issued.extend(task.issue(flow)),
            Job::Read(datum, snapshot) => {
                let mut state = datum.state.lock();
                state.host_readers += 1;
                snapshot.get_or_init(|| Snapshot {
                    home: state.home.clone(),
                    writer: state.writer.clone(),
                    failure: state.failure.clone(),
                });
            }
        }
    }

    fn unfinished(&self) -> usize {
        self.held.len() + self.issued.len()
    }

    /// Drops the jobs that were never issued.
    pub fn abandon(&mut self) {
        self.held.clear();
    }
}

impl Flow {
    /// Adds tasks to the flow, with no other thread's between them.
    pub fn submit(&self, tasks: Vec<Task>) {
        let mut queue = self.queue.lock();
        while queue.unfinished() >= WINDOW {
            self.make_room(&mut queue);
        }
        for task in tasks {
            queue.admit(Job::Task(task), self);
        }
    }

    /// Makes room for many tasks at once, so that a full window is not a wake-up for each.
    fn make_room(&self, queue: &mut MutexGuard<'_, Queue>) {
        queue.issued.retain(|task| !task.is_done());
        if queue.unfinished() < WINDOW * 3 / 4 {
            return;
        }
        let Some(task) = queue.issued.get(queue.issued.len() / 4).cloned() else {
            self.released.wait(queue);
            return;
        };
        // A device that fails to wait fails the reads of that task's outputs too.
        if MutexGuard::unlocked(queue, || task.wait()).is_err() {
            queue.issued.pop_front();
        }
    }

    /// Waits until no task is unfinished.
    pub(super) fn wait_for_all(&self) {
        let mut queue = self.queue.lock();
        self.released
            .wait_while(&mut queue, |queue| !queue.held.is_empty());
        // A device that fails to wait has nothing more to print.
        queue.issued.drain(..).for_each(|task| drop(task.wait()));
    }

    /// Tries each held job again, after a compile or a host read has ended.
    pub(super) fn release(&self) {
        let mut queue = self.queue.lock();
        let held = mem::take(&mut queue.held);
        for (datum, _) in held.iter().flat_map(Job::uses) {
            datum.state.lock().holds = Holds::default();
        }
        for job in held {
            queue.admit(job, self);
        }
        self.released.notify_all();
    }

    /// Copies out the contents that `datum` has after all the tasks submitted so far.
    pub fn read(&self, datum: &Arc<Datum>, into: &mut [u8]) -> Result<()> {
        let snapshot = Arc::default();
        let job = Job::Read(Arc::clone(datum), Arc::clone(&snapshot));
        self.queue.lock().admit(job, self);
        let copied = self.copy_out(snapshot.wait(), into);
        datum.state.lock().host_readers -= 1;
        self.release();
        copied
    }

    fn copy_out(&self, snapshot: &Snapshot, into: &mut [u8]) -> Result<()> {
        if let Some(failure) = &snapshot.failure {
            return Err(failure.clone());
        }
        match &snapshot.home {
            Home::Nowhere => unreachable!("the user has no handle to scratch data"),
            Home::Host(memory) => {
                // SAFETY: no task has been issued on this memory, and none that writes it will be
                // while `host_readers` counts this read.
                into.copy_from_slice(unsafe { memory.as_bytes() });
                Ok(())
            }
            Home::Device(buffer) => {
                // SAFETY: `writer` is the last writer, and `host_readers` holds back the next.
                let read = unsafe { self.device.read(buffer, snapshot.writer.as_ref(), into) };
                read.map_err(|error| match error {
                    warploom_hal::Error::Fault(fault) => self.compiler.describe(&fault),
                    _ => {
                        Error::from_device(format_args!("cannot read from {}", self.place), &error)
                    }
                })
            }
        }
    }
}
