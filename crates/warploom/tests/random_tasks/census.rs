//! Counts what the programs of a run reached, so that a run cannot pass by testing nothing.

use std::collections::BTreeMap;
use std::fmt;

use warploom::Counters;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Programs,
    Tasks,
    ValuesRead,
    FaultsRead,
    PanicsRead,
    FailedCompilesRead,
    MishapsRead,
    ErrorsFromFinish,
    RefusedAsUnwritten,
    RefusedAsTooLarge,
    CooperativeLaunches,
    Stencils,
    TasksOnGrids,
    Replays,
    DeviceLoops,
    HostLoops,
    IdleLoops,
    FailedLoops,
    GraphsUpdated,
    GraphsReused,
    Evictions,
    /// Runs in which a simulated device held over half of its limit.
    FullMemories,
}

use Subject::*;

/// What programs reach on any place and in any setting.
pub const ANYWHERE: &[Subject] = &[
    ValuesRead,
    FaultsRead,
    PanicsRead,
    FailedCompilesRead,
    ErrorsFromFinish,
    RefusedAsUnwritten,
    CooperativeLaunches,
    Stencils,
    Replays,
    DeviceLoops,
    HostLoops,
    IdleLoops,
    FailedLoops,
    GraphsReused,
];

#[derive(Default)]
pub struct Census(BTreeMap<Subject, u64>);

impl Census {
    pub fn add(&mut self, subject: Subject, count: impl Into<u64>) {
        *self.0.entry(subject).or_default() += count.into();
    }

    pub fn count(&mut self, subject: Subject) {
        self.add(subject, true);
    }

    pub fn absorb(&mut self, other: Self) {
        (other.0.into_iter()).for_each(|(subject, count)| self.add(subject, count));
    }

    pub fn add_counters(&mut self, before: &Counters, after: &Counters) {
        self.add(Tasks, after.tasks - before.tasks);
        self.add(GraphsUpdated, after.graphs_updated - before.graphs_updated);
        self.add(GraphsReused, after.graphs_reused - before.graphs_reused);
        self.add(Evictions, after.evictions - before.evictions);
    }

    pub fn assert_has(&self, subjects: &[Subject]) {
        for subject in subjects {
            let count = self.0.get(subject).copied().unwrap_or(0);
            assert!(count > 0, "the run has no {subject:?}:\n{self}");
        }
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.0.iter()).try_for_each(|(subject, count)| writeln!(f, "{count:>10} {subject:?}"))
    }
}
