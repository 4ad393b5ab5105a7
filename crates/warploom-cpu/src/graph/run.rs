//! One run of a graph, which the workers drive.
//!
//! A *round* runs each step once. The worker that ends a step arrives at the [`Gate`] of each of
//! its successors, and takes on those that it opens. The last step's worker ends the round and, in
//! a loop, tests the flag and begins the next. Gates close by themselves, and a spoilt step ends a
//! loop, so there is nothing to reset or to allocate between rounds.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use super::{Bindings, Topology};
use crate::launch::CpuLaunch;

/// Whether some work has steps still to end.
#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
pub(crate) enum Stage {
    Running,
    Over,
}

/// Relaxed accesses are enough for all but the gates, since those order the steps.
pub(crate) struct Run {
    topology: Arc<Topology>,
    bindings: Arc<Bindings>,
    steps: Box<[StepState]>,
    end_of_round: Gate,
    rounds: AtomicU64,
}

#[derive(Default)]
struct StepState {
    start: Gate,
    is_spoilt: AtomicBool,
}

/// Counts arrivals.
#[derive(Default)]
struct Gate(AtomicUsize);

impl Gate {
    /// Returns whether this is the last of `expected` arrivals, which acquires what all the others
    /// wrote, and leaves the gate ready for the next round.
    fn arrive(&self, expected: usize) -> bool {
        if expected == 1 {
            return true;
        }
        let is_last = self.0.fetch_add(1, AcqRel) + 1 == expected;
        if is_last {
            self.0.store(0, Relaxed);
        }
        is_last
    }
}

impl Run {
    pub(super) fn new(topology: Arc<Topology>, bindings: Arc<Bindings>) -> Self {
        let steps = topology.nodes.iter().map(|_| StepState::default());
        Self {
            steps: steps.collect(),
            end_of_round: Gate::default(),
            rounds: AtomicU64::new(0),
            topology,
            bindings,
        }
    }

    pub fn launch(&self, step: usize) -> Option<&CpuLaunch> {
        self.bindings.launches[step].as_ref()
    }

    pub fn spoil(&self, step: usize) {
        self.steps[step].is_spoilt.store(true, Relaxed);
    }

    /// Whether a step that is ready has nothing to run, or is spoilt, or has a guard that is.
    pub fn must_skip(&self, step: usize) -> bool {
        let guards = &self.topology.nodes[step].guards;
        self.launch(step).is_none()
            || self.is_spoilt(step)
            || guards.iter().any(|&guard| self.is_spoilt(guard))
    }

    fn is_spoilt(&self, step: usize) -> bool {
        self.steps[step].is_spoilt.load(Relaxed)
    }

    /// Begins a round by calling `ready` with its first steps, unless a loop is over.
    ///
    /// # Safety
    ///
    /// The flag's buffer is live, and nothing is writing the flag.
    pub unsafe fn begin_round(&self, ready: impl FnMut(usize)) -> Stage {
        if let Some(flag) = self.bindings.flag {
            // SAFETY: the span is of one byte, for which the caller vouches.
            if self.spoilt_steps().next().is_some() || unsafe { flag.start.read() } == 0 {
                return Stage::Over;
            }
            self.rounds.store(self.rounds() + 1, Relaxed);
        }
        self.topology.roots.iter().copied().for_each(ready);
        Stage::Running
    }

    /// Ends a step, and calls `ready` with each that may now begin.
    ///
    /// # Safety
    ///
    /// The flag's buffer is live, and only the steps write the flag.
    pub unsafe fn end_step(&self, step: usize, mut ready: impl FnMut(usize)) -> Stage {
        let Topology { nodes, leaves, .. } = &*self.topology;
        let successors = &nodes[step].successors;
        for &next in successors {
            if self.steps[next].start.arrive(nodes[next].predecessors) {
                ready(next);
            }
        }
        if !successors.is_empty() || !self.end_of_round.arrive(*leaves) {
            return Stage::Running;
        }
        match self.bindings.flag {
            // SAFETY: each step comes before some leaf, so all have ended.
            Some(_) => unsafe { self.begin_round(ready) },
            None => Stage::Over,
        }
    }

    /// How many rounds a loop has begun.
    pub fn rounds(&self) -> u64 {
        self.rounds.load(Relaxed)
    }

    /// The spoilt steps, lowest first, as later work knows them: a loop is the one step 0.
    pub fn spoilt_steps(&self) -> impl Iterator<Item = usize> {
        let is_loop = self.bindings.flag.is_some();
        let spoilt = (0..self.steps.len()).filter(|&step| self.is_spoilt(step));
        spoilt.map(move |step| if is_loop { 0 } else { step })
    }
}
