//! Iterations on a Poisson problem.
//!
//! Each sample is the next few iterations of one solve, which the race ends short of convergence.
//! Both sides measure the residual in every iteration, as a real solve must, and a sample ends only
//! when all of its last iteration has.

use anyhow::{Result, ensure};
use warploom::Context;
use warploom_mtx::Coo;

use super::solver::Verdict;
use super::{Method, true_residual};
use crate::benchmarks::{Size, check, random};
use crate::peers::rayon;
use crate::race::{Race, Times};

pub fn against_rayon(ctx: &Context, size: Size, method: Method) -> Result<Times> {
    let (side, repeats) = size.pick((1000, 25), (101, 2));
    let a = Coo::poisson(side).to_csr()?;
    let b = random(a.rows(), 1, fastrand::Rng::f64);

    let (mut ours, mut peer) = (method.start(ctx, &a, &b, 0.0)?, rayon::Cg::new(&a, &b));
    let (mut iterations, mut our_residual, mut peer_residual) = (0, f64::NAN, f64::NAN);
    let times = Race::of(repeats).run(
        |repeats| {
            iterations += repeats;
            let progress = ours.run_to(iterations)?;
            ensure!(
                progress.verdict == Verdict::Unfinished && progress.iterations == iterations,
                "Warploom's solve ended early: {progress:?}"
            );
            our_residual = progress.residual;
            Ok(())
        },
        |repeats| {
            (0..repeats).for_each(|_| peer_residual = peer.step());
            Ok(())
        },
    )?;

    let b_norm = rayon::dot(&b, &b).sqrt();
    let (our_x, peer_x) = (ours.solution()?, peer.solution());
    check(
        "Warploom's residual",
        &[our_residual * b_norm],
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
