//! Keeps a short job responsive beside a long one, by giving it a green context of its own.
//!
//! ```text
//! cargo run --release --example responsive -- [--place P] [--sms N]
//! ```
//!
//! The jobs are the same in each trial, and only the places of their handles differ. The manual is
//! `docs/examples.md`.

#[path = "../common/mod.rs"]
mod common;
mod job;
mod trial;

use std::fmt::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use warploom::{Engine, Place, Scope};

use crate::common::times::Times;
use crate::job::Job;
use crate::trial::{contend, serve};

/// More blocks than an SM holds at once, so that the long job leaves no room.
const LONG_BLOCKS_PER_PROCESSOR: usize = 32;

/// Times a short job beside a long one: on the whole place, and then on a part of its own.
#[derive(Parser)]
#[command(name = "responsive")]
struct Options {
    /// The least SMs for the short job. A worker of the CPU counts as 8 [default: WARPLOOM_GREEN_CONTEXT_SIZE, else 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    sms: Option<u16>,

    /// The short job's rounds in each trial
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = value_parser!(u32).range(1..=1_000_000))]
    requests: u32,

    /// The least milliseconds for a round of the long job
    #[arg(long, value_name = "MS", default_value_t = 10, value_parser = value_parser!(u64).range(..=1000))]
    long: u64,

    #[command(flatten)]
    context: common::ContextOptions,
}

fn main() -> ExitCode {
    common::conclude(run(&Options::parse()))
}

fn run(options: &Options) -> Result<String> {
    let ctx = options.context.open()?;
    let (whole, requests) = (ctx.place(), options.requests);
    ensure!(
        whole.len() == 1,
        "this example divides a single place, and {whole} is a grid"
    );

    let mut scope =
        (options.sms).map_or(Scope::GreenContext, |sms| Scope::GreenContextOf(sms.into()));
    if whole.partition(scope)?.len() == 1 {
        // There is no room for two of that size.
        scope = Scope::Split(2);
    }
    let parts = whole.partition(scope)?;
    let (own, rest) = (&parts[0], &Place::grid(parts.iter().skip(1).cloned()));

    let mut short = Job::new(&ctx, "short", 1);
    let mut long = Job::new(
        &ctx,
        "long",
        whole.processors()? * LONG_BLOCKS_PER_PROCESSOR,
    );
    long.lengthen(&ctx, Duration::from_millis(options.long))?;
    let shared = contend((&mut short, &ctx), (&mut long, &ctx), requests)?;
    let apart = contend(
        (&mut short, &ctx.on(own)),
        (&mut long, &ctx.on(rest)),
        requests,
    )?;
    let alone = serve(&mut short, &ctx.on(own), requests)?;
    let checked = short.check()? + long.check()?;

    let unit = if ctx.engine() == Engine::Cuda {
        "SMs"
    } else {
        "workers"
    };
    let mut report = String::new();
    writeln!(report, "place       {whole} ({})", ctx.engine())?;
    writeln!(report, "whole       {} {unit}", whole.processors()?)?;
    writeln!(
        report,
        "short job   {} of them, as {own}",
        own.processors()?
    )?;
    writeln!(
        report,
        "long job    {} of them, as the other {} of {} parts",
        rest.processors()?,
        rest.len(),
        parts.len()
    )?;
    writeln!(report, "left over   {}", whole.left_over(scope)?)?;
    writeln!(report, "exact       {checked} states")?;
    writeln!(
        report,
        "\nms        short p50       p90       p99      most  long p50"
    )?;
    write_row(&mut report, "shared", &shared.0, Some(&shared.1))?;
    write_row(&mut report, "apart", &apart.0, Some(&apart.1))?;
    write_row(&mut report, "alone", &alone, None)?;
    Ok(report)
}

fn write_row(report: &mut String, trial: &str, short: &Times, long: Option<&Times>) -> fmt::Result {
    write!(report, "{trial:<9}")?;
    let of_short = [50, 90, 99, 100].map(|percent| short.percentile(percent));
    for time in of_short
        .into_iter()
        .chain(long.map(|long| long.percentile(50)))
    {
        write!(report, "{:>10.3}", time.as_secs_f64() * 1e3)?;
    }
    writeln!(report)
}
