//! Chooses the statements that every thread of a block runs, whether or not it is there in truth.
//!
//! They are those with a barrier in them, and whatever the [steady](super::steady) ones among those need
//! in order to steer. All else is left to each thread's own control flow.

use std::collections::BTreeSet;
use std::ptr;

use rustc_hash::FxHashSet;
use warploom_ir::{Block, Handle, Label, Local, Op, Operand, Stmt, Value};

use super::steady::Steady;

pub(super) struct Company {
    pub steady: Steady,
    statements: FxHashSet<*const Op>,
    values: FxHashSet<Handle<Value>>,
    locals: FxHashSet<Handle<Local>>,
    scopes: FxHashSet<Handle<Label>>,
}

impl Company {
    /// `meets` says which simple statements need the other threads.
    pub fn of(body: &Block, saved: &BTreeSet<Handle<Local>>, meets: impl Fn(&Op) -> bool) -> Self {
        let mut company = Self {
            steady: Steady::of(body, saved),
            statements: FxHashSet::default(),
            values: FxHashSet::default(),
            locals: FxHashSet::default(),
            scopes: FxHashSet::default(),
        };
        loop {
            let known = company.statements.len();
            company.block(body, &meets);
            if known == company.statements.len() {
                return company;
            }
        }
    }

    pub fn has(&self, op: &Op) -> bool {
        self.statements.contains(&ptr::from_ref(op))
    }

    /// Goes backwards, from uses to definitions. Says whether it has chosen any statement.
    fn block(&mut self, block: &Block, meets: &impl Fn(&Op) -> bool) -> bool {
        let mut has_any = false;
        for Stmt { op, .. } in block.iter().rev() {
            let holds_any = (op.blocks()).fold(false, |any, inner| any | self.block(inner, meets));
            let steers = match op {
                Op::Let(value, _) => self.values.contains(value),
                Op::Declare(local, _) | Op::Assign(local, _) => self.locals.contains(local),
                Op::Break(label) => self.steady.has(op) && self.scopes.contains(label),
                Op::If(..) => holds_any && self.steady.has(op),
                _ => false,
            };
            if steers {
                self.locals.extend(op.local());
                op.for_each_operand(|operand| {
                    if let Operand::Value(value) = operand {
                        self.values.insert(value);
                    }
                });
            }
            if steers || holds_any || meets(op) || self.steady.tall.has(op) {
                if let Op::Scope(label, _) = op {
                    self.scopes.insert(*label);
                }
                self.statements.insert(op);
                has_any = true;
            }
        }
        has_any
    }
}
