//! Solves the heat equation under one recording, checks it on the host, and draws it.
//!
//! ```text
//! cargo run --release --example heat -- [--place P] [--out heat.png]
//! ```
//!
//! Start with `plate.rs`. The manual is `docs/examples.md`.

#[path = "../common/mod.rs"]
mod common;
mod plate;

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use warploom::Counters;

use crate::plate::Plate;

/// Lets a hot spiral cool, checks the result, and writes a picture of before and after.
#[derive(Parser)]
#[command(name = "heat")]
struct Options {
    /// The cells along each side of the plate
    #[arg(long, value_name = "N", default_value_t = 384, value_parser = value_parser!(u16).range(3..=8192))]
    size: u16,

    /// How often to replay the recording, which is two time steps
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    replays: u32,

    /// Fail unless each temperature differs from the host's by less than this
    #[arg(long, value_name = "X", default_value = "1e-12")]
    tolerance: f64,

    /// Where to write the picture
    #[arg(long, value_name = "FILE.png", default_value = "heat.png")]
    out: PathBuf,

    #[command(flatten)]
    context: common::ContextOptions,
}

fn main() -> ExitCode {
    common::conclude(run(&Options::parse()))
}

fn run(options: &Options) -> Result<String> {
    let ctx = options.context.open()?;
    let (size, tolerance, out) = (options.size.into(), options.tolerance, &options.out);
    let start = common::tabulate(size, |y, x| spiral(y, x, size))?;
    // Short while the edges are sharp, and then ever nearer to the longest that is stable.
    let time_steps = (1..=options.replays)
        .map(f64::from)
        .map(|n| 0.25 * n / (n + 10.0));

    let plate = Plate::new(&ctx, &start, size)?;
    let counters = || ctx.finish().map(|()| ctx.counters());
    let (mut steps, step_twice) = (time_steps.clone(), |dt| plate.step_twice(dt));
    let last_step = steps.next_back();
    // In graph mode, setting the time step has built a graph of its own by now.
    let before_all = counters()?;
    steps.try_for_each(step_twice)?;
    let before_last = counters()?;
    last_step.map(step_twice).transpose()?;
    let after_all = counters()?;
    let end = plate.temperatures()?;
    let graphs = after_all.graphs_built - before_all.graphs_built;

    let both_steps = time_steps.flat_map(|dt| [dt; 2]);
    let expected = both_steps
        .clone()
        .fold(start.clone(), |old, dt| step_on_host(&old, size, dt));
    let errors = end
        .iter()
        .zip(expected)
        .map(|(found, expected)| (found - expected).abs());
    let error = errors.max_by(f64::total_cmp).unwrap_or_default();
    ensure!(
        error < tolerance,
        "a temperature is wrong: it differs from the host's by {error:.1e}, not under {tolerance:e}"
    );
    // No graph holds work on several places.
    ensure!(
        graphs == 1 || ctx.place().len() > 1,
        "the replays built {graphs} graphs, not 1"
    );
    common::picture::write(out, &side_by_side(&start, &end, size), 2 * size)?;

    let mut report = String::new();
    writeln!(report, "place       {} ({})", ctx.place(), ctx.engine())?;
    writeln!(
        report,
        "plate       {size} x {size}, to time {:.1}",
        both_steps.sum::<f64>()
    )?;
    writeln!(report, "replays     {}", options.replays)?;
    writeln!(report, "graphs      {graphs}")?;
    write_copies(&mut report, &before_last, &after_all)?;
    writeln!(report, "error       {error:.1e}")?;
    writeln!(report, "picture     {}", out.display())?;
    Ok(report)
}

fn write_copies(report: &mut String, before: &Counters, after: &Counters) -> std::fmt::Result {
    let up = after.bytes_uploaded - before.bytes_uploaded;
    let down = after.bytes_downloaded - before.bytes_downloaded;
    writeln!(report, "uploaded    {up} bytes in the last replay")?;
    writeln!(report, "downloaded  {down} bytes in the last replay")
}

fn side_by_side(before: &[f64], after: &[f64], size: usize) -> Vec<u8> {
    let rows = before.chunks(size).zip(after.chunks(size));
    rows.flat_map(|(left, right)| left.iter().chain(right))
        .map(|temperature| (temperature * 255.0).round() as u8)
        .collect()
}

/// 1 on five arms that taper to the middle and to the rim, and 0 elsewhere.
fn spiral(y: usize, x: usize, size: usize) -> f64 {
    let [y, x] = [y, x].map(|cell| 2.0 * cell as f64 / (size - 1) as f64 - 1.0);
    let radius = x.hypot(y) / 0.95;
    let wave = (5.0 * y.atan2(x) + 14.0 * radius.sqrt()).cos();
    f64::from(wave > 0.1 + 0.9 * radius.powi(4))
}

fn step_on_host(old: &[f64], size: usize, dt: f64) -> Vec<f64> {
    let mut new = old.to_vec();
    for y in 1..size - 1 {
        for i in y * size + 1..(y + 1) * size - 1 {
            new[i] += dt * (old[i - size] + old[i + size] + old[i - 1] + old[i + 1] - 4.0 * old[i]);
        }
    }
    new
}
