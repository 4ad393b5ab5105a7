//! Launches so short that the submitting thread runs them itself.
//!
//! Handing a launch to a worker costs its submitter about a microsecond, in bookkeeping, cache misses
//! and wake-ups. The bound on a brief one comes from its code and never from a timing, so no data can
//! make a submission block.

use std::cell::Cell;

use bytemuck::Zeroable;
use warploom_hal::{Brief, Fault, Invocation, View};
use warploom_ir::analysis::{Effort, size};
use warploom_ir::{Kernel, Reach};

use crate::engine::Arguments;
use crate::frame::{self, Line};
use crate::launch::CpuProgram;

/// For all the warps of a launch. Vector code takes about a nanosecond for each.
const MAX_STEPS: u64 = 1024;

/// These two keep it to a small part of a stack that is not ours.
const MAX_STATEMENTS: usize = 256;
const FRAME_LINES: usize = 8;

thread_local! {
    /// Kept for the room in its vectors.
    static SPARE: Cell<Arguments> = Cell::default();
}

/// Present if some launches of the kernel may be brief. Its threads then wait only at barriers.
pub(crate) fn effort(kernel: &Kernel) -> Option<Effort> {
    let is_plain = kernel.waves.is_none()
        && kernel.cycles.is_none()
        && kernel.reach() <= Some(Reach::Block)
        && size(&kernel.body) <= MAX_STATEMENTS;
    Effort::of(kernel).filter(|_| is_plain)
}

pub(crate) struct OnThisThread;

impl Brief for OnThisThread {
    fn is_brief(&self, invocation: Invocation<'_>) -> bool {
        let (program, params) = (invocation.program.get::<CpuProgram>(), invocation.params);
        let warps = invocation.blocks.saturating_mul(program.warps as u64);
        let is_short = |effort: &Effort| effort.steps(params).saturating_mul(warps) <= MAX_STEPS;
        program.effort.as_ref().is_some_and(is_short) && program.rules.is_none() && {
            let mut frame_bytes = program.executable.frame_bytes();
            frame::place_shared(&program.shared, params, &mut frame_bytes);
            frame_bytes <= size_of::<[Line; FRAME_LINES]>()
        }
    }

    unsafe fn run(&self, invocation: Invocation<'_>, views: &[View]) -> Option<Box<Fault>> {
        let program = invocation.program.get::<CpuProgram>();
        // A thread that is ending may have lost its own.
        let mut arguments = SPARE.try_with(Cell::take).unwrap_or_default();
        arguments.params.clear();
        arguments.params.extend_from_slice(invocation.params);
        arguments.buffers.clear();
        arguments.buffers.extend(program.spans(views));
        program.complete(&mut arguments, invocation.blocks);

        let (blocks, mut frame) = (0..invocation.blocks, [Line::zeroed(); FRAME_LINES]);
        // SAFETY: `complete` matched the arguments to the program, and the caller vouches for the
        // buffers. A brief launch has no schedule and no phases, and its frame fits.
        let outcome = unsafe { program.executable.run(&arguments, blocks, &mut frame) };
        let _ = SPARE.try_with(|spare| spare.set(arguments));
        outcome
            .err()
            .map(|report| Box::new(report.to_fault(program.id)))
    }
}
