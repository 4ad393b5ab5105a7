//! Finds the active lanes without making a lane wait anywhere but at a collective.
//!
//! The ballots of [`super::masks`] stop a lane where control flow parts or meets. If that lane holds
//! a lock for which another in the mask still spins, neither ever moves. A kernel in which this could
//! happen keeps no mask. Its lanes run freely, and compare *positions* when one needs the others.
//!
//! A position is a statement and the round of each loop round it. By the IR's rules, the active
//! lanes of a statement are those that come to the same position.
//!
//! A *meeting* takes every lane of the warp that has not exited. Each comes to one in finite time:
//!
//! - At a collective, a lane comes to meetings until no other is at an earlier position. The lanes
//!   at its own are then all that will ever be there.
//! - In a loop that may wait for another thread, it comes to one meeting a round, and always goes on.
//! - At a block barrier, it comes to meetings until the whole warp is at a barrier. Meanwhile it
//!   holds up nobody, as the others must get there too.
//!
//! `prelude/rendezvous.cuh` has the meetings. This file decides who needs them, and numbers the
//! statements.

use std::collections::{HashMap, HashSet};
use std::ptr::from_ref;

use warploom_ir::analysis::{contains, may_wait, walk};
use warploom_ir::{Block, Kernel, Op, Stmt};

use super::masks::{Demand, Masks, Rejoin, demands, is_collective};

/// A statement's address, which tells it from all others while the kernel is borrowed.
type Identity = *const Op;

/// The loops that may repeat until another thread acts.
struct WaitingLoops(HashSet<Identity>);

impl WaitingLoops {
    fn of(kernel: &Kernel) -> Self {
        let mut loops = HashSet::new();
        walk(&kernel.body, |op| {
            if matches!(op, Op::Loop(body) if may_wait(kernel, body)) {
                loops.insert(from_ref(op));
            }
        });
        Self(loops)
    }

    fn has(&self, op: &Op) -> bool {
        self.0.contains(&from_ref(op))
    }

    /// Whether a ballot that `masks` would put in `block` could wait for a lane in one of these
    /// loops. Some lanes are `lagging` if they may still be in one at the block's start.
    fn stall(&self, masks: &Masks, block: &Block, at_end: Demand, mut lagging: bool) -> bool {
        demands(block, at_end).any(|(Stmt { op, .. }, after)| {
            if is_collective(op) || matches!(op, Op::Barrier) {
                lagging = false;
                return false;
            }
            let plan = masks.plan(op, after);
            let waits_inside = op.blocks().any(|inner| contains(inner, |op| self.has(op)));
            // Each round of a loop but the first comes after all of its body.
            let at_start = lagging || (waits_inside && matches!(op, Op::Loop(_)));
            lagging |= waits_inside || self.has(op);
            (plan.splits && at_start)
                || (plan.rejoin == Rejoin::Ballot && lagging)
                || op
                    .blocks()
                    .any(|inner| self.stall(masks, inner, plan.inside, at_start))
        })
    }
}

/// The numbers from which the positions in a kernel are made.
pub(super) struct Positions {
    waiting: WaitingLoops,
    /// Each statement's numbers, from 1, if `if` arms are counted first and if `else` arms are.
    numbers: [HashMap<Identity, usize>; 2],
    /// The most steps in a position.
    pub depth: usize,
}

impl Positions {
    /// Numbers a kernel for which `masks` are not safe.
    pub fn if_needed(kernel: &Kernel, masks: &Masks) -> Option<Self> {
        let waiting = WaitingLoops::of(kernel);
        if waiting.0.is_empty() || !waiting.stall(masks, &kernel.body, Demand::Dead, false) {
            return None;
        }
        let numbers = [First::If, First::Else].map(|first| {
            let mut numbers = HashMap::new();
            number(&kernel.body, first, &mut numbers);
            numbers
        });
        let depth = depth(&kernel.body, &waiting);
        Some(Self {
            waiting,
            numbers,
            depth,
        })
    }

    /// Whether `op` is a loop whose lanes come to a meeting in each round.
    pub fn waits(&self, op: &Op) -> bool {
        self.waiting.has(op)
    }

    /// Whether `op` is a loop whose round is a part of some position.
    pub fn counts_rounds(&self, op: &Op) -> bool {
        op.contains(&|op| self.waits(op) || is_collective(op))
    }

    /// The C++ for one step of a position.
    pub fn step(&self, op: &Op, round: &str) -> String {
        let [by_if, by_else] = self
            .numbers
            .each_ref()
            .map(|numbers| numbers[&from_ref(op)]);
        format!("{{{by_if}, {by_else}, {round}}}")
    }
}

/// The arm of each `If` that is counted first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum First {
    If,
    Else,
}

fn number(block: &Block, first: First, numbers: &mut HashMap<Identity, usize>) {
    for Stmt { op, .. } in block {
        numbers.insert(from_ref(op), numbers.len() + 1);
        let mut blocks: Vec<_> = op.blocks().collect();
        if first == First::Else {
            blocks.reverse();
        }
        for inner in blocks {
            number(inner, first, numbers);
        }
    }
}

fn depth(block: &Block, waiting: &WaitingLoops) -> usize {
    let steps = |Stmt { op, .. }: &Stmt| {
        let inner = op
            .blocks()
            .map(|inner| depth(inner, waiting))
            .max()
            .unwrap_or(0);
        let is_step =
            is_collective(op) || waiting.has(op) || (inner > 0 && matches!(op, Op::Loop(_)));
        inner + usize::from(is_step)
    };
    block.iter().map(steps).max().unwrap_or(0)
}
