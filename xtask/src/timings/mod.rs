//! Times what a user of Warploom waits for, in new crates with cargo's default profiles.

mod builds;
mod runs;
mod samples;

use std::num::NonZero;
use std::thread;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::capture::capture;
use crate::first_program;
use crate::scratch::{Profile, Scratch};

/// The crate with the README's program.
const FIRST: &str = "first";

#[derive(Args)]
pub struct Options {
    /// What to time; by default, everything.
    parts: Vec<Part>,
    /// How many clean builds to take the median of.
    #[arg(long, default_value = "3")]
    builds: NonZero<usize>,
    /// Keep the crates and what was built, to profile them.
    #[arg(long)]
    keep: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// A clean release build.
    Build,
    /// A debug build after an edit to one kernel of 50.
    Rebuild,
    /// From the start of a process to its first result.
    Start,
    /// The JIT's kernels in a debug build, against a release build.
    Kernels,
}

pub fn measure(options: &Options) -> Result<()> {
    let mut scratch = Scratch::new()?;
    if options.keep {
        println!("keeping {}", scratch.keep().display());
    }
    let program = first_program::source(&scratch.snapshot(), "")?;
    scratch.add_crate(FIRST, &scratch.by_git(), &[("main.rs", &program)])?;
    // Downloads are not timed.
    capture(&mut scratch.cargo("fetch"))?;

    println!(
        "medians, with the least and the most, on {} cores",
        thread::available_parallelism()?
    );
    let is_wanted = |part: &&Part| options.parts.is_empty() || options.parts.contains(part);
    for part in Part::value_variants().iter().filter(is_wanted) {
        match part {
            Part::Build => builds::clean(&scratch, options.builds.get())?,
            Part::Rebuild => builds::after_an_edit(&scratch)?,
            Part::Start => runs::first_result(&scratch)?,
            Part::Kernels => runs::kernels(&scratch)?,
        }
    }
    Ok(())
}

fn build(scratch: &Scratch, name: &str, profile: Profile) -> Result<()> {
    let mut cargo = scratch.cargo("build");
    cargo.args(["--package", name]);
    if let Profile::Release = profile {
        cargo.arg("--release");
    }
    capture(&mut cargo).map(drop)
}

/// A program that runs its kernels on the CPU, whatever GPUs there are.
fn on_cpu(scratch: &Scratch, name: &str, profile: Profile) -> std::process::Command {
    let mut program = scratch.program(name, profile);
    program.env("WARPLOOM_PLACE", "cpu");
    program
}
