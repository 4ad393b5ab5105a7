//! Graph mode: gathers launches, and recognises a batch that has been seen before.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::mem;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::graph::Instance;
use super::memory::Choice;
use super::schedule::{Outline, Schedule};
use super::window::WINDOW;
use super::{Locked, Origin, Queues, Task, Use};

/// A graph holds all its scratch memory at once, so a batch ends when it has this much.
const MOST_SCRATCH_BYTES: usize = 256 << 20;

/// How many batches are remembered.
const REMEMBERED: usize = 64;

#[derive(Default)]
pub(super) struct Batch {
    /// All on one site.
    tasks: Vec<Task>,
    scratch_bytes: usize,
    queues: Queues,
    schedules: Recent<Arc<Schedule>>,
    graphs: Recent<Arc<Instance>>,
}

/// Values by their keys and those keys' hashes, most recently used first.
struct Recent<T>(VecDeque<(u64, Vec<usize>, T)>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T: Clone> Recent<T> {
    fn get_or_make(&mut self, key: Vec<usize>, make: impl FnOnce() -> T) -> T {
        let hash = FxBuildHasher.hash_one(&key);
        let position =
            (self.0.iter()).position(|(its_hash, its_key, _)| *its_hash == hash && *its_key == key);
        let found = position.and_then(|position| self.0.remove(position));
        self.0
            .push_front(found.unwrap_or_else(|| (hash, key, make())));
        self.0.truncate(REMEMBERED);
        self.0[0].2.clone()
    }
}

impl Locked<'_> {
    /// Moves launches on one site into the batch.
    pub(super) fn gather(&mut self, tasks: &mut Vec<Task>) {
        let firsts = self.batch.tasks.first().zip(tasks.first());
        if firsts.is_some_and(|(old, new)| old.site.id != new.site.id) {
            self.flush();
        }
        for task in tasks.iter_mut() {
            let batch = &mut self.batch;
            let before = batch.queues.share(task);
            let is_new = |used: &&Use| match used.part.datum.name.origin {
                Origin::Scratch => used.access.writes(),
                Origin::Queue => before.is_none(),
                Origin::User(_) | Origin::History => false,
            };
            let bytes = task
                .uses
                .iter()
                .filter(is_new)
                .map(|used| used.part.bytes());
            batch.scratch_bytes = bytes.fold(batch.scratch_bytes, usize::saturating_add);
            self.spent.extend(before);
        }
        let batch = &mut self.batch;
        batch.tasks.append(tasks);
        if batch.tasks.len() >= WINDOW || batch.scratch_bytes > MOST_SCRATCH_BYTES {
            self.flush();
        }
    }

    /// Starts the batch.
    pub(super) fn flush(&mut self) {
        if self.batch.tasks.is_empty() {
            return;
        }
        self.batch.scratch_bytes = 0;
        // The tasks hold the same data, so this drops no datum.
        self.batch.queues = Queues::default();
        let mut tasks = mem::take(&mut self.batch.tasks);
        self.lower_as_graphs(&tasks);
        self.spent.append(&mut tasks);
        self.batch.tasks = tasks;
    }

    /// Makes one graph of the launches, or as many as it takes for the data of each to fit.
    fn lower_as_graphs(&mut self, tasks: &[Task]) {
        let (site, parts) = (&tasks[0].site, tasks.iter().flat_map(Task::footprint));
        if tasks.len() > 1 && self.excess(site, parts).is_some() {
            return self.lower_halves(tasks);
        }
        let (outline, batch) = (Outline::of(tasks), &mut self.batch);
        let schedule = batch.schedules.get_or_make(outline.key(), || {
            let mut schedule = outline.schedule();
            schedule.once = (batch.graphs).get_or_make(outline.graph_key(&schedule), Arc::default);
            Arc::new(schedule)
        });
        // The tasks hold the same data, so dropping this one drops no datum.
        let graph = outline.task(schedule, "graph".into());
        // The device may turn out to have less room than the limit.
        let since = self.tick();
        let placed = self.place(site.memory, graph.footprint(), Choice::Repeatable);
        if tasks.len() > 1 && self.memories[site.memory.0].is_overdrawn() {
            // New blocks that are to be allocated later would be refused then.
            let blocks = placed.iter().map(|id| &self.replicas[id.0].block);
            blocks.filter(|b| b.id > since).for_each(|b| b.refuse());
            self.evict_refused(placed);
            return self.lower_halves(tasks);
        }
        self.lower(&graph);
    }

    fn lower_halves(&mut self, tasks: &[Task]) {
        let (first, second) = tasks.split_at(tasks.len() / 2);
        self.lower_as_graphs(first);
        self.lower_as_graphs(second);
    }
}
