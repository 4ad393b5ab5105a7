//! Admits tasks to the flow, and waits for all of them.

use std::sync::Arc;

use warploom_hal::Timing;

use super::op::{Action, Needs};
use super::{Flow, HostFn, Label, Locked, Origin, Part, Site, Task, Work};
use crate::{Error, ErrorKind, Mode, Result, inside};

impl Task {
    /// Whether a graph can hold it. A graph is timed only as a whole.
    pub(super) fn suits_a_graph(&self) -> bool {
        matches!(self.work, Work::Launch(_)) && self.label.timing == Timing::Off
    }
}

impl Flow {
    /// Adds the tasks of one call, with no other thread's between them.
    pub fn submit(self: &Arc<Self>, mut tasks: Vec<Task>) -> Result<()> {
        inside::may_submit()?;
        let mut locked = self.lock();
        locked.make_room();
        locked.admit(&tasks)?;
        locked.counters.tasks += u64::from(!tasks.is_empty());
        let joins_batch = |task: &Task| task.suits_a_graph() && task.site.id == tasks[0].site.id;
        if self.options.mode == Mode::Graph && tasks.iter().all(joins_batch) {
            locked.gather(&mut tasks);
        } else {
            locked.flush();
            for task in &tasks {
                if locked.run_if_brief(task).is_none() {
                    locked.lower(task);
                }
            }
        }
        Ok(())
    }

    /// Starts the tasks that have been gathered.
    pub fn flush(self: &Arc<Self>) -> Result<()> {
        inside::may_submit()?;
        self.lock().flush();
        Ok(())
    }

    /// Waits for every task, and returns the oldest error that nobody has read.
    pub fn finish(self: &Arc<Self>) -> Result<()> {
        inside::may_wait()?;
        let _span = tracing::debug_span!("finish").entered();
        self.lock().flush();
        self.lock().wait_for_all();
        self.finished().map_err(Error::read)
    }

    /// Calls `then` on a host thread once every task so far has ended.
    pub fn after_all(self: &Arc<Self>, then: HostFn) -> Result<()> {
        inside::may_wait()?;
        self.lock().flush();
        let (mut locked, mut needs) = (self.lock(), Needs::default());
        locked.window.ops().for_each(|op| needs.follow(op));
        let label = Label::untimed("finish".into());
        locked.enqueue(Action::Host(label, then, Vec::new()), needs);
        Ok(())
    }

    /// What [`Self::finish`] returns once it has waited. The error is not yet read.
    pub fn finished(self: &Arc<Self>) -> Result<()> {
        // Whoever took the memory may have given it back.
        (self.lock().memories.iter_mut()).for_each(|memory| memory.shortage = None);
        let flushed = self.flush_files();
        self.lock().unread.oldest().map_or(flushed, Err)
    }

    pub(super) fn next_unread(self: &Arc<Self>) -> Option<Error> {
        self.lock().unread.oldest().map(Error::read)
    }

    pub(super) fn flush_files(self: &Arc<Self>) -> Result<()> {
        self.lock().observer.flush()
    }

    /// Whether `parts` can all be on `site` at once.
    pub fn fits(self: &Arc<Self>, site: &Site, parts: &[Part]) -> bool {
        self.lock().excess(site, parts.iter()).is_none()
    }
}

impl Locked<'_> {
    /// Refuses all of `tasks`, or takes note that they are to run.
    pub(super) fn admit(&mut self, tasks: &[Task]) -> Result<()> {
        for task in tasks.iter().filter(|task| task.is_on_its_site()) {
            let Work::Gang(gang) = &task.work else {
                self.check_fit(&task.site, task.footprint(), || task.refusal())?;
                continue;
            };
            for group in gang.by_memory() {
                let parts = group.iter().map(|&number| &task.uses[number].part);
                self.check_fit(&gang.homes[group[0]], parts, || task.refusal())?;
            }
        }
        self.check_written(tasks)?;
        for task in tasks {
            self.note_writes(task);
            self.draw(task);
        }
        Ok(())
    }

    pub(super) fn check_fit<'p>(
        &self,
        site: &Site,
        parts: impl Iterator<Item = &'p Part> + Clone,
        refusal: impl FnOnce() -> String,
    ) -> Result<()> {
        let Some((needed, pinned)) = self.excess(site, parts.clone()) else {
            return Ok(());
        };
        let queues = parts.filter(|part| part.datum.name.origin == Origin::Queue);
        let queue_advice = queues
            .map(Part::bytes)
            .max()
            .map_or(String::new(), |bytes| {
                format!(", lower `max_pending` for its queue of {bytes} bytes")
            });
        let (needed, pinned) = match (needed, pinned) {
            (usize::MAX, _) => ("2^64 or more".to_owned(), String::new()),
            (_, 0) => (needed.to_string(), String::new()),
            _ => (
                needed.to_string(),
                format!(", of which recordings keep {pinned}"),
            ),
        };
        let message = format!(
            "{}: it needs {needed} bytes at once, and the memory limit of {} is {}{pinned}; work on \
             smaller parts of the data{queue_advice}, or raise the limit",
            refusal(),
            site.place,
            site.limit
        );
        Err(Error::new(ErrorKind::OutOfMemory, message))
    }
}
