//! Iterates until the residual is small, then checks the answer on the host.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use warploom::Context;
use warploom_mtx::Csr;

use crate::solver::{Method, Progress, Solver, Verdict};

/// The solve stops when the solver's own residual falls to this fraction of `||b||`.
pub const TOLERANCE: f64 = 1e-8;
/// Rounding lets the true residual lag behind the solver's. Beyond this, `x` is no answer.
const WORST_TRUE_RESIDUAL: f64 = 1e-4;
/// The device iterates on its own for about this long, and then the host looks in.
const GLANCE_INTERVAL: Duration = Duration::from_millis(50);

/// A checked solution. Both residuals are relative to `||b||`.
pub struct Solution {
    pub x: Vec<f64>,
    pub iterations: u32,
    /// The norm of the `r` that the solver updates, on which the stop is defined.
    pub residual: f64,
    /// The norm of `b - Ax`, computed afresh on the host.
    pub true_residual: f64,
}

/// Solves `Ax = b`, and tells `show` the count and the residual whenever the host looks in.
pub fn solve(
    ctx: &Context,
    a: &Csr,
    b: &[f64],
    method: Method,
    max_iterations: u32,
    show: impl FnMut(u32, f64),
) -> Result<Solution> {
    if b.iter().all(|&value| value == 0.0) {
        let x = vec![0.0; b.len()];
        return Ok(Solution {
            x,
            iterations: 0,
            residual: 0.0,
            true_residual: 0.0,
        });
    }
    // The solver squares what it is given, so give it a b whose size is near 1.
    let unit = magnitude(b);
    let b = divided(b, unit);
    let b_norm = norm(&b);

    let mut solver = method.start(ctx, a, &b, TOLERANCE)?;
    let first_stretch = match method {
        Method::Recorded => 1,
        Method::Fused => max_iterations,
    };
    let Progress {
        iterations,
        residual,
        ..
    } = iterate(&mut *solver, first_stretch, max_iterations, show)?;

    let x: Vec<f64> = solver.solution()?.iter().map(|x| x * unit).collect();
    ensure!(
        x.iter().map(|x| x.abs()).sum::<f64>().is_finite(),
        "the solution is so large that it overflows; scale b down"
    );
    let ax = a.multiply(&divided(&x, unit));
    let r: Vec<f64> = b.iter().zip(ax).map(|(b, ax)| b - ax).collect();
    let true_residual = norm(&r) / b_norm;
    ensure!(
        true_residual <= WORST_TRUE_RESIDUAL,
        "no convergence: the iteration settled, but the true residual is {true_residual:.1e}; the \
         system is singular, or too ill-conditioned or badly scaled for double precision"
    );
    Ok(Solution {
        x,
        iterations,
        residual,
        true_residual,
    })
}

/// Runs the solver's loop until it converges, in stretches that grow to the time between glances.
fn iterate(
    solver: &mut dyn Solver,
    first_stretch: u32,
    max_iterations: u32,
    mut show: impl FnMut(u32, f64),
) -> Result<Progress> {
    let (mut limit, mut stretch) = (0_u32, first_stretch);
    loop {
        let start = Instant::now();
        limit = limit.saturating_add(stretch).min(max_iterations);
        let progress = solver.run_to(limit)?;
        let Progress {
            iterations,
            residual,
            ..
        } = progress;
        match progress.verdict {
            Verdict::Converged => return Ok(progress),
            Verdict::NotPositiveDefinite => bail!(
                "the matrix is not positive definite: iteration {iterations} found a direction p \
                 with p.Ap <= 0"
            ),
            Verdict::Overflow => bail!("no convergence: overflow in iteration {iterations}"),
            Verdict::Unfinished => ensure!(
                iterations < max_iterations,
                "no convergence in {iterations} iterations: the residual is {residual:.1e}, not \
                 {TOLERANCE:e}; raise --max-iterations, unless the matrix is singular"
            ),
        }
        show(iterations, residual);
        if start.elapsed() < GLANCE_INTERVAL {
            stretch = stretch.saturating_mul(2);
        }
    }
}

/// The Euclidean norm, with no overflow or underflow in the squares.
pub fn norm(vector: &[f64]) -> f64 {
    let unit = magnitude(vector);
    unit * vector
        .iter()
        .map(|value| (value / unit).powi(2))
        .sum::<f64>()
        .sqrt()
}

/// A power of two near the largest element. Dividing by it changes no digits.
fn magnitude(vector: &[f64]) -> f64 {
    const EXPONENT_BITS: u64 = f64::INFINITY.to_bits();
    let largest = vector
        .iter()
        .map(|value| value.abs())
        .fold(f64::MIN_POSITIVE, f64::max);
    f64::from_bits(largest.to_bits() & EXPONENT_BITS)
}

fn divided(vector: &[f64], unit: f64) -> Vec<f64> {
    vector.iter().map(|value| value / unit).collect()
}
