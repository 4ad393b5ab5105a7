//! Divides a slice into *runs* of consecutive elements, one for each warp.
//!
//! A warp goes through its run in order, and needs no other, so there is no barrier of the block. On the
//! CPU each warp is a single lane, as plain scalar code is the fastest there for work that is in order.

use std::ops::Range;

use warploom_ir::WARP;

use crate::{Context, Engine, Hierarchy, Thread, device, par};

/// A GPU's block. One of a single warp would leave half of an SM idle.
const WARPS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Runs {
    /// How many there are. Those at the end may be empty.
    pub count: usize,
    /// The elements in each.
    pub len: usize,
    /// The warps in each block.
    pub warps: usize,
    pub shape: Hierarchy,
}

impl Runs {
    /// `most` is how many pay on a GPU. They depend on the kind of place alone, and so does the order in
    /// which floats are added.
    pub fn of(ctx: &Context, elements: usize, most: usize) -> Self {
        let (least_len, most, warps, lanes) = match is_serial(ctx) {
            true => (1 << 14, 256, 1, 1),
            false => (1 << 11, most, WARPS, WARP),
        };
        let blocks = (elements / least_len).clamp(1, most).div_ceil(warps);
        Self {
            count: blocks * warps,
            // Whole lines of memory, and at least one.
            len: elements
                .div_ceil(blocks * warps)
                .max(1)
                .next_multiple_of(256),
            warps,
            shape: par(blocks).con(warps * lanes),
        }
    }

    /// One run for all.
    pub fn single(ctx: &Context, elements: usize) -> Self {
        Self {
            count: 1,
            len: elements,
            warps: 1,
            shape: par(1).con(if is_serial(ctx) { 1 } else { WARP }),
        }
    }
}

/// The checker has a GPU's warps, as those are what need checking.
pub(super) fn is_serial(ctx: &Context) -> bool {
    matches!(ctx.engine(), Engine::Jit | Engine::Interpreter)
}

/// The lanes in each warp, which is a constant.
#[device]
pub(super) fn lanes(t: Thread) -> usize {
    t.block().size().min(WARP)
}

/// The number of the thread's run.
#[device]
pub(super) fn own_number(t: Thread) -> usize {
    t.block().index() * t.block().size().div_ceil(WARP) + t.warp().index()
}

/// The positions in that run.
#[device]
pub(super) fn own_run(t: Thread, len: usize, elements: usize) -> Range<usize> {
    let start = elements.min(own_number(t) * len);
    start..elements.min(start + len)
}

/// How many of the lanes in `mask` are below the thread's.
#[device]
pub(super) fn earlier(t: Thread, mask: u32) -> usize {
    (mask & ((1 << t.warp().rank()) - 1)).count_ones() as usize
}
