//! Warploom's maintenance commands, run as `cargo xtask COMMAND`.

mod archive;
mod bundle;
mod command;
mod programs;

use std::process::ExitCode;

use clap::Parser;

/// Warploom's maintenance commands.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Pack the tests, examples and benchmarks for a GPU host that has no Rust.
    Bundle,
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Bundle => bundle::create(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
