//! Operations: the units that are ordered and run. A task is one, and so is each copy that it needs.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;
use warploom_hal::{self as hal, Event};

use super::graph::{Evaluation, Run};
use super::replica::Span;
use super::site::SiteId;
use super::{Call, HostFn, Label, Site, StreamFn, Use};
use crate::Error;

pub(super) struct Op {
    /// Greater for each later operation.
    pub serial: u64,
    pub audience: Audience,
    /// Set once the operation is known to have ended. It is then *settled*.
    pub outcome: OnceLock<Outcome>,
    /// Used only under the flow's lock, so never contended.
    pub progress: Mutex<Progress>,
}

/// Who is to hear of it if an operation fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Audience {
    User,
    /// Only its gang, which has one error however many of its members fail.
    Gang,
}

pub(super) struct Progress {
    pub stage: Stage,
    /// Held operations to try again when the stage changes.
    pub followers: Vec<Arc<Op>>,
}

pub(super) enum Stage {
    /// It cannot be started yet.
    Held(Box<Pending>),
    /// A device has it.
    Issued(Issued),
    /// A host thread has it, or it is settled.
    Away,
}

pub(super) struct Issued {
    pub site: SiteId,
    pub device: SiteId,
    pub event: Event,
    pub kind: Kind,
    pub inputs: Inputs,
    /// Kept if it is timed.
    pub label: Option<Label>,
    /// Whether the device is to call back when it ends.
    pub is_watched: bool,
}

/// What an issued operation is, as far as its outcome goes.
pub(super) enum Kind {
    Launch,
    Transfer,
    Graph(Evaluation),
    Loop,
}

pub(super) enum Outcome {
    Sound,
    /// It is a loop that made no round, and so is sound but wrote nothing.
    Idle,
    Failed(Error),
    /// It is a graph, and these are its steps' errors.
    Mixed(Box<[Option<Error>]>),
}

/// One step of an operation. All but graphs have just step 0.
#[derive(Clone)]
pub(super) struct Link {
    pub op: Arc<Op>,
    pub step: usize,
}

/// For each step of an operation, those whose failure would spoil it.
pub(super) type Inputs = SmallVec<[(usize, Link); 3]>;

/// Operations that something must follow.
pub(super) type Ops = SmallVec<[Arc<Op>; 4]>;

/// What an operation must wait for.
#[derive(Clone, Default)]
pub(super) struct Needs {
    pub after: Ops,
    /// It follows these as well, perhaps not directly.
    pub inputs: Inputs,
}

/// An operation that has not started.
pub(super) struct Pending {
    pub action: Action,
    pub needs: Needs,
    /// How many of the needs, first `after` and then `inputs`, are known to be met.
    pub met: usize,
}

#[expect(
    clippy::large_enum_variant,
    reason = "a launch is the usual case, and is not boxed"
)]
pub(super) enum Action {
    Device(Arc<Site>, Label, Command),
    Stream(Arc<Site>, Label, StreamFn, Vec<Use>, Vec<Span>),
    Host(Label, HostFn, Vec<Span>),
    /// Does nothing, and ends when all that it follows have, with the error of any input.
    Join,
    /// Like a join, for one that could not be issued. Later operations count on it to have waited.
    Fail(Error),
    /// The same for a copy, whose failure matters only to the tasks that inherit it.
    FailQuietly(Error),
    /// Like a join, for a cell that a loop overwrites. If the loop was idle, the cell's earlier
    /// writer still decides whether it is sound.
    Fallback {
        looped: Arc<Op>,
        earlier: Link,
    },
}

#[expect(clippy::large_enum_variant, reason = "as for `Action`")]
pub(super) enum Command {
    Launch(Call, SmallVec<[Span; 4]>),
    Transfer(hal::Direction, Span, Span),
    Graph(Run),
}

impl Op {
    pub fn new() -> Arc<Self> {
        Self::heard_by(Audience::User)
    }

    pub fn heard_by(audience: Audience) -> Arc<Self> {
        static OPS: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            serial: OPS.fetch_add(1, Ordering::Relaxed),
            audience,
            outcome: OnceLock::new(),
            progress: Mutex::new(Progress {
                stage: Stage::Away,
                followers: Vec::new(),
            }),
        })
    }

    pub fn is_settled(&self) -> bool {
        self.outcome.get().is_some()
    }

    pub fn is_issued(&self) -> bool {
        matches!(self.progress.lock().stage, Stage::Issued(_))
    }

    /// The event that marks its end, while a device has it.
    pub fn event(&self) -> Option<Event> {
        match &self.progress.lock().stage {
            Stage::Issued(issued) => Some(issued.event.clone()),
            Stage::Held(_) | Stage::Away => None,
        }
    }
}

impl Outcome {
    pub fn of(error: Option<Error>) -> Self {
        error.map_or(Self::Sound, Self::Failed)
    }
}

impl Link {
    pub fn to(op: &Arc<Op>) -> Self {
        let op = Arc::clone(op);
        Self { op, step: 0 }
    }

    /// Its error, if it is known to have one.
    pub fn error(&self) -> Option<&Error> {
        match self.op.outcome.get()? {
            Outcome::Sound | Outcome::Idle => None,
            Outcome::Failed(error) => Some(error),
            Outcome::Mixed(errors) => errors[self.step].as_ref(),
        }
    }

    /// Whether it has failed, or still may.
    pub fn is_in_doubt(&self) -> bool {
        !self.op.is_settled() || self.error().is_some()
    }
}

/// The error of the first input that is known to have one.
pub(super) fn inherited(inputs: &Inputs) -> Option<Error> {
    inputs.iter().find_map(|(_, input)| input.error()).cloned()
}

impl Needs {
    pub fn follow(&mut self, op: &Arc<Op>) {
        // Looking a short way back finds nearly all repeats, and the rest do no harm.
        let mut recent = self.after.iter().rev().take(8);
        if !op.is_settled() && !recent.any(|other| Arc::ptr_eq(op, other)) {
            self.after.push(Arc::clone(op));
        }
    }

    /// Makes `source` an input of each of `steps`.
    pub fn consume(&mut self, source: &Link, steps: &[usize]) {
        if source.is_in_doubt() {
            self.inputs
                .extend(steps.iter().map(|&step| (step, source.clone())));
        }
    }

    /// All that it follows, from the one at `position` on.
    pub fn ops_from(&self, position: usize) -> impl Iterator<Item = &Arc<Op>> {
        let (after, rest) = (
            position.min(self.after.len()),
            position.saturating_sub(self.after.len()),
        );
        let inputs = self.inputs[rest..].iter().map(|(_, input)| &input.op);
        self.after[after..].iter().chain(inputs)
    }
}
