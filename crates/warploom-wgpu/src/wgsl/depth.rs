//! Keeps a shader's nesting shallow.
//!
//! naga refuses more than 127 levels, and lavapipe, with no error, ignores the condition of any branch that
//! is more than 80 deep. So a branch or a scope that has too much inside it is run with flags, as if it had
//! a barrier, which takes no nesting at all. Only loops always nest.

use std::ptr;

use rustc_hash::FxHashSet;
use warploom_hal::{Error, Result};
use warploom_ir::{Block, Op};

const MOST_LEVELS: usize = 24;
const MOST_LOOPS: usize = 24;

/// The statements with more than [`MOST_LEVELS`] inside them.
#[derive(Default)]
pub(super) struct Tall(FxHashSet<*const Op>);

impl Tall {
    pub fn of(body: &Block) -> Self {
        let mut tall = Self::default();
        tall.measure(body);
        tall
    }

    pub fn has(&self, op: &Op) -> bool {
        self.0.contains(&ptr::from_ref(op))
    }

    fn measure(&mut self, block: &Block) -> usize {
        let height = |op: &Op| {
            let height = (op.blocks().map(|inner| 1 + self.measure(inner)).max()).unwrap_or(0);
            self.0
                .extend((height > MOST_LEVELS).then_some(ptr::from_ref(op)));
            height
        };
        block
            .iter()
            .map(|stmt| &stmt.op)
            .map(height)
            .max()
            .unwrap_or(0)
    }
}

/// `loops` are round this block.
pub(super) fn check_loops(block: &Block, loops: usize) -> Result<()> {
    for stmt in block {
        let loops = loops + usize::from(matches!(stmt.op, Op::Loop(_)));
        if loops > MOST_LOOPS {
            return Err(Error::Limit(format!(
                "the loop at {} is inside {MOST_LOOPS} others, which is too deep for wgpu",
                stmt.location
            )));
        }
        stmt.op
            .blocks()
            .try_for_each(|inner| check_loops(inner, loops))?;
    }
    Ok(())
}
