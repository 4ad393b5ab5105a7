//! Sums up several runs of the benchmarks, for the manual.

mod rows;
mod svg;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use self::rows::Row;

/// The peers that the chart shows, each in a panel with this title.
const PANELS: [(&str, &str); 3] = [
    ("pocl", "PoCL"),
    ("pocl-tuned", "PoCL, tuned"),
    ("rayon", "rayon"),
];

#[derive(Args)]
pub struct Options {
    /// Files of `warploom-bench --json`, with one run or more.
    #[arg(required = true)]
    runs: Vec<PathBuf>,
    /// Where to draw the chart.
    #[arg(long, default_value = "docs/images/speed.svg")]
    output: PathBuf,
}

pub fn draw(options: &Options) -> Result<()> {
    let mut rows = Vec::new();
    for path in &options.runs {
        let read = |rows| rows::add(rows, &fs::read_to_string(path)?);
        read(&mut rows).with_context(|| format!("cannot read {}", path.display()))?;
    }
    for row in &rows {
        println!("{row}");
    }

    let against = |peer| Vec::<&Row>::from_iter(rows.iter().filter(|row| row.peer == peer));
    let mut panels = Vec::from(PANELS.map(|(peer, title)| (title, against(peer))));
    panels.retain(|(_, rows)| !rows.is_empty());
    ensure!(
        !panels.is_empty(),
        "no run has a result against PoCL or rayon"
    );
    fs::write(&options.output, svg::chart(&panels))
        .with_context(|| format!("cannot write {}", options.output.display()))
}
