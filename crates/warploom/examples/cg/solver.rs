//! Jacobi-preconditioned conjugate gradients: three kernels, and the loop body that submits them.
//!
//! The names are the textbook's. `x` is the solution so far, `r = b - Ax` its residual, `z` the
//! residual divided by the diagonal, and `p` the search direction. `rz` is the dot product of `r`
//! and `z`, and so on.

use warploom::prelude::*;
use warploom_mtx::Csr;

/// Multiplies the direction by the matrix, one row for each index.
#[kernel]
fn multiply(
    i: usize,
    row_starts: &[u32],
    columns: &[u32],
    values: &[f64],
    p: &[f64],
    ap: Out<[f64]>,
    pap: Reduce<f64, Sum>,
) {
    let mut sum = 0.0;
    for k in row_starts[i] as usize..row_starts[i + 1] as usize {
        sum += values[k] * p[columns[k] as usize];
    }
    ap[i] = sum;
    pap.push(p[i] * sum);
}

/// Moves `x` to the lowest point along the direction, and measures the new residual.
#[kernel]
fn advance(
    i: usize,
    rz: &f64,
    pap: &f64,
    p: &[f64],
    ap: &[f64],
    inverse_diagonal: &[f64],
    x: &mut [f64],
    r: &mut [f64],
    next_rz: Reduce<f64, Sum>,
    rr: Reduce<f64, Sum>,
) {
    // Unless p.Ap is positive there is no lowest point. The NaN reaches the host through `rr`.
    let alpha = if *pap > 0.0 { *rz / *pap } else { f64::NAN };
    x[i] += alpha * p[i];
    let residual = r[i] - alpha * ap[i];
    r[i] = residual;
    next_rz.push(residual * (inverse_diagonal[i] * residual));
    rr.push(residual * residual);
}

/// Turns to the next direction, which is conjugate to all those before it.
#[kernel]
fn turn(i: usize, rz: &f64, next_rz: &f64, inverse_diagonal: &[f64], r: &[f64], p: &mut [f64]) {
    let beta = *next_rz / *rz;
    p[i] = inverse_diagonal[i] * r[i] + beta * p[i];
}

/// How an iteration ended.
#[derive(Debug)]
pub enum Step {
    /// It went well, and this is the norm of `r`.
    Residual(f64),
    /// It met a direction with p.Ap <= 0, which a positive definite matrix does not have.
    NotPositiveDefinite,
    /// A number left the range of `f64`.
    Overflow,
}

/// A solve of `Ax = b` in progress. All its state is [`Data`], which stays where the kernels run.
pub struct Solver<'ctx> {
    ctx: &'ctx Context,
    row_starts: Data<[u32]>,
    columns: Data<[u32]>,
    values: Data<[f64]>,
    inverse_diagonal: Data<[f64]>,
    x: Data<[f64]>,
    r: Data<[f64]>,
    /// The last thing that an iteration writes, and so what a benchmark waits for.
    pub p: Data<[f64]>,
    ap: Data<[f64]>,
    pap: Data<f64>,
    rz: Data<f64>,
    next_rz: Data<f64>,
    rr: Data<f64>,
}

impl<'ctx> Solver<'ctx> {
    /// Starts from `x = 0`, so that `r = b` and `p = z`.
    pub fn new(ctx: &'ctx Context, a: &Csr, b: &[f64]) -> Self {
        let inverse_diagonal: Vec<f64> = a.diagonal().into_iter().map(f64::recip).collect();
        let z: Vec<f64> = b
            .iter()
            .zip(&inverse_diagonal)
            .map(|(r, d)| d * r)
            .collect();
        let rz: f64 = b.iter().zip(&z).map(|(r, z)| r * z).sum();
        Self {
            ctx,
            row_starts: ctx.data(a.row_starts().to_vec()),
            columns: ctx.data(a.columns().to_vec()),
            values: ctx.data(a.values().to_vec()),
            inverse_diagonal: ctx.data(inverse_diagonal),
            x: ctx.data(vec![0.0; b.len()]),
            r: ctx.data(b.to_vec()),
            p: ctx.data(z),
            ap: ctx.data(vec![0.0; b.len()]),
            pap: ctx.scalar(0.0),
            rz: ctx.scalar(rz),
            next_rz: ctx.scalar(0.0),
            rr: ctx.scalar(0.0),
        }
    }

    /// Runs one iteration.
    pub fn step(&mut self) -> warploom::Result<Step> {
        let Self {
            ctx,
            row_starts,
            columns,
            values,
            inverse_diagonal,
            ..
        } = &*self;
        let Self {
            x,
            r,
            p,
            ap,
            pap,
            rz,
            next_rz,
            rr,
            ..
        } = &*self;
        let rows = x.len();

        // Each call returns at once. The kernels' signatures say which must wait for which.
        ctx.parallel_for(rows, multiply(row_starts, columns, values, p, ap, pap))?;
        ctx.parallel_for(
            rows,
            advance(rz, pap, p, ap, inverse_diagonal, x, r, next_rz, rr),
        )?;
        ctx.parallel_for(rows, turn(rz, next_rz, inverse_diagonal, r, p))?;

        // The one wait of a good iteration. It does not wait for `turn`, which leaves `rr` alone.
        let residual = rr.get()?.sqrt();
        let step = if residual.is_finite() {
            Step::Residual(residual)
        } else if pap.get()? <= 0.0 {
            Step::NotPositiveDefinite
        } else {
            Step::Overflow
        };
        std::mem::swap(&mut self.rz, &mut self.next_rz);
        Ok(step)
    }

    /// Fetches `x`.
    pub fn solution(&self) -> warploom::Result<Vec<f64>> {
        self.x.to_vec()
    }
}
