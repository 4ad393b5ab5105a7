//! Finds what all of a block's threads can do alike, even those that are [away](super::together).
//!
//! A value is uniform if it follows from the launch's arguments and the block's rank. Whatever comes from
//! memory is taken to vary, as it is by WGSL. Threads that have returned or failed count for nothing here,
//! but one that has gone another way *waits* at the end of some branch or scope. So:
//!
//! | This is *steady* | If its operands are uniform, and no thread waits |
//! |---|---|
//! | An assignment | where it could see the local |
//! | A jump | at its target, or on the way there |
//! | A barrier | anywhere |

use std::collections::BTreeSet;
use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};
use warploom_ir::{Block, Expr, Handle, Input, Label, Local, Op, Operand, Stmt, Value};

use super::depth::Tall;

/// How many constructs are round a statement. That of a construct counts itself.
type Depth = usize;

#[derive(Default)]
pub(super) struct Steady {
    /// These are never steady, nor is a jump to the end of one.
    pub tall: Tall,
    statements: FxHashSet<*const Op>,
    varying_values: FxHashSet<Handle<Value>>,
    varying_locals: BTreeSet<Handle<Local>>,
    declared_at: FxHashMap<Handle<Local>, Depth>,
    opened_at: FxHashMap<Handle<Label>, Depth>,
    tall_scopes: FxHashSet<Handle<Label>>,
    /// The scopes at whose ends threads may be waiting now.
    pending: BTreeSet<Depth>,
    /// Those at which they may be waiting since an earlier round of each loop.
    carried: FxHashMap<*const Op, BTreeSet<Depth>>,
    has_changed: bool,
}

impl Steady {
    /// `saved` are the locals that hold anything on entry.
    pub fn of(body: &Block, saved: &BTreeSet<Handle<Local>>) -> Self {
        let mut steady = Self {
            varying_locals: saved.clone(),
            tall: Tall::of(body),
            has_changed: true,
            ..Self::default()
        };
        while std::mem::take(&mut steady.has_changed) {
            steady.statements.clear();
            steady.block(body, 0, 0);
        }
        steady
    }

    pub fn has(&self, op: &Op) -> bool {
        self.statements.contains(&ptr::from_ref(op))
    }

    fn is_uniform(&self, operand: Operand) -> bool {
        match operand {
            Operand::Value(value) => !self.varying_values.contains(&value),
            Operand::Input(Input::ThreadRank | Input::Lane | Input::Warp) => false,
            Operand::Input(_) | Operand::Constant(_) => true,
        }
    }

    /// `parted` is the depth of the innermost branch on a varying condition, or 0.
    fn block(&mut self, block: &Block, depth: Depth, parted: Depth) {
        for Stmt { op, .. } in block {
            let waiting = parted.max(self.pending.last().copied().unwrap_or(0));
            let mut is_steady = match op {
                Op::Let(_, Expr::Read(local)) => !self.varying_locals.contains(local),
                Op::Let(_, expr) => expr.is_pure(),
                Op::Assign(local, _) => {
                    self.declared_at.get(local).is_some_and(|&at| waiting <= at)
                }
                Op::Break(label) => {
                    waiting < self.opened_at[label] && !self.tall_scopes.contains(label)
                }
                Op::Barrier(_) => waiting == 0,
                Op::If(..) => !self.tall.has(op),
                _ => true,
            };
            op.for_each_operand(|operand| is_steady &= self.is_uniform(operand));
            if is_steady {
                self.statements.insert(op);
            }
            self.statement(op, is_steady, depth, parted);
        }
    }

    fn statement(&mut self, op: &Op, is_steady: bool, depth: Depth, parted: Depth) {
        let inner = depth + 1;
        match *op {
            Op::If(..) => {
                let parted = if is_steady { parted } else { inner };
                op.blocks().for_each(|arm| self.block(arm, inner, parted));
            }
            Op::Scope(label, ref body) => {
                self.opened_at.insert(label, inner);
                self.tall_scopes.extend(self.tall.has(op).then_some(label));
                self.block(body, inner, parted);
                self.pending.remove(&inner);
            }
            Op::Loop(ref body) => {
                self.pending
                    .extend(self.carried.get(&ptr::from_ref(op)).into_iter().flatten());
                let known = self.pending.len();
                self.block(body, inner, parted);
                if self.pending.len() > known {
                    self.carried.insert(op, self.pending.clone());
                    self.has_changed = true;
                }
            }
            Op::Declare(local, _) if is_steady => _ = self.declared_at.insert(local, depth),
            _ if is_steady => {}
            Op::Let(value, _) => _ = self.varying_values.insert(value),
            Op::Declare(local, _) | Op::Assign(local, _) => {
                self.has_changed |= self.varying_locals.insert(local);
            }
            Op::Break(label) => _ = self.pending.insert(self.opened_at[&label]),
            _ => {}
        }
    }
}
