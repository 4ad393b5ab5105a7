//! The whole solve as one cooperative kernel, on one place or several.
//!
//! `share` gives a thread the same rows each time, and of the others' rows it reads only `p`. So an
//! iteration has three barriers: one in each reduction, and one when `p` is new. A reduction gives
//! every thread the same bits, so each keeps the scalars for itself, and all stop together.

use warploom::prelude::*;

use super::{Progress, Solver, System, row_times, step_length};

#[kernel]
fn solve(
    t: Thread,
    row_starts: &[u32],
    columns: &[u32],
    values: &[f64],
    inverse_diagonal: &[f64],
    x: &mut [f64],
    r: &mut [f64],
    p: &mut [f64],
    ap: Out<[f64]>,
    limit: u32,
    start: (f64, Progress),
    end: &mut (f64, Progress),
) {
    let rows = x.len();
    let (mut rz, mut progress) = start;
    while progress.goes_on(limit) {
        // Multiply the direction by the matrix.
        let mut pap = 0.0;
        for i in t.share(0..rows) {
            let sum = row_times(i, row_starts, columns, values, p);
            ap[i] = sum;
            pap += p[i] * sum;
        }
        let pap = t.reduce(pap, Sum);

        // Move to the lowest point along it, and measure the new residual.
        let alpha = step_length(rz, pap);
        let (mut next_rz, mut rr) = (0.0, 0.0);
        for i in t.share(0..rows) {
            x[i] += alpha * p[i];
            let residual = r[i] - alpha * ap[i];
            r[i] = residual;
            next_rz += residual * (inverse_diagonal[i] * residual);
            rr += residual * residual;
        }
        let [next_rz, rr] = t.reduce([next_rz, rr], Sum);

        // Turn to the next direction, which is conjugate to all those before it.
        let beta = next_rz / rz;
        for i in t.share(0..rows) {
            p[i] = inverse_diagonal[i] * r[i] + beta * p[i];
        }
        t.sync();

        rz = next_rz;
        progress.count(rr, pap);
    }
    if t.rank() == 0 {
        *end = (rz, progress);
    }
}

pub(super) struct Fused {
    ctx: Context,
    system: System,
}

impl Fused {
    pub fn new(ctx: &Context, system: System) -> Self {
        let ctx = ctx.clone();
        Self { ctx, system }
    }
}

impl Solver for Fused {
    fn run_to(&mut self, limit: u32) -> warploom::Result<Progress> {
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
        } = &self.system;
        let start = (self.system.rz, self.system.progress);
        let end = self.ctx.scalar(start);
        let call = solve(
            row_starts, columns, values, d, x, r, p, ap, limit, start, &end,
        );
        self.ctx.launch(con(Auto).con(Auto), call)?;
        (self.system.rz, self.system.progress) = end.get()?;
        Ok(self.system.progress)
    }

    fn solution(&self) -> warploom::Result<Vec<f64>> {
        self.system.x.to_vec()
    }
}
