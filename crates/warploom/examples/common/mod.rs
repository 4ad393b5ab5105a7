//! The options that the self-checking examples share, and how they end.

#![allow(dead_code, reason = "each example uses a part")]

mod causes;
pub mod picture;
pub mod times;

use std::fmt::Debug;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use warploom::{Context, ContextBuilder, Place};

#[derive(clap::Args)]
pub struct ContextOptions {
    /// Where to run, such as cpu, cuda:0, all or sim:0..4 [default: WARPLOOM_PLACE, else the best]
    #[arg(long)]
    place: Option<Place>,

    /// The most data to keep on each device, such as 3MiB [default: WARPLOOM_MEMORY_LIMIT]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    memory_limit: Option<usize>,
}

fn parse_bytes(size: &str) -> Result<usize> {
    let bytes = parse_size::parse_size(size).context("give a size such as 65536, 500MB or 2GiB")?;
    Ok(bytes.try_into()?)
}

impl ContextOptions {
    pub fn open(&self) -> warploom::Result<Context> {
        self.builder().build()
    }

    fn builder(&self) -> ContextBuilder {
        let mut builder = Context::builder();
        if let Some(place) = &self.place {
            builder = builder.place(place.clone());
        }
        if let Some(bytes) = self.memory_limit {
            builder = builder.memory_limit(bytes);
        }
        builder
    }
}

/// The same, with the limits on kernels that launch kernels.
#[derive(clap::Args)]
pub struct NestedOptions {
    #[command(flatten)]
    context: ContextOptions,

    /// The greatest depth of a nested launch [default: 1024]
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,

    /// The most launches that may be waiting to begin [default: 65536]
    #[arg(long, value_name = "N")]
    max_pending: Option<usize>,
}

impl NestedOptions {
    /// The context's history counts every launch, and keeps the record of the latest.
    pub fn open(&self) -> warploom::Result<Context> {
        let mut builder = self.context.builder().launch_history(1);
        if let Some(depth) = self.max_depth {
            builder = builder.max_depth(depth);
        }
        if let Some(launches) = self.max_pending {
            builder = builder.max_pending(launches);
        }
        builder.build()
    }
}

/// A matrix with these elements, row by row.
pub fn tabulate(size: usize, element: impl Fn(usize, usize) -> f64) -> Result<Vec<f64>> {
    let mut elements = Vec::new();
    (elements.try_reserve_exact(size * size))
        .with_context(|| format!("the host has no room for {size} x {size} numbers"))?;
    elements.extend((0..size * size).map(|index| element(index / size, index % size)));
    Ok(elements)
}

/// Fails at the first element that is not the host's.
pub fn compare<T: PartialEq + Debug>(what: &str, found: &[T], expected: &[T]) -> Result<()> {
    let (len, expected_len) = (found.len(), expected.len());
    ensure!(
        len == expected_len,
        "{what} are wrong: there are {len}, not {expected_len}"
    );
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        ensure!(
            found == expected,
            "{what} are wrong: number {index} is {found:?}, but the host has {expected:?}"
        );
    }
    Ok(())
}

/// Prints an example's report, or else its error.
pub fn conclude(report: Result<String>) -> ExitCode {
    let print =
        |report| write!(io::stdout(), "{report}").context("cannot write to standard output");
    if let Err(error) = report.and_then(print) {
        let _ = writeln!(io::stderr(), "error: {}", causes::with_causes(&error));
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
