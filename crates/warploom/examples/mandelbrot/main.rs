//! Draws the Mandelbrot set by recursive subdivision, and checks each pixel on the host.
//!
//! ```text
//! cargo run --release --example mandelbrot -- [--place P] [--width N] [--height N] [--out FILE.png]
//! ```
//!
//! Start with `subdivide.rs`. The manual is `docs/examples.md`.

#[path = "../common/mod.rs"]
mod common;
mod plane;
mod subdivide;
mod tile;

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, value_parser};

use crate::plane::INSIDE;

/// Draws the Mandelbrot set with a kernel that launches itself, and checks the picture.
#[derive(Parser)]
#[command(name = "mandelbrot")]
struct Options {
    /// The pixels in a row
    #[arg(long, value_name = "N", default_value_t = 1400, value_parser = value_parser!(u16).range(1..=16384))]
    width: u16,

    /// The pixels in a column
    #[arg(long, value_name = "N", default_value_t = 1200, value_parser = value_parser!(u16).range(1..=16384))]
    height: u16,

    /// Where to write the picture
    #[arg(long, value_name = "FILE.png", default_value = "mandelbrot.png")]
    out: PathBuf,

    #[command(flatten)]
    context: common::NestedOptions,
}

fn main() -> ExitCode {
    common::conclude(run(&Options::parse()))
}

fn run(options: &Options) -> Result<String> {
    let ctx = options.context.open()?;
    let (height, width) = (options.height.into(), options.width.into());
    let dwells = subdivide::dwells(&ctx, height, width)?;
    common::compare(
        "the pixels",
        &dwells,
        &subdivide::dwells_on_host(height, width),
    )?;
    let levels: Vec<u8> = dwells.into_iter().map(brightness).collect();
    common::picture::write(&options.out, &levels, width)?;

    let mut report = format!("place       {} ({})\n", ctx.place(), ctx.engine());
    writeln!(report, "pixels      {width} x {height}")?;
    writeln!(report, "launches    {}", ctx.launch_history()?.completed)?;
    writeln!(report, "picture     {}", options.out.display())?;
    Ok(report)
}

/// Only the set is 0. Most other dwells are short, so those get most of the levels.
fn brightness(dwell: u8) -> u8 {
    match dwell {
        INSIDE => 0,
        _ => (256.0 - 255.0 * (f32::from(dwell) / -24.0).exp()) as u8,
    }
}
