//! Gives each innermost counted loop a twin with no checks, for a compiler that neither unrolls a loop
//! with several exits nor moves a load above one.
//!
//! ```text
//! if no check can fail, from the first round to the last { the twin } else { the loop }
//! ```
//!
//! [`proof`] makes that test, for indices that rise steadily with the counter. The twin of a loop that only
//! reads can [`defer`] its other checks. Either way, a fault is still reported from its own round.

mod defer;
mod proof;
mod twin;

use self::defer::Deferral;
use self::proof::Proof;
use super::{dead_code, simplify};
use crate::analysis::{Counted, contains, size};
use crate::{Block, Builder, Handle, Kernel, Label, Location, Op, Stmt};

/// The most statements in a loop that gets a twin. A longer one has other work to hide its checks behind.
const MAX_LOOP: usize = 400;
/// The most in all the twins of a kernel, which bounds the time to compile it.
const MAX_COPIED: usize = 1200;

/// A kernel with the same results and faults. Only some lanes of a warp may take a twin, so a loop in which
/// they work together gets none.
pub fn hoist_checks(kernel: &Kernel) -> Kernel {
    let (kernel, location) = (kernel.clone(), Location::default());
    let mut builder = Builder { kernel, location };
    let (mut body, mut budget) = (builder.open(), MAX_COPIED);
    visit(&mut builder, &mut body, &mut budget);
    let mut kernel = Kernel {
        body,
        ..builder.kernel
    };
    if budget < MAX_COPIED {
        simplify::run(&mut kernel);
        dead_code::run(&mut kernel);
    }
    kernel
}

fn visit(b: &mut Builder, block: &mut Block, budget: &mut usize) {
    let bars_a_twin = |op: &Op| matches!(op, Op::Loop(_) | Op::Barrier(_)) || op.is_collective();
    for Stmt { op, location } in block {
        op.blocks_mut().for_each(|inner| visit(b, inner, budget));
        b.location = *location;
        if let Op::Scope(label, scope) = op
            && let Some(Stmt {
                op: Op::Loop(round),
                ..
            }) = scope.last()
            && size(round) <= MAX_LOOP.min(*budget)
            && !contains(round, bars_a_twin)
            && let Some(counted) = Counted::of(&b.kernel, *label, round)
            && let Some(shortcut) = shortcut(b, *label, &counted)
        {
            *budget -= size(round);
            let before_the_loop = scope.len() - 1;
            scope.splice(before_the_loop..before_the_loop, shortcut);
        }
    }
}

/// Code that either does all the loop's work and leaves its scope, or changes nothing. None if it would
/// spare no check.
fn shortcut(b: &mut Builder, label: Handle<Label>, counted: &Counted<'_>) -> Option<Block> {
    let enclosing = b.open();
    let mut proof = Proof::of(b, label, counted);
    let deferral = Deferral::of(b, counted.body, &mut proof);
    let pays = deferral.is_some() || proof.spares_a_check;
    let twin = b.block(|b| match deferral {
        Some(deferral) => deferral.run(b, label, counted, &proof),
        None => twin::repeat(b, label, counted, &proof, None),
    });
    b.push(Op::If(proof.holds, twin, Block::new()));
    Some(b.close(enclosing)).filter(|_| pays)
}
