//! Decides where the generated code must track a warp's active lanes, and how.
//!
//! The IR defines the active lanes by its control flow, while the hardware may split a warp
//! anywhere. So each thread of a kernel with a *collective* (a shuffle, a ballot or a warp barrier)
//! keeps a variable, `active`. Wherever a collective may follow, it holds the active lanes, and
//! perhaps some that have returned or failed. A ballot does not wait for those, so each collective
//! weeds them out with one.
//!
//! A ballot at a divergent `If` splits the mask. Where the lanes meet again, at the end of that
//! `If` or of a divergent `Scope`, a [`Rejoin`] rebuilds it.
//!
//! # Why no ballot deadlocks
//!
//! A lane in a ballot's mask comes to it, exits, or is *diverted* on the way: it breaks to an outer
//! scope, or stops at a barrier. A construct that can divert a lane ends in a [`Rejoin::Ballot`],
//! and a lane that is diverted first votes "no" in each such ballot that it would keep waiting.
//! Since sm_70, ballots with equal masks meet from anywhere in the code. So no lane waits at a
//! barrier while another waits for it at a ballot.
//!
//! That leaves a lane which never gets as far, because it spins until one at the ballot moves on.
//! [`super::rendezvous`] takes over the kernels in which that could happen.

use warploom_ir::analysis::{Lockstep, Shape, Shapes, falls_through};
use warploom_ir::{Handle, Kernel, Label, Op, Stmt, WARP};

/// How the mask is rebuilt after an `If` or a `Scope`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rejoin {
    /// The lanes that get here came one way and have the right mask, or nothing needs it.
    Keep,
    /// Every lane that entered gets here or exits.
    Restore,
    /// The lanes that entered vote on which of them get here.
    Ballot,
}

/// What the code at some point owes to collectives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Demand {
    /// Nothing reads the mask before it is restored, so only a collective inside needs one.
    Dead,
    /// A collective may read the mask that this code leaves.
    Live,
}

/// The handling of one statement that holds blocks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    /// Whether this is an `If` whose arms each need their own mask.
    pub splits: bool,
    /// What to do at its end.
    pub rejoin: Rejoin,
    /// The demand at the end of its blocks.
    pub inside: Demand,
}

impl Plan {
    pub const NO_MASK: Self = Self {
        splits: false,
        rejoin: Rejoin::Keep,
        inside: Demand::Dead,
    };
}

pub(super) struct Masks(Shapes);

impl Masks {
    pub fn of(kernel: &Kernel) -> Self {
        Self(Shapes::of(kernel, Lockstep::No))
    }

    /// Plans for `op`, given the demand just after it.
    pub fn plan(&self, op: &Op, after: Demand) -> Plan {
        let live = after == Demand::Live;
        let diverts = live && can_divert(op);
        if !diverts && !op.contains(&is_collective) {
            // The mask is right again afterwards, so nothing inside touches it.
            return Plan::NO_MASK;
        }
        let (splits, lanes_meet, inside) = match op {
            Op::If(condition, then, otherwise) => {
                let splits = self.0.operand(*condition) != Shape::Uniform;
                let both_arrive = falls_through(then) && falls_through(otherwise);
                (splits, splits && both_arrive, after)
            }
            Op::Scope(label, _) => (false, self.0.is_divergent(*label), after),
            // The next round follows the end of a loop's body.
            _ => (false, false, Demand::Live),
        };
        let rejoin = match (live && lanes_meet, diverts) {
            (false, _) => Rejoin::Keep,
            (true, false) => Rejoin::Restore,
            (true, true) => Rejoin::Ballot,
        };
        Plan {
            splits,
            rejoin,
            inside,
        }
    }
}

/// The lanes that the thread's warp has at the start.
pub(super) fn initial(kernel: &Kernel) -> String {
    let threads = kernel.block_size as usize;
    match threads % WARP {
        0 => "0xffffffffu".to_owned(),
        rest => {
            let (whole, partial) = (threads - rest, (1u32 << rest) - 1);
            format!("threadIdx.x < {whole} ? 0xffffffffu : {partial:#x}u")
        }
    }
}

/// Each statement of `block`, with the demand just after it.
pub(super) fn demands(block: &[Stmt], at_end: Demand) -> impl Iterator<Item = (&Stmt, Demand)> {
    let last_collective = block
        .iter()
        .rposition(|stmt| stmt.op.contains(&is_collective));
    block
        .iter()
        .enumerate()
        .map(move |(position, stmt)| match last_collective {
            Some(last) if position < last => (stmt, Demand::Live),
            _ => (stmt, at_end),
        })
}

pub(super) fn is_collective(op: &Op) -> bool {
    match op {
        Op::Let(_, expr) => expr.is_collective(),
        _ => matches!(op, Op::WarpBarrier),
    }
}

/// The scopes outside `op` to which a lane inside it can break.
pub(super) fn breaks_from(op: &Op) -> impl Iterator<Item = Handle<Label>> {
    let (mut inner, mut outer) = (Vec::new(), Vec::new());
    op.walk(&mut |op| match op {
        Op::Scope(label, _) => inner.push(*label),
        Op::Break(label) if !inner.contains(label) => outer.push(*label),
        _ => {}
    });
    outer.into_iter()
}

/// Whether a lane inside `op` can stop at a barrier or break to a scope outside.
fn can_divert(op: &Op) -> bool {
    op.contains(&|op| matches!(op, Op::Barrier(_))) || breaks_from(op).next().is_some()
}
