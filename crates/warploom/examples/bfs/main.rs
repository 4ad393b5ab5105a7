//! Searches a graph breadth first, wholly on the device, and checks the depths on the host.
//!
//! ```text
//! cargo run --release --example bfs -- [FILE.mtx] [--place P] [--json]
//! ```
//!
//! Start with `search.rs`. The manual is `docs/examples.md`.

#[path = "../common/mod.rs"]
mod common;
mod graph;
mod search;

use std::collections::VecDeque;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use warploom_mtx::Csr;

use crate::search::UNREACHED;

/// Searches an undirected graph breadth first from its first vertex, and checks the result.
#[derive(Parser)]
#[command(name = "bfs")]
struct Options {
    /// A Matrix Market file whose entries are the edges [default: a generated graph with hubs]
    #[arg(value_name = "FILE.mtx")]
    graph: Option<PathBuf>,

    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    context: common::NestedOptions,
}

fn main() -> ExitCode {
    common::conclude(run(&Options::parse()))
}

fn run(options: &Options) -> Result<String> {
    let ctx = options.context.open()?;
    let graph = match &options.graph {
        Some(path) => graph::read(path)?,
        None => graph::generate()?,
    };
    let depths = search::depths(&ctx, &graph)?;
    common::compare("the depths", &depths, &depths_on_host(&graph))?;

    let reached = || depths.iter().copied().filter(|&depth| depth != UNREACHED);
    let figures = [
        ("vertices", graph.rows() as u64),
        ("edges", graph.columns().len() as u64 / 2),
        ("reached", reached().count() as u64),
        ("max_depth", reached().max().unwrap_or(0).into()),
        ("sum_depths", reached().map(u64::from).sum()),
        ("launches", ctx.launch_history()?.completed),
    ];
    if options.json {
        let mut object = serde_json::Value::from_iter(figures);
        object["place"] = ctx.place().to_string().into();
        object["engine"] = ctx.engine().to_string().into();
        return Ok(format!("{object}\n"));
    }
    let mut report = format!("place       {} ({})\n", ctx.place(), ctx.engine());
    for (name, figure) in figures {
        writeln!(report, "{name:<11} {figure}")?;
    }
    Ok(report)
}

fn depths_on_host(graph: &Csr) -> Vec<u32> {
    let (starts, edges) = (graph.row_starts(), graph.columns());
    let mut depths = vec![UNREACHED; graph.rows()];
    depths[0] = 0;
    let mut queue = VecDeque::from([0]);
    while let Some(vertex) = queue.pop_front() {
        for edge in starts[vertex]..starts[vertex + 1] {
            let neighbour = edges[edge as usize] as usize;
            if depths[neighbour] == UNREACHED {
                depths[neighbour] = depths[vertex] + 1;
                queue.push_back(neighbour);
            }
        }
    }
    depths
}
