//! Where control can go, and what a piece of code touches.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::{Handle, Kernel, Local, Memory, Op, Operand, Stmt};

/// Calls `f` on each statement of `block`, at any depth, in source order.
pub fn walk<'a>(block: &'a [Stmt], mut f: impl FnMut(&'a Op)) {
    for stmt in block {
        stmt.op.walk(&mut f);
    }
}

/// Whether `test` holds for a statement of `block`, at any depth.
pub fn contains(block: &[Stmt], test: impl Fn(&Op) -> bool) -> bool {
    block.iter().any(|stmt| stmt.op.contains(&test))
}

/// Whether `operand` is a value that `block` defines, at any depth.
pub fn defines(block: &[Stmt], operand: Operand) -> bool {
    contains(
        block,
        |op| matches!(op, Op::Let(value, _) if Operand::Value(*value) == operand),
    )
}

/// The number of statements in `block`, at any depth.
pub fn size(block: &[Stmt]) -> usize {
    let mut statements = 0;
    walk(block, |_| statements += 1);
    statements
}

/// Whether a thread can reach the end of `block`, going by its structure alone.
pub fn falls_through(block: &[Stmt]) -> bool {
    block.last().is_none_or(|last| match &last.op {
        Op::Break(_) | Op::Return | Op::Suspend(_) | Op::Loop(_) => false,
        Op::If(_, then, otherwise) => falls_through(then) || falls_through(otherwise),
        Op::Scope(label, body) => {
            falls_through(body) || contains(body, |op| matches!(op, Op::Break(to) if to == label))
        }
        _ => true,
    })
}

/// Whether a thread can leave `block` by a jump.
pub fn escapes(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| stmt.op.escapes())
}

impl Op {
    /// Whether a thread can leave this statement by a jump: a return, a suspension or a break to
    /// a scope outside it.
    pub fn escapes(&self) -> bool {
        let mut inner = BTreeSet::new();
        let mut found = false;
        self.walk(&mut |op| match op {
            Op::Scope(label, _) => _ = inner.insert(*label),
            Op::Break(label) => found |= !inner.contains(label),
            Op::Return | Op::Suspend(_) => found = true,
            _ => {}
        });
        found
    }
}

/// The locals that `block` assigns, at any depth.
pub fn assigned_locals(block: &[Stmt]) -> BTreeSet<Handle<Local>> {
    let mut assigned = BTreeSet::new();
    walk(block, |op| {
        if let Op::Assign(local, _) = op {
            assigned.insert(*local);
        }
    });
    assigned
}

/// The arrays that `block` accesses, at any depth.
pub fn accessed_arrays(block: &[Stmt]) -> FxHashSet<Memory> {
    let mut accessed = FxHashSet::default();
    walk(block, |op| {
        accessed.extend(op.address().map(|at| at.memory))
    });
    accessed
}

/// How many times the kernel uses each value, by the value's index.
pub fn use_counts(kernel: &Kernel) -> Vec<u32> {
    let mut counts = vec![0; kernel.values.len()];
    walk(&kernel.body, |op| {
        op.for_each_operand(|operand| {
            if let Operand::Value(value) = operand {
                counts[value.index()] += 1;
            }
        });
    });
    counts
}
