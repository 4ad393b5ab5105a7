//! The C++ helpers that come before a kernel. Each kernel gets the parts that it uses.
//!
//! What has no meaning off a GPU is under `#ifdef __CUDA_ARCH__`, and the emulator has its own.

use warploom_ir::analysis::contains;
use warploom_ir::{Expr, Op};

use super::barriers::Barriers;
use super::masks::is_collective;
use super::{Lanes, Outline};
use crate::prints::CAPACITY_WORDS;

pub(super) fn text(outline: &Outline<'_>) -> String {
    let kernel = outline.kernel;
    let has = |test: &dyn Fn(&Op) -> bool| contains(&kernel.body, test);
    let converts_halves = has(&|op| match *op {
        Op::Let(_, Expr::Cast(to, from)) => to.is_half() || kernel.type_of(from).is_half(),
        _ => false,
    });
    let orders_memory = has(&|op| op.order().is_some() || matches!(op, Op::Fence(_)));
    let gathers = matches!(outline.lanes, Lanes::Gathered(_));
    let shares = !kernel.shared.is_empty() || outline.barriers == Barriers::MaySplit;
    let capacity = format!("constexpr u64 LOG_CAPACITY = {CAPACITY_WORDS};\n");

    let parts = [
        (true, include_str!("prelude/core.cuh")),
        (true, include_str!("prelude/faults.cuh")),
        (converts_halves, include_str!("prelude/halves.cuh")),
        (orders_memory, include_str!("prelude/atomics.cuh")),
        (has(&is_collective), include_str!("prelude/warp.cuh")),
        (gathers, include_str!("prelude/rendezvous.cuh")),
        (shares, include_str!("prelude/block.cuh")),
        (outline.prints, &capacity),
        (outline.prints, include_str!("prelude/prints.cuh")),
    ];
    let used = parts.into_iter().filter(|(is_used, _)| *is_used);
    used.flat_map(|(_, part)| [part, "\n"]).collect()
}
