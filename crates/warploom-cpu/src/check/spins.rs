//! Tells the loops that wait from those that work.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use warploom_ir::analysis::{assigned_locals, contains, exit_depends_on, walk};
use warploom_ir::{Block, Expr, Kernel, Memory, Op, Operand};

/// Whether each round of the loop with this body loads one and the same scalar, from an array that
/// other threads may write and the loop does not. Elsewhere such a loop never yields, and so may never end.
pub(super) fn polls_plain_memory(kernel: &Kernel, body: &Block) -> bool {
    let (assigned, mut varying) = (assigned_locals(body), FxHashSet::default());
    let (mut polled, mut written) = (Vec::new(), Vec::new());
    walk(body, |op| {
        let mut varies = false;
        op.for_each_operand(|operand| varies |= varying.contains(&operand));
        let Op::Let(value, expr) = op else {
            return written.extend(op.address().map(|address| address.memory));
        };
        match *expr {
            Expr::Read(local) => varies |= assigned.contains(&local),
            Expr::Load(address, None) if !kernel.is_writable(address.memory) => {}
            Expr::Load(address, None) if !varies => {
                polled.push(address.memory);
                varies = true;
            }
            _ => varies |= !expr.is_pure(),
        }
        if varies {
            varying.insert(Operand::Value(*value));
        }
    });
    let is_others = |memory| !matches!(memory, Memory::Private(_)) && !written.contains(&memory);
    polled.into_iter().any(is_others)
}

/// Whether a thread that has gone round the loop a few times will stay until memory changes. It may count
/// its tries or back off, so long as that has no say in when it leaves.
pub(super) fn only_waits(kernel: &Kernel, body: &Block) -> bool {
    let mut carried = assigned_locals(body);
    walk(body, |op| {
        if let Op::Declare(local, _) = op {
            carried.remove(local);
        }
    });
    // What is computed from the round before may never come to rest, even if it passes through memory.
    let (mut locals, mut drifting) = (carried.clone(), BTreeSet::new());
    let (mut values, mut arrays) = (FxHashSet::default(), FxHashSet::default());
    loop {
        let known = values.len() + locals.len() + arrays.len();
        walk(body, |op| {
            let array = op.address().map(|address| address.memory);
            let mut is_derived = matches!(op, Op::Let(_, Expr::Read(own)) if locals.contains(own))
                || array.is_some_and(|array| arrays.contains(&array));
            op.for_each_operand(|operand| is_derived |= values.contains(&operand));
            if !is_derived {
                return;
            }
            arrays.extend(array.filter(|_| !matches!(op, Op::Let(_, Expr::Load(..)))));
            match *op {
                Op::Let(value, _) => _ = values.insert(Operand::Value(value)),
                Op::Declare(local, _) | Op::Assign(local, _) => {
                    locals.insert(local);
                    drifting.extend(carried.get(&local));
                }
                _ => {}
            }
        });
        if values.len() + locals.len() + arrays.len() == known {
            break;
        }
    }
    let keeps_notes =
        |op: &Op| matches!(op, Op::Store(to, ..) if matches!(to.memory, Memory::Private(_)));
    !contains(body, keeps_notes) && !exit_depends_on(kernel, body, &drifting)
}
