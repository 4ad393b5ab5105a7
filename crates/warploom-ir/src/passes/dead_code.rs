//! Removes statements whose results nothing uses. Checks and atomics always stay.

use crate::analysis::{use_counts, walk};
use crate::{Block, Expr, Kernel, Memory, Op, Operand};

pub(super) fn run(kernel: &mut Kernel) {
    loop {
        let mut sweep = Sweep {
            uses: use_counts(kernel),
            read: vec![false; kernel.locals.len()],
            loaded: vec![false; kernel.private.len()],
            removed: false,
        };
        walk(&kernel.body, |op| match op {
            Op::Let(_, Expr::Read(local)) => sweep.read[local.index()] = true,
            Op::Let(_, Expr::Load(address, _)) => {
                if let Memory::Private(array) = address.memory {
                    sweep.loaded[array.index()] = true;
                }
            }
            _ => {}
        });
        sweep.block(&mut kernel.body);
        if !sweep.removed {
            return;
        }
    }
}

struct Sweep {
    uses: Vec<u32>,
    /// Whether anything reads each local.
    read: Vec<bool>,
    /// Whether anything loads from each private array.
    loaded: Vec<bool>,
    removed: bool,
}

impl Sweep {
    /// Goes backwards, so that one sweep removes a whole chain of unused values.
    fn block(&mut self, block: &mut Block) {
        block.reverse();
        block.retain_mut(|stmt| {
            stmt.op.blocks_mut().for_each(|inner| self.block(inner));
            let dead = self.is_dead(&stmt.op);
            if dead {
                self.removed = true;
                stmt.op.for_each_operand(|operand| {
                    if let Operand::Value(value) = operand {
                        self.uses[value.index()] -= 1;
                    }
                });
            }
            !dead
        });
        block.reverse();
    }

    fn is_dead(&self, op: &Op) -> bool {
        match op {
            Op::Let(value, expr) => self.uses[value.index()] == 0 && expr.order().is_none(),
            Op::Declare(local, _) | Op::Assign(local, _) => !self.read[local.index()],
            Op::Store(address, ..) => {
                matches!(address.memory, Memory::Private(array) if !self.loaded[array.index()])
            }
            Op::If(..) | Op::Scope(..) => op.blocks().all(Vec::is_empty),
            _ => false,
        }
    }
}
