//! `y += a * x`, which is bound by memory bandwidth.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::{Size, check, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::peers::rayon;
use crate::peers::wgsl::{SAXPY, Shader};
use crate::race::{Race, Times};

const A: f32 = 0.3;

#[kernel]
pub fn saxpy(i: usize, a: f32, x: &[f32], y: &mut [f32]) {
    y[i] += a * x[i];
}

/// The same inputs and the same race, whatever the peer.
struct Problem {
    race: Race,
    x: Vec<f32>,
    y: Vec<f32>,
}

impl Problem {
    fn new(size: Size) -> Self {
        let (length, repeats) = size.pick((1 << 24, 10), (20_011, 2));
        let [x, y] = [1, 2].map(|seed| random(length, seed, fastrand::Rng::f32));
        let race = Race { repeats };
        Self { race, x, y }
    }

    fn check(&self, what: &str, found: &[f32]) -> Result<()> {
        let total_a = f64::from(A) * f64::from(self.race.total_repeats());
        let exact = |(&x, &y): (&f32, &f32)| total_a * f64::from(x) + f64::from(y);
        check(
            what,
            found,
            &Vec::from_iter(self.x.iter().zip(&self.y).map(exact)),
            1e-4,
        )
    }

    fn race(&self, ctx: &Context, peer: impl FnMut(u32) -> Result<()>) -> Result<Times> {
        let (x, y) = (ctx.data(self.x.clone()), ctx.data(self.y.clone()));
        let ours = repeated(ctx, || ctx.parallel_for(y.len(), saxpy(A, &x, &y)));
        let times = self.race.run(ours, peer)?;
        self.check("Warploom's y", &y.to_vec()?).map(|()| times)
    }
}

pub fn against_rayon(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Problem::new(size);
    let mut y = problem.y.clone();
    let times = problem.race(ctx, |repeats| {
        (0..repeats).for_each(|_| rayon::saxpy(A, &problem.x, &mut y));
        Ok(())
    })?;
    problem.check("rayon's y", &y).map(|()| times)
}

pub fn against_wgsl(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Problem::new(size);
    let groups = problem.y.len().div_ceil(256);
    let row = groups.min(1 << 15);
    let peer = Shader::new(
        ctx,
        SAXPY,
        A.to_le_bytes(),
        &[&problem.x, &problem.y],
        [row, groups.div_ceil(row)],
    )?;
    let times = problem.race(ctx, |repeats| peer.run(repeats))?;
    problem.check("WGSL's y", &peer.output()?).map(|()| times)
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let problem = Problem::new(size);
    let length = problem.y.len();
    let job = Job {
        source: pocl::SAXPY,
        kernels: &["saxpy"],
        buffers: &[cast_slice(&problem.x), cast_slice(&problem.y)],
        words: &[A.to_bits(), length as u32],
        groups: pocl::ROWS,
        items: &|_| [length, 1],
    };
    let mut peer = job.prepare(tuning)?;
    let times = problem.race(ctx, |repeats| peer.pocl.run(repeats))?;
    problem.check("PoCL's y", &peer.output()?).map(|()| times)
}
