//! A sum for each warp, by shuffles.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::reduce::exact_sums;
use super::{Size, check, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::peers::zeros;
use crate::race::{Race, Times};

pub const WARP: usize = 32;
pub const WIDTH: usize = 256;

#[kernel]
pub fn warp_sum(t: Thread, x: &[f32], sums: Out<[f32]>) {
    let (warp, i) = (t.warp(), t.rank());
    let mut sum = if i < x.len() { x[i] } else { 0.0 };
    let mut distance = WARP / 2;
    while distance > 0 {
        sum += warp.shuffle_xor(sum, distance);
        distance /= 2;
    }
    if warp.rank() == 0 && i < x.len() {
        sums[i / WARP] = sum;
    }
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let (length, repeats) = size.pick((1 << 22, 2), (2_011, 1));
    let x = random(length, 1, fastrand::Rng::f32);
    let expected = exact_sums(&x, WARP);
    let job = Job {
        source: pocl::WARP_REDUCE,
        kernels: &["by_local_memory", "by_sub_groups"],
        buffers: &[cast_slice(&x), &zeros(expected.len())],
        words: &[length as u32],
        groups: &[WIDTH, WARP, 1024].map(|width| [width, 1]),
        items: &|_| [length, 1],
    };
    let mut peer = job.prepare(tuning)?;
    let (x, sums) = (ctx.data(x), ctx.empty(expected.len())?);
    let shape = par(length.div_ceil(WIDTH)).con(WIDTH);
    let times = Race::of(repeats).run(
        repeated(ctx, || ctx.launch(shape, warp_sum(&x, &sums))),
        |repeats| peer.pocl.run(repeats),
    )?;
    check("Warploom's sum", &sums.to_vec()?, &expected, 1e-5)?;
    check("PoCL's sum", &peer.output::<f32>()?, &expected, 1e-5).map(|()| times)
}
