//! Factors a symmetric positive definite matrix by tiles, and checks the factor on the host.
//!
//! ```text
//! cargo run --release --example cholesky -- [--place P] [--memory-limit 3MiB] [--profile]
//! ```
//!
//! Start with `factor.rs`. The manual is `docs/examples.md`.

#[path = "../common/mod.rs"]
mod common;
mod factor;

use std::fmt::Write;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use warploom::Context;

/// Computes a tiled Cholesky factorisation, and checks it.
#[derive(Parser)]
#[command(name = "cholesky")]
struct Options {
    /// The rows and columns of the matrix
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = value_parser!(u16).range(1..))]
    size: u16,

    /// The rows and columns of a tile, up to the 1024 threads of a block
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = value_parser!(u16).range(1..=1024))]
    tile: u16,

    /// Fail unless the relative residual is under this
    #[arg(long, value_name = "X", default_value = "1e-12")]
    tolerance: f64,

    /// Time each task, and print the totals and the context's counters
    #[arg(long)]
    profile: bool,

    #[command(flatten)]
    context: common::ContextOptions,
}

fn main() -> ExitCode {
    common::conclude(run(&Options::parse()))
}

fn run(options: &Options) -> Result<String> {
    let mut ctx = options.context.open()?;
    if options.profile {
        ctx = ctx.timed();
    }
    let (size, tile, tolerance) = (options.size.into(), options.tile, options.tolerance);
    // Symmetric, and positive definite because its diagonal dominates.
    let a =
        |i: usize, j: usize| ((i * j) as f64).cos() + if i == j { 1.0 + size as f64 } else { 0.0 };
    let matrix = ctx.data(common::tabulate(size, a)?).reshape([size, size])?;

    let start = Instant::now();
    factor::factor(&ctx, &matrix, tile.into())?;
    ctx.finish()?;
    let seconds = start.elapsed().as_secs_f64();

    let residual = matrix.with(|u| relative_residual(a, u, size))?;
    ensure!(
        residual < tolerance,
        "the factor is wrong: its relative residual is {residual:.1e}, not under {tolerance:e}"
    );
    let mut report = String::new();
    writeln!(report, "place       {} ({})", ctx.place(), ctx.engine())?;
    writeln!(report, "matrix      {size} x {size}, in tiles of {tile}")?;
    writeln!(report, "residual    {residual:.1e}")?;
    writeln!(report, "seconds     {seconds:.3}")?;
    if options.profile {
        write_profile(&mut report, &ctx)?;
    }
    Ok(report)
}

/// `‖A - UᵀU‖ / ‖A‖`, in the Frobenius norm. Both are symmetric, so one triangle tells all.
fn relative_residual(a: impl Fn(usize, usize) -> f64, u: &[f64], size: usize) -> f64 {
    let squares = |row: &[f64]| row[0].powi(2) + 2.0 * row[1..].iter().map(|x| x * x).sum::<f64>();
    let (mut of_a, mut of_difference) = (0.0, 0.0);
    for i in 0..size {
        let mut row: Vec<f64> = (i..size).map(|j| a(i, j)).collect();
        of_a += squares(&row);
        for u_row in u.chunks(size).take(i + 1) {
            let uki = u_row[i];
            row.iter_mut()
                .zip(&u_row[i..])
                .for_each(|(rest, ukj)| *rest -= uki * ukj);
        }
        of_difference += squares(&row);
    }
    (of_difference / of_a).sqrt()
}

fn write_profile(report: &mut String, ctx: &Context) -> std::fmt::Result {
    let counters = ctx.counters();
    writeln!(report, "tasks       {}", counters.tasks)?;
    writeln!(report, "waits       {}", counters.waits)?;
    writeln!(report, "compiles    {}", counters.compiles)?;
    writeln!(report, "uploaded    {} bytes", counters.bytes_uploaded)?;
    writeln!(report, "downloaded  {} bytes", counters.bytes_downloaded)?;
    writeln!(report, "evictions   {}", counters.evictions)?;
    ctx.timings().iter().try_for_each(|time| {
        writeln!(
            report,
            "{:<11} {} in {:.1?}",
            time.name, time.count, time.total
        )
    })
}
