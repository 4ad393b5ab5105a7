//! Computes `y = max(xw, 0) + x` with Warploom's kernels, cuBLAS and a kernel in CUDA C++.
//!
//! ```text
//! cargo run --release --example cublas -- [--place cuda:N] [--library libcublas.so.13]
//! ```
//!
//! Nothing here waits, copies or names an event: each task says what it does to its data. The manual
//! is `docs/examples.md`.

mod blas;
#[path = "../common/mod.rs"]
mod common;

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use warploom::InOut;
use warploom::cuda::Code;
use warploom::prelude::*;

use crate::blas::Blas;

const BLOCK: usize = 256;
const RECTIFY: &str = r#"
extern "C" __global__ void rectify(unsigned count, double* y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count && y[i] < 0) y[i] = 0;
}"#;

/// Small whole numbers, so that sums of their products are exact in any order.
#[device]
fn input(i: usize, j: usize) -> f64 {
    ((3 * i + j * j) % 11) as f64 - 5.0
}

#[kernel]
fn generate([i, j]: [usize; 2], x: Out<Array<f64, 2>>) {
    x[[i, j]] = input(i, j);
}

#[kernel]
fn add(at: [usize; 2], x: &Array<f64, 2>, y: &mut Array<f64, 2>) {
    y[at] += x[at];
}

/// Runs cuBLAS and a CUDA C++ kernel between two Warploom kernels, and checks the result.
#[derive(Parser)]
#[command(name = "cublas")]
struct Options {
    /// The rows and columns of each matrix
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = value_parser!(u16).range(1..=8192))]
    size: u16,

    /// The cuBLAS library [default: the newest that the system's loader finds]
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,

    #[command(flatten)]
    context: common::ContextOptions,
}

fn main() -> ExitCode {
    common::conclude(run(&Options::parse()))
}

fn run(options: &Options) -> Result<String> {
    let ctx = options.context.open()?;
    // SAFETY: these are the kernel's parameters.
    let rectify =
        unsafe { ctx.load::<(u32, InOut<Array<f64, 2>>)>(Code::Cuda(RECTIFY), "rectify")? };
    let mut blas = Blas::open(options.library.as_deref())?;

    let size = usize::from(options.size);
    let (shape, count) = ([size, size], size * size);
    let weight = |i: usize, j: usize| ((i * j + 2 * i) % 7) as f64 - 3.0;
    let w = ctx.data(common::tabulate(size, weight)?).reshape(shape)?;
    let (x, y) = (ctx.empty(shape)?, ctx.empty(shape)?);

    ctx.parallel_for(shape, generate(&x))?;
    // SAFETY: the product is queued on the task's stream, and uses three whole matrices as declared.
    unsafe {
        let matrices = (x.input(), w.input(), y.output());
        ctx.named("dgemm")
            .stream_task(matrices, move |stream, pointers| {
                blas.multiply(stream.raw(), size as i32, pointers)
            })?;
    }
    // SAFETY: the kernel touches only the first `count` elements of `y`, which has that many.
    unsafe {
        let hierarchy = par(count.div_ceil(BLOCK)).con(BLOCK);
        ctx.launch_foreign(hierarchy, rectify.call((count as u32, y.in_out())))?;
    }
    ctx.parallel_for(shape, add(&x, &y))?;

    for (index, found) in y.to_vec()?.into_iter().enumerate() {
        let (i, j) = (index / size, index % size);
        let product: f64 = (0..size).map(|k| input(i, k) * weight(k, j)).sum();
        let expected = product.max(0.0) + input(i, j);
        ensure!(found == expected, "y[{i}, {j}] is {found}, not {expected}");
    }
    let mut report = String::new();
    writeln!(report, "place       {} ({})", ctx.place(), ctx.engine())?;
    writeln!(report, "exact       {count} elements")?;
    Ok(report)
}
