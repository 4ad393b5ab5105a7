//! The solver of the `cg` example on a Poisson problem.
//!
//! Each sample is the next few iterations of one solve, which the race ends short of convergence.
//! Both sides learn the residual after every iteration, as a real solve must.

#[path = "../../../warploom/examples/cg/solver.rs"]
mod solver;

use anyhow::{Result, bail};
use warploom::Context;
use warploom_mtx::{Coo, Csr};

use self::solver::{Solver, Step};
use super::{Size, check, random};
use crate::fence::Fence;
use crate::peers::rayon;
use crate::race::{Race, Times};

pub fn against_rayon(ctx: &Context, size: Size) -> Result<Times> {
    let (side, repeats) = size.pick((1000, 25), (101, 2));
    let a = Coo::poisson(side).to_csr()?;
    let b = random(a.rows(), 1, fastrand::Rng::f64);

    let (mut ours, mut peer) = (Solver::new(ctx, &a, &b), rayon::Cg::new(&a, &b));
    let (mut our_residual, mut peer_residual) = (f64::NAN, f64::NAN);
    let fence = Fence::new(ctx);
    let times = Race { repeats }.run(
        |repeats| {
            for _ in 0..repeats {
                our_residual = match ours.step()? {
                    Step::Residual(norm) => norm,
                    failure => bail!("Warploom's solve broke down: {failure:?}"),
                };
            }
            // The last iteration's final kernel belongs to this sample.
            fence.wait_for(&ours.p)
        },
        |repeats| {
            (0..repeats).for_each(|_| peer_residual = peer.step());
            Ok(())
        },
    )?;

    let (our_x, peer_x) = (ours.solution()?, peer.solution());
    check(
        "Warploom's residual",
        &[our_residual],
        &[true_residual(&a, &b, &our_x)],
        1e-6,
    )?;
    check(
        "rayon's residual",
        &[peer_residual],
        &[true_residual(&a, &b, peer_x)],
        1e-6,
    )?;
    check("Warploom's x, beside rayon's,", &our_x, peer_x, 1e-8)?;
    Ok(times)
}

fn true_residual(a: &Csr, b: &[f64], x: &[f64]) -> f64 {
    b.iter()
        .zip(a.multiply(x))
        .map(|(b, ax)| (b - ax).powi(2))
        .sum::<f64>()
        .sqrt()
}
