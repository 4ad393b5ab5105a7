//! Finds the loops in which a thread may be waiting for another.
//!
//! A thread learns of another's work only through an atomic access. So a loop can wait only if
//! what an atomic in it finds decides whether the thread leaves, and not even then if it is a
//! [lock-free](super::lock_free) retry or [draws](super::draws) work from a queue.

use std::collections::BTreeSet;
use std::ptr;

use rustc_hash::FxHashSet;

use super::draws::{Draw, draws};
use super::lock_free::is_lock_free;
use super::{contains, escapes, falls_through};
use crate::{Block, Expr, Handle, Kernel, Label, Local, Memory, MemoryOrder, Op, Operand, Value};

/// Whether the loop with this body may go round until another thread acts, or has no way out.
pub fn may_wait(kernel: &Kernel, body: &Block) -> bool {
    falls_through(body)
        && (!escapes(body) || (exit_depends_on_others(kernel, body) && !is_lock_free(kernel, body)))
}

fn exit_depends_on_others(kernel: &Kernel, body: &Block) -> bool {
    if !contains(body, |op| {
        op.order().is_some() || matches!(op, Op::Fence(_))
    }) {
        return false;
    }
    let source = Source::Others {
        acquires: contains(body, acquires),
    };
    let mut influence = Influence::new(kernel, source);
    influence.draws = draws(body);
    influence.reaches_an_exit(body)
}

/// Whether these locals have a say in when a thread leaves the loop with this body, even by a fault.
pub fn exit_depends_on(kernel: &Kernel, body: &Block, locals: &BTreeSet<Handle<Local>>) -> bool {
    let mut influence = Influence::new(kernel, Source::Locals);
    (influence.swayed).extend(locals.iter().copied().map(Thing::Local));
    influence.reaches_an_exit(body)
}

/// Whether plain loads after this statement may see what other threads have newly written.
fn acquires(op: &Op) -> bool {
    let order = op.order().map(|atomicity| atomicity.order);
    matches!(op, Op::Fence(_))
        || order.is_some_and(|order| !matches!(order, MemoryOrder::Relaxed | MemoryOrder::Release))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Thing {
    Value(Handle<Value>),
    Local(Handle<Local>),
    Array(Memory),
    /// Whether a thread jumps to the end of this scope.
    Jump(Handle<Label>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// Other threads, with whether the loop has a statement that [`acquires`].
    Others { acquires: bool },
    /// Those that are swayed from the start.
    Locals,
}

/// Follows what a source can sway, through both data and control.
struct Influence<'k> {
    kernel: &'k Kernel,
    source: Source,
    draws: Vec<Draw<'k>>,
    swayed: FxHashSet<Thing>,
    /// The scopes that a swayed jump may have left before this point.
    pending: FxHashSet<Handle<Label>>,
    /// Whether a return is swayed.
    returns: bool,
}

impl<'k> Influence<'k> {
    fn new(kernel: &'k Kernel, source: Source) -> Self {
        Self {
            kernel,
            source,
            draws: Vec::new(),
            swayed: FxHashSet::default(),
            pending: FxHashSet::default(),
            returns: false,
        }
    }

    fn reaches_an_exit(&mut self, body: &Block) -> bool {
        loop {
            let known = self.swayed.len();
            self.block(body, false);
            // A jump is still pending if its scope is outside the loop.
            if self.returns || !self.pending.is_empty() {
                return true;
            }
            if self.swayed.len() == known {
                return false;
            }
        }
    }

    fn block(&mut self, block: &Block, in_swayed_branch: bool) {
        for stmt in block {
            let mut is_swayed = in_swayed_branch || !self.pending.is_empty();
            let mut consider = |operand| {
                if let Operand::Value(value) = operand {
                    is_swayed |= self.swayed.contains(&Thing::Value(value));
                }
            };
            match self
                .draws
                .iter()
                .find(|draw| ptr::eq(draw.branch, &stmt.op))
            {
                Some(draw) => consider(draw.bound),
                None => stmt.op.for_each_operand(consider),
            }
            self.statement(&stmt.op, is_swayed);
        }
    }

    fn statement(&mut self, op: &Op, is_swayed: bool) {
        match *op {
            Op::Let(value, ref expr) if is_swayed || self.reads_swayed(expr) => {
                self.swayed.insert(Thing::Value(value));
                if let Expr::Atomic { address, .. } | Expr::CompareExchange { address, .. } = expr {
                    self.swayed.insert(Thing::Array(address.memory));
                }
            }
            Op::Declare(local, _) | Op::Assign(local, _) if is_swayed => {
                self.swayed.insert(Thing::Local(local));
            }
            Op::Store(address, ..) if is_swayed => {
                self.swayed.insert(Thing::Array(address.memory));
            }
            Op::Break(label) if is_swayed => {
                self.swayed.insert(Thing::Jump(label));
                self.pending.insert(label);
            }
            Op::Return => self.returns |= is_swayed,
            Op::Check { .. } if self.source == Source::Locals => self.returns |= is_swayed,
            Op::If(..) => op.blocks().for_each(|arm| self.block(arm, is_swayed)),
            Op::Scope(label, ref body) => {
                self.block(body, is_swayed);
                self.pending.remove(&label);
            }
            Op::Loop(ref body) => {
                // A jump late in one round decides whether the start of the next one runs.
                let is_cut_short = contains(
                    body,
                    |op| matches!(*op, Op::Break(label) if self.swayed.contains(&Thing::Jump(label))),
                );
                self.block(body, is_swayed || is_cut_short);
            }
            _ => {}
        }
    }

    fn reads_swayed(&self, expr: &Expr) -> bool {
        match *expr {
            Expr::Read(local) => self.swayed.contains(&Thing::Local(local)),
            Expr::Load(address, None) => {
                let memory = address.memory;
                let others_write =
                    self.kernel.is_writable(memory) && !matches!(memory, Memory::Private(_));
                (self.source == Source::Others { acquires: true } && others_write)
                    || self.swayed.contains(&Thing::Array(memory))
            }
            _ if self.source == Source::Locals => (expr.address())
                .is_some_and(|address| self.swayed.contains(&Thing::Array(address.memory))),
            _ => expr.order().is_some(),
        }
    }
}
