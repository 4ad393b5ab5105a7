//! Numbers the statements of which positions are made, and finds which can follow which.
//!
//! A *landmark* is a collective, a loop that may wait, or a loop round either. A lane *stops* at a
//! collective, and at the end of each round of a loop that may wait.

use std::collections::{BTreeSet, HashMap};
use std::ptr;

use warploom_ir::analysis::{may_wait, walk};
use warploom_ir::{Block, Handle, Kernel, Label, Op, Stmt};

use super::masks::{breaks_from, is_collective};

pub(super) struct Landmarks<'k> {
    body: &'k Block,
    /// In the order of the code. Each one's number is its index plus 1.
    all: Vec<&'k Op>,
    /// Keyed on a statement's address, which tells it from others that look the same.
    numbers: HashMap<*const Op, usize>,
    waiting: Vec<&'k Op>,
}

impl<'k> Landmarks<'k> {
    pub fn of(kernel: &'k Kernel) -> Self {
        let mut landmarks = Self {
            body: &kernel.body,
            all: Vec::new(),
            numbers: HashMap::new(),
            waiting: Vec::new(),
        };
        walk(&kernel.body, |op| {
            if matches!(op, Op::Loop(body) if may_wait(kernel, body)) {
                landmarks.waiting.push(op);
            }
        });
        walk(&kernel.body, |op| {
            let is_stop = |op: &Op| is_collective(op) || landmarks.waits(op);
            if is_stop(op) || (matches!(op, Op::Loop(_)) && op.contains(&is_stop)) {
                landmarks.all.push(op);
                landmarks.numbers.insert(op, landmarks.all.len());
            }
        });
        landmarks
    }

    /// The landmarks in the order of the code, with their numbers.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &'k Op)> {
        (1..).zip(self.all.iter().copied())
    }

    /// The number of a statement, from 1, if it is a landmark.
    pub fn number(&self, op: &Op) -> Option<usize> {
        self.numbers.get(&ptr::from_ref(op)).copied()
    }

    /// Whether `op` is a loop that may repeat until another thread acts.
    pub fn waits(&self, op: &Op) -> bool {
        self.waiting.iter().any(|&waiting| ptr::eq(waiting, op))
    }

    /// The most landmarks that lie one inside another.
    pub fn depth(&self) -> usize {
        self.depth_of(self.body)
    }

    fn depth_of(&self, block: &Block) -> usize {
        let depth = |Stmt { op, .. }: &Stmt| {
            let inside = op.blocks().map(|inner| self.depth_of(inner)).max();
            inside.unwrap_or(0) + usize::from(self.number(op).is_some())
        };
        block.iter().map(depth).max().unwrap_or(0)
    }

    /// Where a lane that has stopped at `stop` can go: the landmarks later in the code that it can
    /// reach, and the loops round it of which it can start another round.
    pub fn ahead(&self, stop: &Op) -> BTreeSet<usize> {
        let mut search = Search {
            landmarks: self,
            stop,
            jumps: BTreeSet::new(),
            found: BTreeSet::new(),
        };
        search.block(self.body, false);
        search.found
    }
}

/// Follows a lane from a stop to the end of the kernel.
struct Search<'a> {
    landmarks: &'a Landmarks<'a>,
    stop: &'a Op,
    /// The scopes to whose end the lane can break.
    jumps: BTreeSet<Handle<Label>>,
    found: BTreeSet<usize>,
}

impl Search<'_> {
    /// Whether the lane can reach the end of `block`, given whether it `enters` at the start.
    fn block(&mut self, block: &Block, enters: bool) -> bool {
        block
            .iter()
            .fold(enters, |enters, stmt| self.statement(&stmt.op, enters))
    }

    fn statement(&mut self, op: &Op, enters: bool) -> bool {
        let is_stop = ptr::eq(op, self.stop);
        if enters {
            self.found.extend(self.landmarks.number(op));
        }
        match op {
            Op::If(_, then, otherwise) => self.block(then, enters) | self.block(otherwise, enters),
            Op::Scope(label, body) => self.block(body, enters) || self.jumps.contains(label),
            Op::Loop(body) => {
                if self.block(body, enters) || is_stop {
                    self.found.extend(self.landmarks.number(op));
                    self.jumps.extend(breaks_from(op));
                }
                false
            }
            Op::Break(label) => {
                self.jumps.extend(enters.then_some(*label));
                false
            }
            Op::Return => false,
            _ => enters || is_stop,
        }
    }
}
