//! Prepares a kernel in which threads may wait for each other, so that they can take turns.
//!
//! A thread stops at three kinds of place, each of which becomes a cut:
//!
//! - A **barrier**, as in any kernel.
//! - A **yield**, at the end of a round of a loop that [may wait](may_wait). The lanes that have
//!   left the loop then run on, so a warp's lanes drift apart, even into different rounds of an
//!   outer loop.
//! - A **gate**, before each shuffle, ballot or warp barrier that lanes may reach apart. A lane
//!   waits there for each one that is [behind it](Stop::is_behind) and may yet come. Those then at
//!   the gate in the same rounds are the lanes that would have been together all along.
//!
//! As it stops, a thread leaves [notes](Schedule::notes) for whoever decides what runs next.
//!
//! A thread is *idle* at a yield if it was last resumed from that one, has gone round once, and has
//! changed neither memory nor a local. It will then do the same until another thread changes memory.

mod mark;
mod order;

use rustc_hash::FxHashSet;

use crate::analysis::{may_wait, walk};
use crate::{Handle, Kernel, Op, PrivateArray};

/// How to run the segments of a kernel in which threads may wait.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// What a thread fills in as it stops.
    pub notes: Notes<Handle<PrivateArray>>,
    /// Where threads stop. Segment `n + 1` follows stop `n`.
    pub stops: Vec<Stop>,
}

/// Something for each of the private arrays in which a stopped thread leaves word.
#[derive(Clone, Copy, Debug)]
pub struct Notes<T> {
    /// One `U32`: the segment that comes next.
    pub segment: T,
    /// One `U32`: at a yield, whether the thread is idle.
    pub idle: T,
    /// `U64`s: at a yield or a gate, the round that each enclosing loop is in, outermost first.
    /// Loops with no gate in them may be left out.
    pub rounds: T,
}

impl<T> Notes<T> {
    /// What `f` makes of each.
    pub fn map<U>(self, mut f: impl FnMut(T) -> U) -> Notes<U> {
        Notes {
            segment: f(self.segment),
            idle: f(self.idle),
            rounds: f(self.rounds),
        }
    }
}

/// A place at which threads stop.
#[derive(Clone, Debug)]
pub struct Stop {
    /// Why they do.
    pub reason: Reason,
    route: Vec<order::Level>,
}

/// What a thread stops for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The barrier at this position in [`Kernel::barriers`].
    Barrier(usize),
    /// To let others run, in the loop at this position in [`Kernel::loops`].
    Yield(usize),
    /// For the lanes that it must be together with.
    Gate,
}

/// If threads may wait in `source`, a copy with an [`Op::Barrier`] to mark each stop.
pub(super) fn prepare(source: &Kernel) -> Option<(Kernel, Schedule)> {
    let mut waiting = FxHashSet::default();
    walk(&source.body, |op| {
        if matches!(op, Op::Loop(body) if may_wait(source, body)) {
            waiting.insert(std::ptr::from_ref(op));
        }
    });
    if waiting.is_empty() {
        return None;
    }
    let (kernel, notes, reasons) = mark::stops(source, &waiting);
    let routes = order::routes(&kernel.body);
    let stop = |(reason, route)| Stop { reason, route };
    let stops = reasons.into_iter().zip(routes).map(stop).collect();
    Some((kernel, Schedule { notes, stops }))
}
