//! Decides where the generated code must track a warp's active lanes, and how.
//!
//! The IR defines the active lanes by its control flow, while the hardware may split a warp
//! anywhere. So each thread of a kernel that shuffles keeps a variable, `active`. Wherever a
//! shuffle may follow, it holds the active lanes, and perhaps some that have returned or failed.
//! A ballot does not wait for those, so each shuffle weeds them out with one.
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

use warploom_ir::analysis::{Lockstep, Shape, Shapes, falls_through};
use warploom_ir::{Expr, Kernel, Op, WARP};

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

/// What the code at some point owes to shuffles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Demand {
    /// Nothing reads the mask before it is restored, so only a shuffle inside needs one.
    Dead,
    /// A shuffle may read the mask that this code leaves.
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

pub(super) struct Masks(Shapes);

impl Masks {
    pub fn of(kernel: &Kernel) -> Self {
        Self(Shapes::of(kernel, Lockstep::No))
    }

    /// Plans for `op`, given the demand just after it.
    pub fn plan(&self, op: &Op, after: Demand) -> Plan {
        let live = after == Demand::Live;
        let diverts = live && can_divert(op);
        if !diverts && !op.contains(&is_shuffle) {
            // The mask is right again afterwards, so nothing inside touches it.
            return Plan {
                splits: false,
                rejoin: Rejoin::Keep,
                inside: Demand::Dead,
            };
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

pub(super) fn is_shuffle(op: &Op) -> bool {
    matches!(op, Op::Let(_, Expr::Shuffle { .. }))
}

/// Whether a lane inside `op` can stop at a barrier or break to a scope outside.
fn can_divert(op: &Op) -> bool {
    let mut inner = Vec::new();
    let mut found = false;
    op.walk(&mut |op| match op {
        Op::Scope(label, _) => inner.push(*label),
        Op::Break(label) => found |= !inner.contains(label),
        Op::Barrier => found = true,
        _ => {}
    });
    found
}
