//! Counts what the kernels of a run held, so that a run cannot pass by testing nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use warploom_ir::analysis::{may_wait, size, walk};
use warploom_ir::{Element, Expr, Kernel, Memory, Op, Reach, SharedLen};

type Test = fn(&Kernel, &Op) -> bool;

/// A test for each thing that some kernels must have, even after the passes.
const SUBJECTS: [(&str, Test); 15] = [
    ("branches", |_, op| matches!(op, Op::If(..))),
    ("loops", |_, op| matches!(op, Op::Loop(_))),
    (
        "locks",
        |k, op| matches!(op, Op::Loop(body) if may_wait(k, body)),
    ),
    ("barriers", |_, op| matches!(op, Op::Barrier(_))),
    ("grid barriers", |_, op| {
        matches!(op, Op::Barrier(Reach::Grid))
    }),
    ("warp barriers", |_, op| matches!(op, Op::WarpBarrier)),
    ("shuffles", |_, op| {
        matches!(op, Op::Let(_, Expr::Shuffle { .. }))
    }),
    ("ballots", |_, op| matches!(op, Op::Let(_, Expr::Ballot(_)))),
    ("fences", |_, op| matches!(op, Op::Fence(_))),
    ("atomics", |_, op| op.order().is_some()),
    (
        "halves",
        |k, op| matches!(op, Op::Let(value, _) if k.values[*value].ty.is_half()),
    ),
    ("records", |k, op| {
        array(op).is_some_and(|m| matches!(k.element_of(m), Element::Record(_)))
    }),
    ("private arrays", |_, op| {
        matches!(array(op), Some(Memory::Private(_)))
    }),
    ("tables", |_, op| {
        matches!(array(op), Some(Memory::Table(_)))
    }),
    (
        "shared arrays sized at launch",
        |k, op| matches!(array(op), Some(Memory::Shared(a)) if matches!(k.shared[a].len, SharedLen::Param(_))),
    ),
];

fn array(op: &Op) -> Option<Memory> {
    op.address().map(|address| address.memory)
}

#[derive(Default)]
pub struct Census {
    /// The statements in each kernel.
    sizes: Vec<usize>,
    /// The kernels that have each subject.
    holders: BTreeMap<&'static str, usize>,
    pub faults: usize,
}

impl Census {
    pub fn count(&mut self, kernel: &Kernel) {
        let mut held = BTreeSet::new();
        walk(&kernel.body, |op| {
            let found = SUBJECTS.iter().filter(|(_, test)| test(kernel, op));
            held.extend(found.map(|&(name, _)| name));
        });
        for name in held {
            *self.holders.entry(name).or_default() += 1;
        }
        self.sizes.push(size(&kernel.body));
    }

    /// A run of a few chosen seeds need not have everything.
    pub fn assert_is_broad(&self) {
        if self.sizes.len() >= 200 {
            assert_eq!(self.holders.len(), SUBJECTS.len(), "{self}");
            assert!(self.faults * 10 < self.sizes.len(), "{self}");
        }
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sizes = self.sizes.clone();
        sizes.sort_unstable();
        let at = |percent| sizes.get(sizes.len().saturating_sub(1) * percent / 100);
        let [median, high, most] = [50, 99, 100].map(|percent| at(percent).unwrap_or(&0));
        writeln!(f, "{} kernels, of which {} fault", sizes.len(), self.faults)?;
        writeln!(
            f,
            "statements: median {median}, 99th percentile {high}, most {most}"
        )?;
        (self.holders.iter()).try_for_each(|(name, count)| writeln!(f, "{count:>7} with {name}"))
    }
}
