//! The benchmarks: a module for each workload, and the [`list`] that pairs those with peers.

mod actors;
mod algo;
mod cg;
mod checker;
mod dot;
mod grid_sync;
pub mod growth;
mod histogram;
pub mod list;
mod live_data;
mod mandelbrot;
mod nbody;
mod nested;
mod problem;
mod reduce;
mod saxpy;
mod sgemm;
mod spmv;
mod stencil;
mod tasks;
mod values;
mod warp_reduce;

use anyhow::Result;
use warploom::Context;

use self::values::{check, random};

/// How much work a benchmark does.
#[derive(Clone, Copy)]
pub enum Size {
    /// Enough to measure.
    Full,
    /// Enough to check the results, with several chunks and a ragged end.
    Small,
}

impl Size {
    fn pick<T>(self, full: T, small: T) -> T {
        match self {
            Self::Full => full,
            Self::Small => small,
        }
    }
}

/// Warploom's side of a race: it submits all the repeats, and waits once.
fn repeated(
    ctx: &Context,
    submit: impl Fn() -> warploom::Result<()>,
) -> impl FnMut(u32) -> Result<()> {
    move |repeats| {
        (0..repeats).try_for_each(|_| submit())?;
        Ok(ctx.finish()?)
    }
}
