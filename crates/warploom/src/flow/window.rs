//! Bounds how many operations are unfinished, and waits for them.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Locked;
use super::op::{Action, Command, Op};

/// The most operations that may be unfinished before submission blocks.
pub(super) const WINDOW: usize = 1024;

/// Asking a device whether work has ended is not free, so it is asked once in this many submissions.
const RETIRE_EVERY: u32 = 16;

/// How long a full window waits for its oldest operation, before it looks at all the others.
const PATIENCE: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Window {
    /// Those that may be unfinished, oldest first, each with its weight.
    ops: VecDeque<(Arc<Op>, usize)>,
    weight: usize,
    submissions: u32,
}

impl Window {
    pub fn push(&mut self, op: &Arc<Op>, weight: usize) {
        self.ops.push_back((Arc::clone(op), weight));
        self.weight += weight;
    }

    pub fn ops(&self) -> impl DoubleEndedIterator<Item = &Arc<Op>> {
        self.ops.iter().map(|(op, _)| op)
    }
}

impl Action {
    /// How much of the window it fills. A few graphs always fit, so the device is never left idle.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Device(_, _, Command::Graph(run)) => run.steps().min(WINDOW / 4),
            _ => 1,
        }
    }
}

impl Locked<'_> {
    /// Returns once the window is not full.
    pub(super) fn make_room(&mut self) {
        self.window.submissions = self.window.submissions.wrapping_add(1);
        if self.window.submissions.is_multiple_of(RETIRE_EVERY) {
            self.retire_oldest();
        }
        if self.window.weight < WINDOW {
            return;
        }
        // Making room for many at once saves a wake-up for each.
        while self.window.weight >= WINDOW * 3 / 4 {
            if !self.wait_for_the_oldest() {
                self.retire_all();
                if self.window.weight < WINDOW {
                    return;
                }
                let issued = self.window.ops().find(|op| op.is_issued()).cloned();
                match issued {
                    Some(op) => self.wait_for(&op),
                    None => self.sleep(),
                }
            }
            self.retire_oldest();
        }
    }

    /// Says whether they have moved on. What a device has is sure to end, but a host task may be
    /// waiting for this very thread, so that gets only a moment.
    fn wait_for_the_oldest(&mut self) -> bool {
        self.release_followers();
        let ops = &self.window.ops;
        let [oldest, later] = [0, ops.len() / 4].map(|position| Arc::clone(&ops[position].0));
        if let Some(op) = [&later, &oldest].into_iter().find(|op| op.is_issued()) {
            self.wait_for(op);
            return true;
        }
        let deadline = Instant::now() + PATIENCE;
        while !oldest.is_settled() && !oldest.is_issued() {
            if Instant::now() >= deadline {
                return false;
            }
            self.sleep_until(deadline);
        }
        true
    }

    /// Blocks until `op` is settled.
    pub(super) fn wait_for(&mut self, op: &Arc<Op>) {
        self.release_followers();
        while !op.is_settled() {
            match op.event() {
                Some(event) => {
                    self.unlocked(|| event.wait());
                    self.conclude(op);
                    self.release_followers();
                }
                None => self.sleep(),
            }
        }
    }

    /// Blocks until all the operations that there are now are settled.
    pub(super) fn wait_for_all(&mut self) {
        // The newest is likely to end last, which makes this one wait.
        let ops: Vec<_> = self.window.ops().rev().cloned().collect();
        ops.iter().for_each(|op| self.wait_for(op));
        self.retire_oldest();
    }

    pub(super) fn has_ended(&mut self, op: &Arc<Op>) -> bool {
        if !op.is_settled() && op.event().is_some_and(|event| event.is_done()) {
            self.conclude(op);
        }
        op.is_settled()
    }

    fn retire_oldest(&mut self) {
        while let Some((op, weight)) = self.window.ops.pop_front() {
            if !self.has_ended(&op) {
                return self.window.ops.push_front((op, weight));
            }
            self.window.weight -= weight;
        }
    }

    pub(super) fn retire_all(&mut self) {
        let mut ops = mem::take(&mut self.window.ops);
        ops.retain(|(op, _)| !self.has_ended(op));
        self.release_followers();
        ops.retain(|(op, _)| !op.is_settled());
        self.window.weight = ops.iter().map(|(_, weight)| weight).sum();
        self.window.ops = ops;
    }
}
