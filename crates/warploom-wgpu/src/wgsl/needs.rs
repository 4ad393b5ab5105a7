//! What a kernel asks of an adapter, and where in its source it first asks.

use rustc_hash::FxHashMap;
use warploom_hal::{Capability, Result};
use warploom_ir::{
    Atomicity, Block, Kernel, Location, Memory, MemoryOrder, MemoryScope, Op, Stmt, Type,
};

use crate::Abilities;

#[derive(Default)]
pub(super) struct Needs {
    pub f64: Option<Location>,
    wide_atomic: Option<Location>,
    /// The first of each that reaches beyond the block.
    far_acquire: Option<Location>,
    far_release: Option<Location>,
    acquires: bool,
    releases: bool,
    pub has_warp_barrier: bool,
    /// How often a thread may access each buffer that is written, counting a loop as twice.
    visits: FxHashMap<Memory, u32>,
}

impl Needs {
    pub fn of(kernel: &Kernel) -> Self {
        let mut needs = Self::default();
        needs.survey(kernel, &kernel.body, 1);
        needs
    }

    fn survey(&mut self, kernel: &Kernel, block: &Block, times: u32) {
        for Stmt { op, location } in block {
            let note = |first: &mut Option<Location>, is_needed: bool| {
                *first = first.or(is_needed.then_some(*location));
            };
            let mut has_f64 = matches!(op, Op::Let(v, _) if kernel.values[*v].ty == Type::F64);
            op.for_each_operand(|operand| has_f64 |= kernel.type_of(operand) == Type::F64);
            note(&mut self.f64, has_f64);

            let address = op.address();
            let is_wide = address.is_some_and(|at| at.ty.size() == 8);
            note(&mut self.wide_atomic, is_wide && op.order().is_some());

            let buffer = address.filter(|at| matches!(at.memory, Memory::Buffer(_)));
            let is_far = (buffer.is_some() || matches!(op, Op::Fence(_)))
                && ordering(op).is_some_and(|order| order.scope > MemoryScope::Block);
            note(&mut self.far_acquire, is_far && acquires(op));
            note(&mut self.far_release, is_far && releases(op));
            self.acquires |= acquires(op);
            self.releases |= releases(op);
            self.has_warp_barrier |= matches!(op, Op::WarpBarrier);

            if let Some(at) = buffer.filter(|at| kernel.is_writable(at.memory)) {
                *self.visits.entry(at.memory).or_default() += times;
            }
            let times = if matches!(op, Op::Loop(_)) { 2 } else { times };
            op.blocks()
                .for_each(|inner| self.survey(kernel, inner, times));
        }
    }

    /// Whether threads may order their accesses through atomics. It takes both sides: whatever another
    /// dispatch did is ordered already.
    pub fn synchronises(&self) -> bool {
        self.acquires && self.releases
    }

    /// Whether threads of a block may pass data to each other through a buffer.
    pub fn shares_buffers(&self) -> bool {
        self.visits.values().any(|&visits| visits > 1)
    }

    /// An acquire that may have to see another block's release.
    pub fn order_between_blocks(&self) -> Option<Location> {
        self.far_release.and(self.far_acquire)
    }

    pub fn check(&self, abilities: &Abilities) -> Result<()> {
        let first_use = |lack| match lack {
            Capability::F64 => self.f64,
            Capability::Atomics64 => self.wide_atomic,
            // Whether there is more than one block is for the launch to say.
            _ => None,
        };
        let refusal = abilities
            .lacks()
            .find_map(|lack| Some(abilities.refuse(lack, first_use(lack)?)));
        refusal.map_or(Ok(()), Err)
    }
}

/// The ordering of an atomic access or a fence, if other threads can tell.
fn ordering(op: &Op) -> Option<Atomicity> {
    let order = match *op {
        Op::Fence(order) => Some(order),
        _ => op.order(),
    };
    order.filter(|order| order.scope > MemoryScope::Thread)
}

/// A sequentially consistent access counts as both sides, since it takes part in one order for all.
pub(super) fn acquires(op: &Op) -> bool {
    use MemoryOrder::{AcqRel, Acquire, SeqCst};
    ordering(op).is_some_and(|order| matches!(order.order, Acquire | AcqRel | SeqCst))
}

fn releases(op: &Op) -> bool {
    use MemoryOrder::{AcqRel, Release, SeqCst};
    ordering(op).is_some_and(|order| matches!(order.order, Release | AcqRel | SeqCst))
}
