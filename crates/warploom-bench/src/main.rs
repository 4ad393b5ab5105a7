//! Warploom's benchmarks, beside their peers.
//!
//! ```text
//! cargo run --release -p warploom-bench -- [--place P] [--only NAME] [--json]
//! ```
//!
//! To add a benchmark, write its peer under `peers`, and a module under `benchmarks` that sets up
//! both sides, races them and checks both results. Then list it in `benchmarks::ALL`.

mod benchmarks;
mod peers;
mod race;
mod report;
mod script;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use warploom::Context;

use crate::benchmarks::{ALL, Benchmark, Size};
use crate::peers::pocl;
use crate::report::Row;

/// Runs Warploom and a peer in turn, checks both results, and compares their times.
#[derive(Parser)]
struct Options {
    /// Where Warploom runs: cpu, cpu-interp, check, sim:N, cuda:N or wgpu:N [default: WARPLOOM_PLACE, else the best]
    #[arg(long)]
    place: Option<String>,

    /// Run only this workload, or only this variant of it
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(benchmarks::names()))]
    only: Option<String>,

    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    let outcome = if pocl::server::is_this_process() {
        pocl::server::serve()
    } else {
        run(&Options::parse())
    };
    if let Err(error) = outcome {
        let _ = writeln!(io::stderr(), "error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(options: &Options) -> Result<()> {
    let ctx = match &options.place {
        Some(place) => Context::builder().place(place.parse()?).build()?,
        None => Context::new()?,
    };
    if cfg!(debug_assertions) {
        writeln!(
            io::stderr(),
            "warning: a debug build slows the peers; use --release"
        )?;
    }
    let print = |line| writeln!(io::stdout(), "{line}").context("cannot write to standard output");
    if !options.json {
        print(report::heading(&ctx))?;
    }
    let only = options.only.as_deref();
    let is_chosen = |each: &&Benchmark| only.is_none_or(|name| each.names().contains(&name));
    let chosen = ALL.iter().filter(is_chosen);
    let has_a_peer = chosen
        .clone()
        .any(|each| each.peer.obstacle(&ctx).is_none());
    for benchmark in chosen {
        if let Some(obstacle) = benchmark.peer.obstacle(&ctx) {
            let name = benchmark.name;
            ensure!(has_a_peer || only != Some(name), "{name}: {obstacle}");
            writeln!(io::stderr(), "skipped {benchmark}: {obstacle}")?;
            continue;
        }
        let times = (benchmark.run)(&ctx, Size::Full).with_context(|| benchmark.to_string())?;
        let row = Row { benchmark, times };
        print(if options.json {
            row.json(&ctx).to_string()
        } else {
            row.text()
        })?;
    }
    Ok(())
}
