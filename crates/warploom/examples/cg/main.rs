//! Solves a sparse symmetric positive definite system by conjugate gradients.
//!
//! ```text
//! cargo run --release --example cg -- [FILE.mtx] [--fused] [--place P] [--json] [--out x.mtx]
//! ```
//!
//! Start with `solver/`, which has all the kernels. The manual is `docs/cg.md`.

#[path = "../common/causes.rs"]
mod causes;
mod converge;
mod input;
mod output;
mod solver;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context as _, Result};
use clap::Parser;
use warploom::Context;

use crate::converge::TOLERANCE;
use crate::output::{Report, SolutionFile};
use crate::solver::Method;

/// Solves Ax = b by Jacobi-preconditioned conjugate gradients, to a relative residual of 1e-8.
#[derive(Parser)]
#[command(name = "cg")]
struct Options {
    /// A symmetric positive definite Matrix Market file [default: a generated Poisson problem]
    #[arg(value_name = "FILE.mtx")]
    matrix: Option<PathBuf>,

    /// Read b from a Matrix Market file [default: all ones]
    #[arg(long, value_name = "b.mtx")]
    rhs: Option<PathBuf>,

    /// Write x to a Matrix Market file
    #[arg(long, value_name = "x.mtx")]
    out: Option<PathBuf>,

    /// Do the whole solve in one launch of a cooperative kernel
    #[arg(long)]
    fused: bool,

    /// Where to run, such as cpu, cuda:0 or sim:0..2 [default: WARPLOOM_PLACE, else the best place]
    #[arg(long)]
    place: Option<String>,

    /// Give up after this many iterations [default: 20 for each row, from 1000 to 100000]
    #[arg(long, value_name = "N")]
    max_iterations: Option<u32>,

    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            complain(&format!("error: {}", causes::with_causes(&error)));
            ExitCode::FAILURE
        }
    }
}

fn run(options: Options) -> Result<()> {
    let ctx = match options.place {
        Some(place) => Context::builder().place(place.parse()?).build()?,
        None => Context::new()?,
    };
    let out = options
        .out
        .as_deref()
        .map(SolutionFile::reserve)
        .transpose()?;
    let a = input::matrix(options.matrix.as_deref())?;
    let b = input::right_hand_side(options.rhs.as_deref(), a.rows())?;
    let default_limit = a.rows().saturating_mul(20).clamp(1_000, 100_000) as u32;
    let limit = options.max_iterations.unwrap_or(default_limit);
    let method = if options.fused {
        Method::Fused
    } else {
        Method::Recorded
    };

    let start = Instant::now();
    let solution = converge::solve(&ctx, &a, &b, method, limit, output::progress_bar(&ctx))?;
    let seconds = start.elapsed().as_secs_f64();

    if solution.true_residual > 10.0 * TOLERANCE {
        complain(&format!(
            "warning: rounding has left the true residual at {:.1e}; the matrix is ill-conditioned",
            solution.true_residual
        ));
    }
    if let Some(out) = out {
        out.write(&solution.x)?;
    }
    let report = Report {
        ctx: &ctx,
        solution: &solution,
        seconds,
    };
    let printed = if options.json {
        report.write_json(io::stdout())
    } else {
        report.write_text(io::stdout())
    };
    printed.context("cannot write to standard output")
}

/// `eprintln!`, without its panic when stderr is closed.
fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "{message}");
}
