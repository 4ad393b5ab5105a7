//! The C++ helpers that come before the kernels. Each module gets the parts that it uses.
//!
//! What has no meaning off a GPU is under `#ifdef __CUDA_ARCH__`, and the emulator has its own.

use std::sync::LazyLock;

use warploom_ir::analysis::contains;
use warploom_ir::{Expr, Op};

use super::barriers::Barriers;
use super::masks::is_collective;
use super::{COMMON_PRELUDE, Company, Lanes, Outline, Role, Turns, prints};
use crate::prints::CAPACITY_WORDS;

pub(super) const ATOMICS: &str = include_str!("prelude/atomics.cuh");
pub(super) const CLOCK: &str = include_str!("prelude/clock.cuh");
pub(super) const GRID: &str = include_str!("prelude/grid.cuh");
pub(super) const MEETING: &str = include_str!("prelude/meeting.cuh");

pub(super) fn text(outlines: &[Outline<'_>]) -> String {
    let uses: Vec<_> = outlines.iter().map(parts).collect();
    let is_used = |&part: &usize| uses.iter().any(|parts| parts[part].0);
    let used = (0..uses[0].len()).filter(is_used);
    used.flat_map(|part| [uses[0][part].1, "\n"]).collect()
}

/// Each part in order, and whether one kernel uses it.
fn parts(outline: &Outline<'_>) -> Vec<(bool, &'static str)> {
    static CAPACITY: LazyLock<String> =
        LazyLock::new(|| format!("constexpr u64 LOG_CAPACITY = {CAPACITY_WORDS};\n"));

    let kernel = outline.names.kernel;
    let has = |test: &dyn Fn(&Op) -> bool| contains(&kernel.body, test);
    let converts_halves = has(&|op| match *op {
        Op::Let(_, Expr::Cast(to, from)) => to.is_half() || kernel.type_of(from).is_half(),
        _ => false,
    });
    let orders_memory = has(&|op| op.order().is_some() || matches!(op, Op::Fence(_)));
    let gathers = matches!(outline.lanes, Lanes::Gathered(_));
    let shares = !kernel.shared.is_empty() || outline.barriers == Barriers::MaySplit;
    let is_resident = outline.is_resident();
    let has_waves = outline.names.role != Role::Alone && !is_resident;
    let meets = outline.company == Company::Places;
    let counts_threads = outline.company >= Company::Grid || has_waves;
    let has_team = outline.turns == Some(Turns::Together);

    vec![
        (true, COMMON_PRELUDE),
        (converts_halves, include_str!("prelude/halves.cuh")),
        (orders_memory || counts_threads || is_resident, ATOMICS),
        (has(&is_collective), include_str!("prelude/warp.cuh")),
        (gathers, include_str!("prelude/rendezvous.cuh")),
        (shares, include_str!("prelude/block.cuh")),
        (counts_threads, GRID),
        (meets || is_resident, CLOCK),
        (meets, MEETING),
        (has_waves, include_str!("prelude/waves.cuh")),
        (has_team, include_str!("prelude/team.cuh")),
        (is_resident, include_str!("prelude/stay.cuh")),
        (is_resident, include_str!("prelude/lulls.cuh")),
        (is_resident, include_str!("prelude/cycles.cuh")),
        (prints(kernel), &CAPACITY),
        (prints(kernel), include_str!("prelude/prints.cuh")),
    ]
}
