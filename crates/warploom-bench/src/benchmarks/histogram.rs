//! A histogram by atomics: each block counts a run of the values in shared memory, and adds its counts
//! to the totals.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::values::any_word;
use super::{Size, check, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::race::{Race, Times};

pub const BINS: usize = 256;
pub const WIDTH: usize = 256;
/// The values for each block.
pub const RUN: usize = 1 << 14;

#[kernel]
pub fn histogram(t: Thread, values: &[u32], totals: &[Atomic<u32>]) {
    let block = t.block();
    let counts = block.shared::<Atomic<u32>, BINS>();
    for bin in (block.rank()..BINS).step_by(WIDTH) {
        counts[bin].store(0, Relaxed);
    }
    block.sync();
    for i in t.share(0..values.len()) {
        counts[values[i] as usize % BINS].fetch_add(1, Relaxed);
    }
    block.sync();
    for bin in (block.rank()..BINS).step_by(WIDTH) {
        totals[bin].fetch_add(counts[bin].load(Relaxed), Relaxed);
    }
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let (length, repeats) = size.pick((1 << 22, 2), (20_011, 1));
    let (race, blocks) = (Race::of(repeats), usize::div_ceil(length, RUN));
    let values = random(length, 1, any_word);
    // Nothing clears the totals between repeats.
    let mut expected = [0.0; BINS];
    for &value in &values {
        expected[value as usize % BINS] += f64::from(race.total_repeats());
    }
    let job = Job {
        source: pocl::HISTOGRAM,
        kernels: &["histogram"],
        buffers: &[cast_slice(&values), cast_slice(&[0u32; BINS])],
        words: &[RUN as u32, length as u32],
        groups: &[WIDTH, 1, 16, 1024].map(|width| [width, 1]),
        items: &|[width, _]| [blocks * width, 1],
    };
    let mut peer = job.prepare(tuning)?;
    let (values, totals) = (ctx.data(values), ctx.data(vec![0u32; BINS]));
    let shape = par(blocks).con(WIDTH);
    let times = race.run(
        repeated(ctx, || ctx.launch(shape, histogram(&values, &totals))),
        |repeats| peer.pocl.run(repeats),
    )?;
    check("Warploom's total", &totals.to_vec()?, &expected, 0.0)?;
    check("PoCL's total", &peer.output::<u32>()?, &expected, 0.0).map(|()| times)
}
