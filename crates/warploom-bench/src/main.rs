//! Warploom's benchmarks, beside their peers.
//!
//! ```text
//! cargo run --release -p warploom-bench -- [--place P] [--only NAME] [--json]
//! ```
//!
//! To add a benchmark, write its peer under `peers`, and a module under `benchmarks` that sets up
//! both sides, races them and checks both results. Then add it to `benchmarks::list`.

mod benchmarks;
mod peers;
mod race;
mod report;
mod script;

use std::io::{self, Write};
use std::process::ExitCode;
use std::thread;

use anyhow::{Context as _, Error, Result, anyhow, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use warploom::Context;

use crate::benchmarks::list::{self, Benchmark};
use crate::benchmarks::{Size, growth};
use crate::peers::nvcc::Program;
use crate::peers::pocl;
use crate::report::Row;

/// Runs Warploom and a peer in turn, checks both results, and compares their times.
#[derive(Parser)]
struct Options {
    /// Where Warploom runs: cpu, cpu-interp, check, sim:N, cuda:N or wgpu:N [default: WARPLOOM_PLACE, else the best]
    #[arg(long)]
    place: Option<String>,

    /// Run only this workload, or only this variant of it
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(list::names()))]
    only: Option<String>,

    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    let outcome = if pocl::server::is_this_process() {
        pocl::server::serve()
    } else if growth::is_this_process_a_side() {
        growth::be_a_side()
    } else {
        run(&Options::parse())
    };
    if let Err(error) = outcome {
        complain(&error);
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn complain(error: &Error) {
    let _ = writeln!(io::stderr(), "error: {error:#}");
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
    let benchmarks = runnable(&ctx, options.only.as_deref())?;
    let unbuilt = build_peers(&ctx, &benchmarks);
    if !options.json {
        print(report::heading(&ctx))?;
    }
    // Time on a GPU is scarce, so one failure does not cost the other results.
    let mut failures = 0;
    for benchmark in &benchmarks {
        let outcome = match benchmark.peer.program() {
            Some(program) if unbuilt.contains(&program) => Err(anyhow!("its peer was not built")),
            _ => (benchmark.run)(&ctx, Size::Full),
        };
        match outcome.map(|times| Row { benchmark, times }) {
            Ok(row) if options.json => print(row.json(&ctx).to_string())?,
            Ok(row) => print(row.text())?,
            Err(error) => {
                complain(&error.context(benchmark.to_string()));
                failures += 1;
            }
        }
    }
    let all = benchmarks.len();
    ensure!(failures == 0, "{failures} of {all} benchmarks failed");
    Ok(())
}

/// Says why each of the others is skipped. It is an error if that leaves none of the name asked for.
fn runnable(ctx: &Context, only: Option<&str>) -> Result<Vec<Benchmark>> {
    let is_chosen = |each: &Benchmark| only.is_none_or(|name| each.names().contains(&name));
    let (mut runnable, mut skipped) = (Vec::new(), Vec::new());
    for benchmark in list::all().into_iter().filter(is_chosen) {
        match benchmark.obstacle(ctx) {
            None => runnable.push(benchmark),
            Some(obstacle) => skipped.push((benchmark, obstacle)),
        }
    }
    for (benchmark, obstacle) in skipped {
        let name = benchmark.name;
        let is_needed = runnable.is_empty() && only == Some(name);
        ensure!(!is_needed, "{name}: {obstacle}");
        writeln!(io::stderr(), "skipped {benchmark}: {obstacle}")?;
    }
    Ok(runnable)
}

/// Builds side by side, and before anything is timed. Gives the programs that failed.
fn build_peers(ctx: &Context, benchmarks: &[Benchmark]) -> Vec<Program> {
    let needed = Vec::from_iter(benchmarks.iter().filter_map(|each| each.peer.program()));
    let programs = Program::ALL
        .into_iter()
        .filter(|each| needed.contains(each));
    thread::scope(|scope| {
        let build = |program: Program| move || program.build(ctx).inspect_err(complain).is_ok();
        let builds = Vec::from_iter(programs.map(|each| (each, scope.spawn(build(each)))));
        let failures = builds
            .into_iter()
            .filter_map(|(program, build)| (!build.join().unwrap_or_default()).then_some(program));
        failures.collect()
    })
}
