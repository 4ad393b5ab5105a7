//! Lets the tasks of one graph take turns with a few queues of nested launches.
//!
//! A graph holds all its memory at once, and a queue is megabytes. A task leaves nothing in its queue
//! that another reads, so sharing one only orders the two.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::memory::are_enough_spares;
use super::site::SiteId;
use super::{Origin, Part, Task, Work};

/// The queues of the tasks so far, by their sites and sizes, with the least recently used first.
#[derive(Default)]
pub(crate) struct Queues(FxHashMap<(SiteId, usize), VecDeque<Part>>);

impl Queues {
    /// Once there are enough queues like a launch's own, gives it one of those in its place. Returns
    /// the task as it was if so, for the caller to drop when it may.
    pub fn share(&mut self, task: &mut Task) -> Option<Task> {
        let Work::Launch(_) = task.work else {
            return None;
        };
        let own =
            (task.uses.iter()).position(|used| used.part.datum.name.origin == Origin::Queue)?;
        let bytes = task.uses[own].part.bytes();
        let alike = self.0.entry((task.site.id, bytes)).or_default();
        let is_enough = are_enough_spares(alike.len(), bytes);
        let before = is_enough
            .then(|| alike.pop_front())
            .flatten()
            .map(|oldest| {
                let before = task.clone();
                task.uses[own].part = oldest;
                before
            });
        alike.push_back(task.uses[own].part.clone());
        before
    }
}
