//! What the flow is given: work, and the data that it touches.

use std::sync::Arc;

use warploom_hal::{Concurrency, Seat, Timing};
use warploom_ir::Access;

use super::memory::MemoryId;
use super::replica::Span;
use super::schedule::Replay;
use super::{Flow, Gang, Origin, Part, Program, Site, Within};
use crate::{Error, ErrorKind, Result};

/// A part of a datum, and what a task does to it.
#[derive(Clone)]
pub struct Use {
    pub(crate) part: Part,
    pub(crate) access: Access,
    /// What the task calls it, if anything.
    pub(crate) parameter: &'static str,
}

/// What a task is called, and whether it is timed.
#[derive(Clone)]
pub(crate) struct Label {
    pub name: Arc<str>,
    pub timing: Timing,
}

impl Label {
    pub fn untimed(name: Arc<str>) -> Self {
        let timing = Timing::Off;
        Self { name, timing }
    }
}

#[derive(Clone)]
pub(crate) struct Task {
    pub label: Label,
    pub site: Arc<Site>,
    pub work: Work,
    /// One that is written overlaps no other.
    pub uses: Vec<Use>,
}

/// Is given the data of a task, or the reason why the task is not to run, and gives its outcome.
pub(crate) type HostFn = Arc<dyn Fn(Result<&[Span]>) -> Result<()> + Send + Sync>;

/// Is given a stream and the data of a task, and queues work there.
pub(crate) type StreamFn = Arc<dyn Fn(Within<'_>) -> Result<()> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Work {
    Launch(Call),
    Replay(Replay),
    Gang(Gang),
    Host(HostFn),
    Stream(StreamFn),
    /// The submitting thread uses the data itself.
    Loan(Side),
}

/// Where data is lent.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Host,
    /// On the task's site.
    Device,
}

/// A launch, less its data. It has a view of each of a task's first uses; any others only order.
#[derive(Clone)]
pub(crate) struct Call {
    pub program: Arc<Program>,
    pub blocks: u64,
    pub params: Vec<u64>,
    pub concurrency: Concurrency,
    pub seat: Option<Seat>,
}

impl Task {
    /// One whose work reads a part on the host.
    pub fn reading(part: Part, work: Work) -> Self {
        let (access, parameter) = (Access::Read, "");
        Self {
            label: Label::untimed("read".into()),
            site: Arc::clone(&part.datum.home),
            work,
            uses: vec![Use {
                part,
                access,
                parameter,
            }],
        }
    }

    pub(super) fn span(&self) -> tracing::Span {
        tracing::trace_span!("task", name = &*self.label.name, place = %self.site.place)
    }

    /// Whether its data must be on its site, and not on the host.
    pub(super) fn is_on_its_site(&self) -> bool {
        !matches!(self.work, Work::Host(_) | Work::Loan(Side::Host))
    }

    pub(super) fn memory(&self) -> MemoryId {
        match self.is_on_its_site() {
            true => self.site.memory,
            false => MemoryId::HOST,
        }
    }

    /// The parts that must each lie in one replica.
    pub(super) fn footprint(&self) -> impl Iterator<Item = &Part> + Clone {
        let (spans, uses) = match &self.work {
            Work::Replay(replay) => (&replay.footprint[..], &[][..]),
            _ => (&[][..], &self.uses[..]),
        };
        spans.iter().chain(uses.iter().map(|used| &used.part))
    }

    /// Each part that it needs on a site, with that site.
    pub(super) fn residents(&self) -> impl Iterator<Item = (&Arc<Site>, &Part)> {
        let home = |number: usize| match &self.work {
            Work::Gang(gang) => &gang.homes[number],
            _ => &self.site,
        };
        let parts = self
            .footprint()
            .filter(|_| self.is_on_its_site())
            .enumerate();
        parts.map(move |(number, part)| (home(number), part))
    }

    /// Whether it is a launch that folds in what an earlier one left in scratch memory.
    pub(super) fn merges(&self) -> bool {
        let mut inputs = self.uses.iter().filter(|used| used.access.reads());
        matches!(self.work, Work::Launch(_))
            && inputs.any(|used| used.part.datum.name.origin == Origin::Scratch)
    }

    /// How the message starts when it cannot be done.
    pub(super) fn refusal(&self) -> String {
        match self.work {
            Work::Loan(_) => format!("cannot {}", self.label.name),
            _ => format!("cannot run `{}`", self.label.name),
        }
    }
}

impl Flow {
    /// Refuses data from another context, and written data that a task also uses in another way.
    pub fn check_uses<'u>(
        self: &Arc<Self>,
        task: impl Fn() -> &'u str,
        uses: impl Iterator<Item = (&'static str, &'u Part, Access)> + Clone,
    ) -> Result<()> {
        let name = |position: usize, parameter: &str| match parameter {
            "" => format!("argument {}", position + 1),
            _ => format!("`{parameter}`"),
        };
        let refuse = |problem: String| {
            let message = format!("cannot run `{}`: {problem}", task());
            Err(Error::new(ErrorKind::InvalidInput, message))
        };
        let uses = uses.enumerate();
        for (position, (parameter, part, access)) in uses.clone() {
            if !Arc::ptr_eq(&part.datum.flow, self) {
                return refuse(format!(
                    "{} is data from another context; make it with the context that runs the task",
                    name(position, parameter)
                ));
            }
            let clash = (uses.clone().take(position)).find(|(_, (_, other, its_access))| {
                (access.writes() || its_access.writes()) && part.overlaps(other)
            });
            if let Some((its_position, (its_parameter, other, _))) = clash {
                let (earlier, later) =
                    (name(its_position, its_parameter), name(position, parameter));
                let written = if access.writes() { &later } else { &earlier };
                let relation = match part.is(other) {
                    true => "are the same data",
                    false => "overlap",
                };
                return refuse(format!(
                    "{earlier} and {later} {relation}, and {written} is written; pass different \
                     data, or write a task that takes it once"
                ));
            }
        }
        Ok(())
    }
}
