//! A crate with 50 kernels. It prints what one of them gives or, with an argument, compares each on
//! the JIT and the interpreter.

mod grids;
mod integers;
mod science;
mod threads;
mod vectors;

use warploom::Result;
use warploom::prelude::*;

use crate::science::Point;

const SIDE: usize = 32;
const LEN: usize = SIDE * SIDE;

/// What each kernel leaves in the outputs.
fn run_all(place: Place) -> Result<Vec<Vec<f64>>> {
    let ctx = Context::builder().place(place).build()?;
    let random = |seed: usize| (seed..seed + LEN).map(|i| integers::scramble(i as u32));
    let fractions = |seed| Vec::from_iter(random(seed).map(|n| (n % 999 + 1) as f32 / 1000.0));
    let (x, w) = (&ctx.data(fractions(1)), &ctx.data(fractions(5000)));
    let a = &ctx.data(fractions(9000)).reshape([SIDE, SIDE])?;
    let keys = &ctx.data(Vec::from_iter(random(7).map(|n| n % LEN as u32)));
    let starts = &ctx.data(Vec::from_iter((0..=LEN as u32).step_by(4)));
    let pairs = fractions(1).into_iter().zip(fractions(5000)).take(64);
    let points = &ctx.data(Vec::from_iter(pairs.map(|(x, y)| Point { x, y })));
    let (y, u, s) = (
        &ctx.data(vec![0.0; LEN]),
        &ctx.data(vec![0; LEN]),
        &ctx.scalar(0.0),
    );
    let m = &ctx.data(vec![0.0; LEN]).reshape([SIDE, SIDE])?;

    let mut results = Vec::new();
    let mut keep = |submitted: Result<()>| {
        submitted?;
        let floats = [y.to_vec()?, m.to_vec()?, vec![s.get()?]]
            .concat()
            .into_iter()
            .map(f64::from);
        results.push(
            floats
                .chain(u.to_vec()?.into_iter().map(f64::from))
                .collect(),
        );
        y.write(vec![0.0; LEN])?;
        m.write(vec![0.0; LEN])?;
        u.write(vec![0; LEN])?;
        s.set(0.0)
    };
    let (rows, whole, blocks) = (LEN / 4, [SIDE, SIDE], par(LEN / 64).con(64));
    let inner = || [1..SIDE - 1, 1..SIDE - 1];

    keep(ctx.parallel_for(LEN, vectors::saxpy(2.0, x, y)))?;
    keep(ctx.parallel_for(LEN, vectors::dot(x, w, s)))?;
    keep(ctx.parallel_for(LEN, vectors::largest_error(x, w, s)))?;
    keep(ctx.parallel_for(SIDE, vectors::gemv(a, x, y)))?;
    keep(ctx.parallel_for(rows, vectors::spmv(starts, keys, w, x, y)))?;
    keep(ctx.parallel_for(LEN, vectors::gelu(x, y)))?;
    keep(ctx.parallel_for(SIDE, vectors::softmax(a, m)))?;
    keep(ctx.parallel_for(SIDE, vectors::layer_norm(a, w, m)))?;
    keep(ctx.parallel_for(LEN, vectors::rms_prop(0.1, x, w, y)))?;
    keep(ctx.parallel_for(LEN, vectors::cross_entropy(x, w, s)))?;

    keep(ctx.parallel_for(inner(), grids::jacobi(a, m)))?;
    keep(ctx.parallel_for(inner(), grids::blur(a, m)))?;
    keep(ctx.parallel_for(inner(), grids::sobel(a, m)))?;
    keep(ctx.parallel_for(inner(), grids::median(a, m)))?;
    keep(ctx.parallel_for(inner(), grids::life(a, m)))?;
    keep(ctx.parallel_for(inner(), grids::wave(0.5, a, m)))?;
    keep(ctx.parallel_for(whole, grids::resize(0.7, a, m)))?;
    keep(ctx.parallel_for([SIDE / 2; 2], grids::max_pool(a, m)))?;
    keep(ctx.parallel_for(whole, grids::gemm(2.0, a, m)))?;
    keep(ctx.parallel_for(whole, grids::mandelbrot(50, m)))?;

    keep(ctx.parallel_for(LEN, integers::histogram(16, keys, u)))?;
    keep(ctx.parallel_for(LEN, integers::lower_bound(starts, keys, u)))?;
    keep(ctx.parallel_for(LEN, integers::crc32(keys, u)))?;
    keep(ctx.parallel_for(LEN, integers::morton(x, w, u)))?;
    keep(ctx.parallel_for(LEN, integers::gcd(keys, u)))?;
    keep(ctx.parallel_for(LEN, integers::power_mod(65_537, keys, u)))?;
    keep(ctx.parallel_for(LEN, integers::bloom_insert(keys, u)))?;
    keep(ctx.parallel_for(rows, integers::relax_edges(starts, keys, u)))?;
    keep(ctx.parallel_for(rows, integers::page_rank(starts, keys, x, y)))?;
    keep(ctx.parallel_for(LEN, integers::edit_distance(keys, u)))?;

    keep(ctx.parallel_for(64, science::gravity(0.01, points, w, y)))?;
    keep(ctx.parallel_for(64, science::lennard_jones(1.2, points, s)))?;
    keep(ctx.parallel_for(64, science::nearest_centre(8, points, u)))?;
    keep(ctx.parallel_for(LEN, science::cast_rays(0.05, points, y)))?;
    keep(ctx.parallel_for(LEN, science::black_scholes(0.02, 0.3, x, w, y)))?;
    keep(ctx.parallel_for(LEN, science::estimate_pi(16, s)))?;
    keep(ctx.parallel_for(LEN, science::pendulum(0.01, x, y)))?;
    keep(ctx.parallel_for(LEN, science::kepler(x, w, y)))?;
    keep(ctx.parallel_for(64, science::spectrum(64, x, y)))?;
    keep(ctx.parallel_for(64, science::haversine(Point { x: 0.1, y: 0.9 }, points, y)))?;

    keep(ctx.launch(blocks, threads::tree_sum(x, y)))?;
    keep(ctx.launch(blocks, threads::warp_max(x, y)))?;
    keep(ctx.launch(blocks, threads::compact(keys, u)))?;
    keep(ctx.launch(blocks, threads::standardise(x, y)))?;
    keep(ctx.launch(blocks, threads::transpose(a, m)))?;
    keep(ctx.launch(blocks, threads::tiled_gemm(a, m)))?;
    keep(ctx.launch(blocks, threads::bitonic_sort(keys, u)))?;
    keep(ctx.launch(blocks, threads::convolve(x, w, y)))?;
    keep(ctx.launch(blocks, threads::count_votes(0.5, x, u)))?;
    keep(ctx.launch(blocks, threads::drawdown(x, y)))?;
    Ok(results)
}

fn main() -> Result<()> {
    if std::env::args().len() > 1 {
        let (jit, interpreter) = (run_all(Place::cpu())?, run_all(Place::cpu_interp())?);
        for (number, (jit, interpreter)) in jit.iter().zip(&interpreter).enumerate() {
            assert!(
                jit.iter().any(|&v| v != 0.0),
                "kernel {number} wrote nothing"
            );
            assert!(jit == interpreter, "kernel {number} has two results");
        }
        println!("{} kernels agree", jit.len());
        return Ok(());
    }
    let ctx = Context::new()?;
    let (x, y) = (ctx.data(vec![1.0]), ctx.data(vec![1.0]));
    ctx.parallel_for(1, vectors::saxpy(1.0, &x, &y))?;
    println!("{}", y.to_vec()?[0]);
    Ok(())
}
