//! Which of two stopped lanes would have got to its place first, had they stayed in step.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::Stop;
use crate::analysis::{falls_through, walk};
use crate::{Block, Handle, Label, Op, Stmt};

/// One of the statements round a stop, or last of all the stop itself.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    /// The statement's position in its block.
    position: usize,
    /// Which of its blocks holds the stop.
    arm: usize,
    is_loop: bool,
    /// Whether a thread at the stop can go on to the statement after this one or, if this is a
    /// loop, to its next round.
    goes_on: bool,
}

impl Stop {
    /// The number of loops round this stop.
    pub fn depth(&self) -> usize {
        self.route.iter().filter(|level| level.is_loop).count()
    }

    /// Whether a lane here may yet join one at `gate`. `rounds` compares this lane's round with
    /// the other's, in the loop at a given depth.
    pub fn is_behind(&self, gate: &Self, rounds: impl Fn(usize) -> Ordering) -> bool {
        let mut depth = 0;
        for (own, other) in self.route.iter().zip(&gate.route) {
            let order = match own.position.cmp(&other.position) {
                Ordering::Equal if own.arm != other.arm => return false,
                Ordering::Equal if own.is_loop => rounds(depth),
                order => order,
            };
            if order.is_ne() {
                return order.is_lt() && own.goes_on;
            }
            depth += usize::from(own.is_loop);
        }
        false
    }
}

/// The levels of each stop in `body`, outermost first.
pub(super) fn routes(body: &Block) -> Vec<Vec<Level>> {
    let routes = find(body).into_iter();
    routes.map(|route| route.levels).collect()
}

/// The way to a stop, and the ways on from it, within some block.
struct Route {
    levels: Vec<Level>,
    reaches_end: bool,
    jumps: BTreeSet<Handle<Label>>,
}

fn find(block: &Block) -> Vec<Route> {
    let mut routes = Vec::new();
    for (position, stmt) in block.iter().enumerate() {
        let stop = matches!(stmt.op, Op::Barrier(_)).then(|| (0, Route::new()));
        let inner = (stmt.op.blocks().enumerate())
            .flat_map(|(arm, inner)| find(inner).into_iter().map(move |route| (arm, route)));
        for (arm, mut route) in stop.into_iter().chain(inner) {
            route.leave(&stmt.op, position, arm);
            route.run(&block[position + 1..]);
            routes.push(route);
        }
    }
    routes
}

impl Route {
    fn new() -> Self {
        Self {
            levels: Vec::new(),
            reaches_end: true,
            jumps: BTreeSet::new(),
        }
    }

    /// Widens the view from a block of `statement` to the whole of it.
    fn leave(&mut self, statement: &Op, position: usize, arm: usize) {
        if let Op::Scope(label, _) = statement {
            self.reaches_end |= self.jumps.contains(label);
        }
        let level = Level {
            position,
            arm,
            is_loop: matches!(statement, Op::Loop(_)),
            goes_on: self.reaches_end,
        };
        self.levels.insert(0, level);
        if let Op::Loop(body) = statement {
            self.run(body);
            self.reaches_end = false;
        }
    }

    /// Follows the thread through more statements.
    fn run(&mut self, statements: &[Stmt]) {
        if self.reaches_end {
            self.reaches_end = falls_through(statements);
            walk(statements, |op| {
                if let Op::Break(label) = op {
                    self.jumps.insert(*label);
                }
            });
        }
    }
}
