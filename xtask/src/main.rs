//! Warploom's maintenance commands, run as `cargo xtask COMMAND`.

mod archive;
mod bare;
mod bundle;
mod capture;
mod chart;
mod command;
mod downstream;
mod first_program;
mod programs;
mod scratch;
mod snapshot;
mod timings;

use std::process::ExitCode;

use clap::Parser;

/// Warploom's maintenance commands.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Pack the tests, examples and benchmarks for a GPU host that has no Rust.
    Bundle,
    /// Print the medians of several runs of the benchmarks, and draw the manual's chart.
    Chart(chart::Options),
    /// Run the README's program in new crates: by a git URL, from the packages, and on a bare system.
    Downstream,
    /// Time what a user waits for: a clean build, a rebuild, the first result, and kernels in debug.
    Timings(timings::Options),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Bundle => bundle::create(),
        Task::Chart(options) => chart::draw(&options),
        Task::Downstream => downstream::check(),
        Task::Timings(options) => timings::measure(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
