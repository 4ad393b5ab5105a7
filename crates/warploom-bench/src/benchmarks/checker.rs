//! The checker. As Oclgrind starts afresh for each sample, so does it: with a new context and a compile.

use anyhow::Result;
use warploom::prelude::*;

use super::reduce::exact_sums;
use super::sgemm::{TILE, exact_product, tiled_product};
use super::{Size, check, random};
use crate::peers::oclgrind::Launch;
use crate::race::{Race, Times};

const WIDTH: usize = 256;

/// The parts into which the peer of `check/scale` cuts the problem.
const PARTS: usize = 16;

#[kernel]
fn tree_sum(t: Thread, x: &[f32], sums: Out<[f32]>) {
    let (block, rank) = (t.block(), t.block().rank());
    let mut tile = block.shared::<f32, WIDTH>();
    tile[rank] = x[t.rank()];
    block.sync();
    let mut width = WIDTH / 2;
    while width > 0 {
        if rank < width {
            tile[rank] += tile[rank + width];
        }
        block.sync();
        width /= 2;
    }
    if rank == 0 {
        sums[block.index()] = tile[0];
    }
}

/// Each index reads and writes, which is what costs the checker memory.
#[kernel]
fn double(i: usize, x: &mut [f32]) {
    x[i] *= 2.0;
}

/// Sums of these are exact, and short enough for Oclgrind to print in full.
fn digits(len: usize, seed: u64) -> Vec<f32> {
    random(len, seed, |generator| generator.u8(..10).into())
}

fn fresh(like: &Context) -> Result<Context> {
    Ok(Context::builder().place(like.place().clone()).build()?)
}

fn checked_sums(ctx: &Context, x: &Data<[f32]>) -> Result<Vec<f32>> {
    let sums = ctx.empty::<[f32]>(x.len() / WIDTH)?;
    ctx.launch(par(sums.len()).con(WIDTH), tree_sum(x, &sums))?;
    Ok(sums.to_vec()?)
}

fn against_oclgrind(
    ctx: &Context,
    launch: &Launch<'_>,
    expected: &[f64],
    ours: impl Fn(&Context) -> Result<Vec<f32>>,
) -> Result<Times> {
    let simulation = launch.prepare()?;
    Race::of(1).run(
        |_| check("Warploom's result", &ours(&fresh(ctx)?)?, expected, 0.0),
        |_| check("Oclgrind's result", &simulation.run()?, expected, 0.0),
    )
}

pub fn reduction_against_oclgrind(ctx: &Context, size: Size) -> Result<Times> {
    let len = size.pick(1 << 18, 3 * WIDTH);
    let inputs = [digits(len, 1)];
    let launch = Launch {
        kernel: "tree_sum",
        threads: [len, 1],
        block: [WIDTH, 1],
        inputs: &inputs,
        outputs: len / WIDTH,
    };
    against_oclgrind(ctx, &launch, &exact_sums(&inputs[0], WIDTH), |ctx| {
        checked_sums(ctx, &ctx.data(inputs[0].clone()))
    })
}

pub fn product_against_oclgrind(ctx: &Context, size: Size) -> Result<Times> {
    let n = size.pick(128, 2 * TILE);
    let inputs @ [a, b] = &[1, 2].map(|seed| digits(n * n, seed));
    let launch = Launch {
        kernel: "tiled_product",
        threads: [n; 2],
        block: [TILE; 2],
        inputs,
        outputs: n * n,
    };
    against_oclgrind(ctx, &launch, &exact_product(n, a, b), |ctx| {
        let c = ctx.empty::<[f32]>(n * n)?;
        let call = tiled_product(n, &ctx.data(a.clone()), &ctx.data(b.clone()), &c);
        ctx.launch(par([n / TILE; 2]).con([TILE; 2]), call)?;
        Ok(c.to_vec()?)
    })
}

/// If time grows linearly, one large launch takes as long as many small ones.
pub fn whole_against_parts(ctx: &Context, size: Size) -> Result<Times> {
    let x = digits(size.pick(1 << 24, PARTS * WIDTH), 1);
    let expected = Vec::from_iter(exact_sums(&x, WIDTH).iter().map(|sum| 2.0 * sum));
    let in_parts = |parts: usize| {
        let (ctx, mut sums) = (fresh(ctx)?, Vec::new());
        for part in x.chunks(x.len() / parts) {
            let part = ctx.data(part.to_vec());
            ctx.parallel_for(part.len(), double(&part))?;
            sums.extend(checked_sums(&ctx, &part)?);
        }
        check("the result", &sums, &expected, 0.0)
    };
    Race::of(1).run(|_| in_parts(1), |_| in_parts(PARTS))
}
