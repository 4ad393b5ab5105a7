//! An iteration as three kernels, recorded as the body of a loop.
//!
//! What an iteration does only once is done at index 0 of a kernel, which saves a launch. For the
//! same reason `rz` and `rr` are one reduction.

use warploom::Recording;
use warploom::prelude::*;

use super::{Progress, Solver, System, row_times, step_length};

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
    rz_rr: &[f64; 2],
    rz: &mut f64,
) {
    // `turn` needs this after `advance` has overwritten it.
    if i == 0 {
        *rz = rz_rr[0];
    }
    let sum = row_times(i, row_starts, columns, values, p);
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
    rz_rr: Reduce<[f64; 2], Sum>,
) {
    let alpha = step_length(*rz, *pap);
    x[i] += alpha * p[i];
    let residual = r[i] - alpha * ap[i];
    r[i] = residual;
    rz_rr.push([
        residual * (inverse_diagonal[i] * residual),
        residual * residual,
    ]);
}

/// Turns to the next direction, which is conjugate to all those before it, and decides whether
/// there is to be another iteration.
#[kernel]
fn turn(
    i: usize,
    rz: &f64,
    rz_rr: &[f64; 2],
    pap: &f64,
    inverse_diagonal: &[f64],
    r: &[f64],
    p: &mut [f64],
    limit: &u32,
    progress: &mut Progress,
    goes_on: &mut bool,
) {
    let [next_rz, rr] = *rz_rr;
    let beta = next_rz / *rz;
    p[i] = inverse_diagonal[i] * r[i] + beta * p[i];
    if i == 0 {
        progress.count(rr, *pap);
        *goes_on = progress.goes_on(*limit);
    }
}

pub(super) struct Recorded {
    iteration: Recording,
    x: Data<[f64]>,
    limit: Data<u32>,
    goes_on: Data<bool>,
    progress: Data<Progress>,
}

impl Recorded {
    pub fn new(ctx: &Context, system: System) -> warploom::Result<Self> {
        let System {
            row_starts,
            columns,
            values,
            inverse_diagonal: d,
            x,
            r,
            p,
            ap,
            ..
        } = &system;
        let (rows, pap) = (x.len(), &ctx.empty(())?);
        // No kernel reads `rr` before `advance` has written it.
        let (rz, rz_rr) = (&ctx.scalar(system.rz), &ctx.scalar([system.rz, 0.0]));
        let (limit, goes_on) = (ctx.scalar(0), ctx.scalar(false));
        let progress = ctx.scalar(system.progress);

        // The kernels' signatures say which must wait for which.
        let iteration = ctx.named("iteration").record(|ctx| {
            ctx.parallel_for(
                rows,
                multiply(row_starts, columns, values, p, ap, pap, rz_rr, rz),
            )?;
            ctx.parallel_for(rows, advance(rz, pap, p, ap, d, x, r, rz_rr))?;
            ctx.parallel_for(
                rows,
                turn(rz, rz_rr, pap, d, r, p, &limit, &progress, &goes_on),
            )
        })?;
        Ok(Self {
            iteration,
            x: system.x,
            limit,
            goes_on,
            progress,
        })
    }
}

impl Solver for Recorded {
    fn run_to(&mut self, limit: u32) -> warploom::Result<Progress> {
        self.goes_on.set(self.progress.get()?.goes_on(limit))?;
        self.limit.set(limit)?;
        self.iteration.replay_while(&self.goes_on)?;
        self.progress.get()
    }

    fn solution(&self) -> warploom::Result<Vec<f64>> {
        self.x.to_vec()
    }
}
