//! The Mandelbrot set, whose threads leave a loop at different times.

use anyhow::{Result, ensure};
use warploom::prelude::*;

use super::{Size, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::peers::zeros;
use crate::race::{Race, Times};

pub const LEFT: f32 = -2.0;
pub const TOP: f32 = -1.5;
pub const SPAN: f32 = 3.0;
pub const LIMIT: u32 = 128;

#[device]
fn steps_to_escape(y: usize, x: usize, step: f32, limit: u32) -> u32 {
    let (c_re, c_im) = (LEFT + x as i32 as f32 * step, TOP + y as i32 as f32 * step);
    let (mut re, mut im, mut count) = (0.0f32, 0.0f32, 0);
    while count < limit && re * re + im * im <= 4.0 {
        let next_re = re * re - im * im + c_re;
        im = 2.0 * re * im + c_im;
        re = next_re;
        count += 1;
    }
    count
}

#[kernel]
pub fn mandelbrot([y, x]: [usize; 2], step: f32, limit: u32, counts: Out<Array<u32, 2>>) {
    counts[[y, x]] = steps_to_escape(y, x, step, limit);
}

/// Compilers fuse different products, and near the set's edge one rounding can change a count.
fn check_counts(what: &str, found: &[u32], expected: &[u32]) -> Result<()> {
    let agreeing = found.iter().zip(expected).filter(|(a, b)| a == b).count();
    let (pixels, wrong) = (expected.len(), expected.len() - agreeing);
    ensure!(
        wrong <= pixels / 500,
        "{what} is wrong in {wrong} of {pixels} pixels"
    );
    Ok(())
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let n = size.pick(1024, 64);
    let step = SPAN / n as f32;
    let job = Job {
        source: pocl::MANDELBROT,
        kernels: &["mandelbrot"],
        buffers: &[&zeros(n * n)],
        words: &[
            LEFT.to_bits(),
            TOP.to_bits(),
            step.to_bits(),
            LIMIT,
            n as u32,
        ],
        groups: &[[16, 16], [8, 8], [256, 1]],
        items: &|_| [n; 2],
    };
    let mut peer = job.prepare(tuning)?;
    let counts = ctx.empty::<Array<u32, 2>>([n; 2])?;
    let times = Race::of(1).run(
        repeated(ctx, || {
            ctx.parallel_for([n; 2], mandelbrot(step, LIMIT, &counts))
        }),
        |repeats| peer.pocl.run(repeats),
    )?;
    let expected = Vec::from_iter((0..n * n).map(|i| steps_to_escape(i / n, i % n, step, LIMIT)));
    check_counts("Warploom's picture", &counts.to_vec()?, &expected)?;
    check_counts("PoCL's picture", &peer.output()?, &expected).map(|()| times)
}
