//! Finds the loops that poll plain memory. Elsewhere such a loop never yields, and so may never end.

use rustc_hash::FxHashSet;
use warploom_ir::analysis::{assigned_locals, walk};
use warploom_ir::{Block, Expr, Kernel, Memory, Op, Operand};

/// Whether each round of the loop with this body loads one and the same scalar, from an array that
/// other threads may write and the loop does not.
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
