//! Prints the nanoseconds of each run of three kernels on the JIT, and checks their results.

use std::time::Instant;

use warploom::prelude::*;
use warploom::{Engine, Result};

const RUNS: usize = 7;

#[kernel]
fn saxpy(i: usize, a: f32, x: &[f32], y: &mut [f32]) {
    y[i] += a * x[i];
}

#[kernel]
fn sgemm([row, column]: [usize; 2], a: &Array<f32, 2>, b: &Array<f32, 2>, c: Out<Array<f32, 2>>) {
    let mut sum = 0.0;
    for k in 0..b.shape()[0] {
        sum += a[[row, k]] * b[[k, column]];
    }
    c[[row, column]] = sum;
}

#[device]
fn steps_to_one(start: u64) -> u32 {
    let (mut n, mut steps) = (start, 0);
    while n > 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

#[kernel]
fn collatz(i: usize, steps: Out<[u32]>) {
    steps[i] = steps_to_one(i as u64);
}

/// The first run compiles, and is not timed.
fn time(ctx: &Context, name: &str, submit: impl Fn() -> Result<()>) -> Result<()> {
    for run in 0..=RUNS {
        let start = Instant::now();
        submit()?;
        ctx.finish()?;
        if run > 0 {
            println!("{name} {}", start.elapsed().as_nanos());
        }
    }
    Ok(())
}

/// Small whole numbers, whose sums are exact.
fn digits(len: usize, period: usize) -> Vec<f32> {
    (0..len).map(|i| (i % period) as f32).collect()
}

fn main() -> Result<()> {
    let ctx = Context::new()?;
    assert_eq!(ctx.engine(), Engine::Jit);

    let len = 1 << 24;
    let (x, y) = (ctx.data(digits(len, 7)), ctx.data(vec![0.0; len]));
    time(&ctx, "saxpy", || ctx.parallel_for(len, saxpy(2.0, &x, &y)))?;
    for (i, y) in y.to_vec()?.into_iter().enumerate() {
        assert_eq!(y, (2 * (RUNS + 1) * (i % 7)) as f32);
    }

    let side = 512;
    let matrix = |elements: &[f32]| ctx.data(elements.to_vec()).reshape([side, side]);
    let (left, right) = (digits(side * side, 5), digits(side * side, 7));
    let (a, b, c) = (matrix(&left)?, matrix(&right)?, matrix(&left)?);
    time(&ctx, "sgemm", || {
        ctx.parallel_for([side, side], sgemm(&a, &b, &c))
    })?;
    for (i, c) in c.to_vec()?.into_iter().enumerate().step_by(97) {
        let terms = (0..side).map(|k| left[i / side * side + k] * right[k * side + i % side]);
        assert_eq!(c, terms.sum::<f32>());
    }

    let len = 1 << 18;
    let steps = ctx.data(vec![0; len]);
    time(&ctx, "collatz", || ctx.parallel_for(len, collatz(&steps)))?;
    for (i, steps) in steps.to_vec()?.into_iter().enumerate().step_by(97) {
        assert_eq!(steps, steps_to_one(i as u64));
    }
    Ok(())
}
