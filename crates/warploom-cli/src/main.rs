//! The `warploom` command.

mod cache;
mod doctor;
mod output;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::output::Output;

/// Checks where Warploom's kernels can run, and manages the cache of compiled ones.
#[derive(Parser)]
#[command(name = "warploom", version)]
enum Command {
    /// Check the settings, find the libraries, and run kernels on each place.
    ///
    /// The exit status is 1 if a setting is bad or something that is there fails. What is only
    /// missing is not a failure.
    Doctor,
    /// Show the cache of compiled CUDA kernels, or clear it.
    Cache {
        #[command(subcommand)]
        action: Option<CacheAction>,
    },
    /// One of the doctor's checks, which it runs in a process of their own.
    #[command(name = doctor::PROBE_COMMAND, hide = true)]
    Probe { request: String },
}

#[derive(Subcommand)]
enum CacheAction {
    /// Delete the compiled kernels, and nothing else in their folder.
    Clear,
}

fn main() -> ExitCode {
    let out = &mut Output;
    let outcome = match Command::parse() {
        Command::Doctor => doctor::report(out),
        Command::Cache { action: None } => cache::show(out),
        Command::Cache {
            action: Some(CacheAction::Clear),
        } => cache::clear(out),
        Command::Probe { request } => doctor::answer(&request, out),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // With no stderr, the status still tells.
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
