//! Recognises the test that ends a loop over a queue of work: `if next.fetch_add(1) >= len`.
//!
//! Other threads sway it, but only to end the loop sooner, so a thread never waits for them there.

use rustc_hash::FxHashMap;

use super::{falls_through, walk};
use crate::{AtomicOp, Block, CompareOp, Expr, Handle, Memory, Op, Operand, Value};

/// A branch that each round of a loop may take, once a counter that the loop raises is high enough.
pub(super) struct Draw<'a> {
    pub branch: &'a Op,
    /// What the counter is compared with.
    pub bound: Operand,
}

/// The draws among the outermost statements of a loop's body.
pub(super) fn draws(body: &Block) -> Vec<Draw<'_>> {
    let mut definitions = FxHashMap::default();
    let mut draws = Vec::new();
    for stmt in body {
        match stmt.op {
            Op::Let(value, expr) => _ = definitions.insert(value, expr),
            Op::If(Operand::Value(condition), ref then, ref otherwise) => {
                let Some(&Expr::Compare(CompareOp::Lt | CompareOp::Le, low, high)) =
                    definitions.get(&condition)
                else {
                    continue;
                };
                for (counter, bound, arm) in [(high, low, then), (low, high, otherwise)] {
                    if !falls_through(arm) && only_rises(counter, &definitions, body) {
                        let branch = &stmt.op;
                        draws.push(Draw { branch, bound });
                    }
                }
            }
            _ => {}
        }
    }
    draws
}

/// Whether `counter` comes from adding a positive constant, which is all that `body` does to its
/// array.
fn only_rises(
    counter: Operand,
    definitions: &FxHashMap<Handle<Value>, Expr>,
    body: &Block,
) -> bool {
    let Operand::Value(value) = counter else {
        return false;
    };
    match definitions.get(&value) {
        Some(&Expr::Cast(to, inner)) => to.size() == 8 && only_rises(inner, definitions, body),
        Some(&Expr::Atomic {
            op: AtomicOp::Add,
            address,
            value: Operand::Constant(step),
            ..
        }) => {
            let is_positive = i32::try_from(step.bits()).is_ok_and(|step| step > 0);
            step.ty().is_int() && is_positive && writes(body, address.memory) == 1
        }
        _ => false,
    }
}

fn writes(block: &Block, memory: Memory) -> usize {
    let mut count = 0;
    walk(block, |op| {
        let is_load = matches!(op, Op::Let(_, Expr::Load(..)));
        count += usize::from(!is_load && op.address().is_some_and(|at| at.memory == memory));
    });
    count
}
