//! Whole solves of a small, stiff system, whose time is mostly that of getting kernels started.
//!
//! As in the example, `b` is all ones. Both sides have the matrix on the GPU before the clock starts.

use std::env;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use bytemuck::{bytes_of, cast_slice};
use warploom::Context;
use warploom_mtx::{Coo, Csr};

use super::solver::{Solver, Verdict};
use super::{Method, true_residual};
use crate::benchmarks::Size;
use crate::benchmarks::problem::{Problem, Work};
use crate::peers::nvcc::Program;
use crate::peers::rayon;
use crate::race::{Detail, Race, Times};

const MATRIX: &str = "bcsstk13.mtx";
const TOLERANCE: f64 = 1e-8;
/// Rounding lets the residual that a solver updates drift from the true one.
const TRUE_TOLERANCE: f64 = 1e-7;
/// A solve of the matrix takes about 1,500.
const MOST_ITERATIONS: u32 = 10_000;

fn matrix_file() -> Result<PathBuf> {
    let (folders, place) = match env::var_os("WARPLOOM_TEST_DATA") {
        Some(folder) => (vec![folder.into()], "the folder in WARPLOOM_TEST_DATA"),
        None => {
            let here = env::current_dir()?;
            let folders = here.ancestors().map(|each| each.join("shared/data/mtx"));
            let place = "shared/data/mtx, in or above the current folder";
            (folders.collect::<Vec<PathBuf>>(), place)
        }
    };
    let mut files = folders.iter().map(|folder| folder.join(MATRIX));
    files.find(|file| file.is_file()).with_context(|| {
        format!(
            "{MATRIX} is not in {place}; get HB/bcsstk13 from the SuiteSparse Matrix Collection, \
             and name its folder in WARPLOOM_TEST_DATA"
        )
    })
}

pub fn missing_matrix() -> Option<String> {
    matrix_file().err().map(|why| why.to_string())
}

/// Its result is `x`, and then the count of iterations.
struct Solve {
    a: Csr,
    b: Vec<f64>,
    method: Method,
}

impl Solve {
    fn new(size: Size, method: Method) -> Result<Self> {
        let matrix = match size {
            Size::Full => warploom_mtx::read(matrix_file()?)?,
            Size::Small => Coo::poisson(9),
        };
        ensure!(matrix.rows() == matrix.columns(), "{MATRIX} is not square");
        let a = matrix.to_csr()?;
        let b = vec![1.0; a.rows()];
        Ok(Self { a, b, method })
    }

    fn b_norm(&self) -> f64 {
        rayon::dot(&self.b, &self.b).sqrt()
    }

    /// A solver is good for one solve. One of no iterations compiles its kernels and moves its data.
    fn ready_solver(&self, ctx: &Context) -> Result<Box<dyn Solver>> {
        let mut solver = self.method.start(ctx, &self.a, &self.b, TOLERANCE)?;
        solver.run_to(0)?;
        Ok(solver)
    }

    /// The best of a few solves.
    fn trial_time(&self, ctx: &Context) -> Result<Duration> {
        (0..3).try_fold(Duration::MAX, |least, _| {
            let mut solver = self.ready_solver(ctx)?;
            let start = Instant::now();
            solver.run_to(MOST_ITERATIONS)?;
            Ok(least.min(start.elapsed()))
        })
    }

    fn by_the_faster_method(ctx: &Context, size: Size) -> Result<Self> {
        let mut problem = Self::new(size, Method::Fused)?;
        let fused_time = problem.trial_time(ctx)?;
        problem.method = Method::Recorded;
        if fused_time < problem.trial_time(ctx)? {
            problem.method = Method::Fused;
        }
        Ok(problem)
    }
}

impl Problem for Solve {
    type Value = f64;

    fn race(&self) -> Race {
        Race::of(1)
    }

    fn solve(&self, ctx: &Context, drive: impl FnOnce(Work<'_>) -> Result<()>) -> Result<Vec<f64>> {
        let solvers = (0..self.race().total_repeats()).map(|_| self.ready_solver(ctx));
        let mut solvers = solvers.collect::<Result<Vec<_>>>()?;
        let (mut unused, mut iterations) = (solvers.iter_mut(), 0);
        drive(&mut |solves| {
            for solver in unused.by_ref().take(solves as usize) {
                let progress = solver.run_to(MOST_ITERATIONS)?;
                let has_converged = progress.verdict == Verdict::Converged;
                ensure!(has_converged, "Warploom's solve ended as {progress:?}");
                iterations = progress.iterations;
            }
            Ok(())
        })?;
        let mut result = solvers.last().context("a race has no solves")?.solution()?;
        result.push(iterations.into());
        Ok(result)
    }

    fn check(&self, found: &[f64]) -> Result<()> {
        let rows = self.b.len();
        ensure!(found.len() == rows + 1, "x does not have {rows} values");
        let (x, iterations, b_norm) = (&found[..rows], found[rows], self.b_norm());
        let residual = true_residual(&self.a, &self.b, x) / b_norm;
        ensure!(
            residual <= TRUE_TOLERANCE,
            "its relative residual is {residual:e}"
        );
        // A side that goes on for too long is right, but has been given more work than the other.
        let mut on_host = rayon::Cg::new(&self.a, &self.b);
        let expected = (1..=MOST_ITERATIONS).find(|_| on_host.step() <= TOLERANCE * b_norm);
        let expected = f64::from(expected.context("the host's solve does not converge")?);
        ensure!(
            (iterations - expected).abs() <= 1.0 + 0.05 * expected,
            "it took {iterations} iterations, where the host takes {expected}"
        );
        Ok(())
    }
}

pub fn against_cudastf(ctx: &Context, size: Size) -> Result<Times> {
    against(ctx, size, "cg_on_streams")
}

pub fn against_cudastf_graph(ctx: &Context, size: Size) -> Result<Times> {
    against(ctx, size, "cg_on_graphs")
}

fn against(ctx: &Context, size: Size, workload: &str) -> Result<Times> {
    let problem = Solve::by_the_faster_method(ctx, size)?;
    let (a, residual_norm) = (&problem.a, TOLERANCE * problem.b_norm());
    let inverse_diagonal = Vec::from_iter(a.diagonal().into_iter().map(f64::recip));
    let inputs = [
        cast_slice(a.row_starts()),
        cast_slice(a.columns()),
        cast_slice(a.values()),
        cast_slice(&inverse_diagonal),
        cast_slice(&problem.b),
        bytes_of(&residual_norm),
        bytes_of(&MOST_ITERATIONS),
    ];
    let times = problem.against(ctx, Program::Cudastf.start(ctx, workload, &inputs)?)?;
    Ok(times.with(Detail::Method(match problem.method {
        Method::Recorded => "recorded",
        Method::Fused => "fused",
    })))
}

#[cfg(test)]
mod tests {
    use warploom::Place;

    use super::*;
    use crate::benchmarks::problem::assert_right_alone_on;

    #[test]
    fn a_wrong_x_or_a_longer_solve_is_caught() {
        // An emulated GPU takes minutes over this many fused solves.
        let ctx = Context::builder().place(Place::cpu()).build().unwrap();
        let mut problem = Solve::by_the_faster_method(&ctx, Size::Small).unwrap();
        problem.method = Method::Recorded;
        assert_right_alone_on(&ctx, &problem, |result| result[40] += 1e-5);
        problem.method = Method::Fused;
        assert_right_alone_on(&ctx, &problem, |result| result[81] += 4.0);
    }
}
