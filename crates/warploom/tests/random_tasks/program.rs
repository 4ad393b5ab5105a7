//! Programs of tasks, as plain values that can be run, modelled and printed.

use std::fmt;

use crate::kernels::HALO;
use crate::part::{Part, SLOTS, Slot};

/// How many recordings a program can hold at once.
pub const RECORDINGS: usize = 3;

pub struct Program {
    /// The length of the data in each slot.
    pub lens: [usize; SLOTS],
    /// One in this many allocations and transfers fails, if any do.
    pub mishap_period: Option<u32>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "most steps are tasks")]
pub enum Step {
    Submit(Task),
    Read(Part, Reading),
    /// Checks the futures that earlier reads have left.
    Await,
    /// Drops a datum and makes another: from a vector with this salt, or else from its shape.
    Remake(Slot, Option<u32>),
    /// Replaces a recording. It can loop if it ends by counting down.
    Record(usize, Vec<Task>),
    Replay {
        recording: usize,
        times: usize,
    },
    Loop {
        recording: usize,
        rounds: u32,
    },
    Forget(usize),
    Flush,
    Finish,
    FinishAsync,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Copy,
    Borrow,
    CopyAsync,
    BorrowAsync,
    /// The future is dropped at once.
    Abandon,
}

#[derive(Clone, Debug)]
pub struct Task {
    /// An index among the places. With none, it goes where its datum was made.
    pub place: Option<usize>,
    /// Makes its results unlike any other task's, names its failure, and picks its partitioner.
    pub salt: u32,
    pub work: Work,
}

#[derive(Clone, Debug)]
pub enum Work {
    Blend(Blend),
    /// Adds element `n` of `from` to bin `n`, going round the bins.
    Tally {
        from: Part,
        bins: Part,
        adder: Adder,
    },
    /// Runs in tiles with a halo, on a grid. `from` ends [`HALO`] elements after `into`.
    Stencil {
        from: Part,
        into: Part,
        tile: usize,
    },
    Pack {
        from: Part,
        pairs: Part,
        flags: Part,
    },
    Unpack {
        pairs: Part,
        flags: Part,
        into: Part,
    },
    CountDown {
        counter: Part,
        flag: Part,
    },
    Fill(Part),
    Write(Part),
    Copy {
        from: Part,
        into: Part,
    },
}

/// Hashes two parts, each repeated as need be, into a third.
#[derive(Clone, Debug)]
pub struct Blend {
    pub runner: Runner,
    pub from: [Part; 2],
    pub into: (Part, Access),
    pub token: Option<(Part, Access)>,
    /// It fails for this many in 4 of the values that its first input may have.
    pub trap: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    Kernel,
    /// A kernel whose blocks meet at a barrier. It only updates.
    Cooperative,
    Host,
    /// A kernel that no device compiles.
    Doomed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adder {
    Atomic,
    Reduce,
    Accumulate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Update,
    Overwrite,
}

impl Access {
    pub fn reads(self) -> bool {
        self != Self::Overwrite
    }

    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

impl Task {
    /// The pieces of it that succeed or fail alone. Only a stencil has several.
    pub fn pieces(&self) -> Vec<Self> {
        let Work::Stencil { from, into, tile } = &self.work else {
            return vec![self.clone()];
        };
        let run = |part: &Part, first, end: usize| {
            Part::row(
                part.slot,
                part.index(first)..part.index(0) + end.min(part.len()),
            )
        };
        let piece = |first: usize| Self {
            work: Work::Stencil {
                from: run(from, first.saturating_sub(HALO), first + tile + HALO),
                into: run(into, first, first + tile),
                tile: *tile,
            },
            ..*self
        };
        (0..into.len()).step_by(*tile).map(piece).collect()
    }
}

impl Work {
    pub fn uses(&self) -> Vec<(&Part, Access)> {
        use Access::{Overwrite, Read, Update};
        match self {
            Self::Blend(blend) => {
                let rest = [&blend.into].into_iter().chain(&blend.token);
                let from = blend.from.iter().map(|part| (part, Read));
                from.chain(rest.map(|(part, access)| (part, *access)))
                    .collect()
            }
            Self::Tally {
                from,
                bins,
                adder: Adder::Reduce,
            } => vec![(from, Read), (bins, Overwrite)],
            Self::Tally { from, bins, .. } => vec![(from, Read), (bins, Update)],
            Self::Pack { from, pairs, flags } => {
                vec![(from, Read), (pairs, Overwrite), (flags, Overwrite)]
            }
            Self::Unpack { pairs, flags, into } => {
                vec![(pairs, Read), (flags, Read), (into, Overwrite)]
            }
            Self::CountDown { counter, flag } => vec![(counter, Update), (flag, Update)],
            Self::Fill(into) | Self::Write(into) => vec![(into, Overwrite)],
            Self::Copy { from, into } | Self::Stencil { from, into, .. } => {
                vec![(from, Read), (into, Overwrite)]
            }
        }
    }

    pub fn written(&self) -> impl Iterator<Item = &Part> {
        let uses = self.uses().into_iter();
        uses.filter_map(|(part, access)| access.writes().then_some(part))
    }

    pub fn is_on_the_host(&self) -> bool {
        matches!(
            self,
            Self::Write(_)
                | Self::Blend(Blend {
                    runner: Runner::Host,
                    ..
                })
        )
    }

    pub fn may_fail(&self) -> bool {
        matches!(self, Self::Blend(blend) if blend.trap != 0 || blend.runner == Runner::Doomed)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "lengths {:?}, mishap period {:?}",
            self.lens, self.mishap_period
        )?;
        (self.steps.iter().enumerate()).try_for_each(|(n, step)| writeln!(f, "{n:>4}: {step:?}"))
    }
}
