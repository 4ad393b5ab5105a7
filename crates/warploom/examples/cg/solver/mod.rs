//! Jacobi-preconditioned conjugate gradients, in two ways: [`recorded`] and [`fused`].
//!
//! The names are the textbook's. `x` is the solution so far, `r = b - Ax` its residual, `z` the
//! residual divided by the diagonal, and `p` the search direction. `rz` is the dot product of `r`
//! and `z`, and so on.

mod fused;
mod progress;
mod recorded;

use warploom::prelude::*;
use warploom_mtx::Csr;

use self::fused::Fused;
pub use self::progress::{Progress, Verdict};
use self::recorded::Recorded;

/// A solve of `Ax = b`. Its vectors stay where the kernels run, and so does the loop.
pub trait Solver {
    /// Iterates until there is a verdict, or there have been `limit` iterations in all.
    fn run_to(&mut self, limit: u32) -> warploom::Result<Progress>;

    /// Fetches `x`.
    fn solution(&self) -> warploom::Result<Vec<f64>>;
}

/// Where the loop is.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// Around a recording of three kernels.
    Recorded,
    /// Inside one cooperative kernel.
    Fused,
}

impl Method {
    /// Sets up a solve that aims for this relative residual.
    pub fn start(
        self,
        ctx: &Context,
        a: &Csr,
        b: &[f64],
        tolerance: f64,
    ) -> warploom::Result<Box<dyn Solver>> {
        let system = System::new(ctx, a, b, tolerance)?;
        Ok(match self {
            Self::Recorded => Box::new(Recorded::new(ctx, system)?),
            Self::Fused => Box::new(Fused::new(ctx, system)),
        })
    }
}

/// The matrix, and all that one iteration hands to the next.
struct System {
    row_starts: Data<[u32]>,
    columns: Data<[u32]>,
    values: Data<[f64]>,
    inverse_diagonal: Data<[f64]>,
    x: Data<[f64]>,
    r: Data<[f64]>,
    p: Data<[f64]>,
    ap: Data<[f64]>,
    rz: f64,
    progress: Progress,
}

impl System {
    /// Starts from `x = 0`, so that `r = b` and `p = z`.
    fn new(ctx: &Context, a: &Csr, b: &[f64], tolerance: f64) -> warploom::Result<Self> {
        let inverse_diagonal: Vec<f64> = a.diagonal().into_iter().map(f64::recip).collect();
        let z: Vec<f64> = b
            .iter()
            .zip(&inverse_diagonal)
            .map(|(r, d)| d * r)
            .collect();
        let dot_b = |other: &[f64]| b.iter().zip(other).map(|(b, other)| b * other).sum::<f64>();
        Ok(Self {
            rz: dot_b(&z),
            progress: Progress::start(dot_b(b).sqrt(), tolerance),
            row_starts: ctx.data(a.row_starts().to_vec()),
            columns: ctx.data(a.columns().to_vec()),
            values: ctx.data(a.values().to_vec()),
            inverse_diagonal: ctx.data(inverse_diagonal),
            x: ctx.data(vec![0.0; b.len()]),
            r: ctx.data(b.to_vec()),
            p: ctx.data(z),
            ap: ctx.empty(b.len())?,
        })
    }
}

/// Row `i` of the matrix, times `p`.
#[device]
fn row_times(i: usize, row_starts: &[u32], columns: &[u32], values: &[f64], p: &[f64]) -> f64 {
    let mut sum = 0.0;
    for k in row_starts[i] as usize..row_starts[i + 1] as usize {
        sum += values[k] * p[columns[k] as usize];
    }
    sum
}

/// How far along `p` the lowest point is. Unless p.Ap is positive there is none, and the NaN ends the
/// solve through `rr`.
#[device]
fn step_length(rz: f64, pap: f64) -> f64 {
    if pap > 0.0 { rz / pap } else { f64::NAN }
}
