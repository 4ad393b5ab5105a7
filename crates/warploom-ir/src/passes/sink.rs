//! Moves each declaration into the innermost scope or branch that holds all the local's uses.
//!
//! Lanes that have left that scope can then not see the local, so the shape analysis may keep it
//! uniform or strided. This is what makes the index of a grid-stride loop contiguous.

use rustc_hash::FxHashMap;

use crate::analysis::walk;
use crate::{Block, Op};

/// A block directly inside another: the position of its statement, and which of its blocks it is.
type Child = (usize, usize);

pub(super) fn run(block: &mut Block) {
    // For each local, the one child that mentions it, or `None` if it must stay in this block.
    let mut homes = FxHashMap::<_, Option<Child>>::default();
    for (position, stmt) in block.iter().enumerate() {
        if let Some(local) = stmt.op.local() {
            homes.insert(local, None);
        }
        for (which, inner) in stmt.op.blocks().enumerate() {
            // Inside a loop, the declaration would run again on each round.
            let child = (!matches!(stmt.op, Op::Loop(_))).then_some((position, which));
            walk(inner, |op| {
                if let Some(local) = op.local() {
                    let home = homes.entry(local).or_insert(child);
                    *home = home.filter(|_| *home == child);
                }
            });
        }
    }

    let mut moving = FxHashMap::<Child, Block>::default();
    for (position, mut stmt) in std::mem::take(block).into_iter().enumerate() {
        if let Op::Declare(local, _) = stmt.op
            && let Some(&Some(child)) = homes.get(&local)
        {
            moving.entry(child).or_default().push(stmt);
            continue;
        }
        for (which, inner) in stmt.op.blocks_mut().enumerate() {
            inner.splice(..0, moving.remove(&(position, which)).unwrap_or_default());
            run(inner);
        }
        block.push(stmt);
    }
}
