//! Sorts keys with a kernel that launches itself, and checks them against the host's sort.
//!
//! ```text
//! cargo run --release --example quicksort -- [--place P] [--keys N] [--order ORDER]
//! ```
//!
//! Start with `sort.rs`. The manual is `docs/examples.md`.

#[path = "../common/mod.rs"]
mod common;
mod sort;

use std::fmt::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, ValueEnum, value_parser};

/// Sorts 32-bit keys by recursive launches, and checks the result.
#[derive(Parser)]
#[command(name = "quicksort")]
struct Options {
    /// How many keys
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = value_parser!(u32).range(..=100_000_000))]
    keys: u32,

    /// What they are at first
    #[arg(long, value_enum, default_value_t = Order::Random)]
    order: Order,

    #[command(flatten)]
    context: common::NestedOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    Random,
    Sorted,
    Reversed,
    Equal,
    FewDistinct,
}

fn main() -> ExitCode {
    common::conclude(run(&Options::parse()))
}

fn run(options: &Options) -> Result<String> {
    let ctx = options.context.open()?;
    let mut on_host = generate(options.keys, options.order);
    let keys = ctx.data(on_host.clone());
    sort::sort(&ctx, &keys)?;
    on_host.sort_unstable();
    common::compare("the keys", &keys.to_vec()?, &on_host)?;

    let history = ctx.launch_history()?;
    // Each wave of children is one deeper than the last.
    let depth = history.records.last().map_or(0, |latest| latest.depth);
    let mut report = format!("place       {} ({})\n", ctx.place(), ctx.engine());
    writeln!(report, "keys        {}", keys.len())?;
    writeln!(report, "launches    {}", history.completed)?;
    writeln!(report, "depth       {depth}")?;
    Ok(report)
}

fn generate(count: u32, order: Order) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    let key = |i| match order {
        Order::Random => random.u32(..),
        Order::Sorted => i,
        Order::Reversed => count - i,
        Order::Equal => 7,
        Order::FewDistinct => random.u32(..10),
    };
    (0..count).map(key).collect()
}
