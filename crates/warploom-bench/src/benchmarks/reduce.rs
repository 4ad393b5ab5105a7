//! A sum for each block, by a tree in shared memory.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::{Size, check, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::peers::zeros;
use crate::race::{Race, Times};

pub const WIDTH: usize = 256;

#[kernel]
pub fn tree_sum(t: Thread, x: &[f32], sums: Out<[f32]>) {
    let (block, rank) = (t.block(), t.block().rank());
    let mut tile = block.shared::<f32, WIDTH>();
    tile[rank] = if t.rank() < x.len() { x[t.rank()] } else { 0.0 };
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

pub fn exact_sums(x: &[f32], width: usize) -> Vec<f64> {
    let sum = |part: &[f32]| part.iter().copied().map(f64::from).sum();
    x.chunks(width).map(sum).collect()
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let (length, repeats) = size.pick((1 << 22, 2), (2_011, 1));
    let x = random(length, 1, fastrand::Rng::f32);
    let narrowest = 16;
    let job = Job {
        source: pocl::REDUCE,
        kernels: &["tree_sum"],
        buffers: &[cast_slice(&x), &zeros(length.div_ceil(narrowest))],
        words: &[length as u32],
        groups: &[WIDTH, narrowest, 64, 1024].map(|width| [width, 1]),
        items: &|_| [length, 1],
    };
    let mut peer = job.prepare(tuning)?;
    let (our_x, sums) = (ctx.data(x.clone()), ctx.empty(length.div_ceil(WIDTH))?);
    let shape = par(length.div_ceil(WIDTH)).con(WIDTH);
    let times = Race::of(repeats).run(
        repeated(ctx, || ctx.launch(shape, tree_sum(&our_x, &sums))),
        |repeats| peer.pocl.run(repeats),
    )?;
    check(
        "Warploom's sum",
        &sums.to_vec()?,
        &exact_sums(&x, WIDTH),
        1e-5,
    )?;
    let expected = exact_sums(&x, peer.group[0]);
    let found = &peer.output::<f32>()?[..expected.len()];
    check("PoCL's sum", found, &expected, 1e-5).map(|()| times)
}
