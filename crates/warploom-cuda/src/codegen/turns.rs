//! Runs any number of a child's blocks on a fixed grid, each of whose blocks takes them in *turns*.
//!
//! A thread that ends its turn has not exited, so the hardware would go on waiting for it. Hence:
//!
//! - A return becomes a break from a scope round the body. [Masks](super::masks) then lose the lane
//!   as they do at any break.
//! - The thread *sits out* the barriers of the others until all have ended the turn, and is as absent
//!   from their [meetings](super::rendezvous) as any lane at a barrier. `prelude/team.cuh` has this.
//!   The last such barrier also keeps the shared memory of one turn from that of the next.
//!
//! Only a fault makes a thread exit early.

use warploom_ir::analysis::contains;
use warploom_ir::{Block, Handle, Kernel, Label, Location, Memory, Op, Stmt, Waves};

use super::barriers::Barriers;
use super::masks::is_collective;
use super::names::Names;
use super::writer::Writer;
use super::{Lanes, Outline, statement};

/// Turns between two looks for another block's fault, each of which goes past the SM's cache.
const POLL_PERIOD: u32 = 16;

/// How the threads of a block go from turn to turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Turns {
    /// Each at its own pace, as they share nothing.
    Apart,
    Together,
}

impl Turns {
    pub fn of(child: &Kernel) -> Self {
        let needs_others = |op: &Op| matches!(op, Op::Barrier(_)) || is_collective(op);
        if child.shared.is_empty() && !contains(&child.body, needs_others) {
            Self::Apart
        } else {
            Self::Together
        }
    }
}

pub(super) fn without_returns(kernel: &Kernel) -> Kernel {
    let mut kernel = kernel.clone();
    let (end, mut body) = (kernel.labels.push(Label), std::mem::take(&mut kernel.body));
    replace_returns(&mut body, end);
    let (op, location) = (Op::Scope(end, body), Location::default());
    kernel.body.push(Stmt { op, location });
    kernel
}

fn replace_returns(block: &mut Block, end: Handle<Label>) {
    for Stmt { op, .. } in block {
        if let Op::Return = op {
            *op = Op::Break(end);
        }
        op.blocks_mut()
            .for_each(|inner| replace_returns(inner, end));
    }
}

/// Declares `block`, the rank in the wave, and ends the blocks that have no turn. A child need not
/// look for a fault here, as after one no wave begins.
pub(super) fn admit(out: &mut Writer, names: Names<'_>, number: usize) {
    let (queue, _) = (names.kernel.buffers.iter().last()).expect("a child has the queue again");
    let (queue, word) = (names.array(Memory::Buffer(queue)), Waves::BLOCKS + number);
    out.line(format!("const u64 blocks = {queue}[{word}];"));
    out.line("u64 block = blockIdx.x;");
    out.line("if (block >= blocks) return;");
    if Turns::of(names.kernel) == Turns::Together {
        out.line("Teammate teammate;");
    }
}

/// Prints the child's code in a loop.
pub(super) fn repeat(out: &mut Writer, outline: &Outline<'_>, turns: Turns) {
    out.open("for (u32 turn = 1; block < blocks; block += gridDim.x, ++turn) {");
    statement::body(out, outline);
    out.line(format!(
        "if (turn % {POLL_PERIOD} == 0 && has_failed(launch)) return;"
    ));
    if turns == Turns::Together {
        sit_out(out, outline);
        out.line("if (teammate.has_any_left()) return;");
    }
    out.close("}");
}

/// Prints the wait for the rest of the block at the end of a turn.
pub(super) fn sit_out(out: &mut Writer, outline: &Outline<'_>) {
    let sits_out = match outline.barriers {
        Barriers::Whole => "teammate.sit_out()",
        // The others wait twice, with no meeting between.
        Barriers::MaySplit => "teammate.sit_out() && teammate.sit_out()",
    };
    out.line(match outline.lanes {
        Lanes::Tracked(_) => format!("while ({sits_out}) {{}}"),
        Lanes::Gathered(_) => format!("do warp.retire(); while ({sits_out});"),
    });
}
