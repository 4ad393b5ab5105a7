//! A five-point stencil: one step of diffusion on a square grid, inside a border of one cell.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::{Size, check, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::peers::rayon;
use crate::race::{Race, Times};

const RATE: f32 = 0.2;

#[kernel]
pub fn diffuse([y, x]: [usize; 2], rate: f32, old: &Array<f32, 2>, new: &mut Array<f32, 2>) {
    let around = old[[y - 1, x]] + old[[y + 1, x]] + old[[y, x - 1]] + old[[y, x + 1]];
    new[[y, x]] = old[[y, x]] + rate * (around - 4.0 * old[[y, x]]);
}

/// The same inputs and the same race, whatever the peer. The new grid starts as zeros.
struct Problem {
    race: Race,
    /// The border included.
    side: usize,
    old: Vec<f32>,
}

impl Problem {
    fn new(size: Size) -> Self {
        let (side, repeats) = size.pick((2048 + 2, 10), (101, 1));
        let old = random(side * side, 1, fastrand::Rng::f32);
        let race = Race { repeats };
        Self { race, side, old }
    }

    fn check(&self, what: &str, found: &[f32]) -> Result<()> {
        let (side, old) = (self.side, |i: usize| f64::from(self.old[i]));
        let mut expected = vec![0.0; side * side];
        for y in 1..side - 1 {
            for i in (1..side - 1).map(|x| y * side + x) {
                let around = old(i - side) + old(i + side) + old(i - 1) + old(i + 1);
                expected[i] = old(i) + f64::from(RATE) * (around - 4.0 * old(i));
            }
        }
        check(what, found, &expected, 1e-5)
    }

    fn race(&self, ctx: &Context, peer: impl FnMut(u32) -> Result<()>) -> Result<Times> {
        let grid = |values: Vec<f32>| ctx.data(values).reshape([self.side; 2]);
        let (old, new) = (grid(self.old.clone())?, grid(vec![0.0; self.old.len()])?);
        let inside = || [1..self.side - 1, 1..self.side - 1];
        let ours = repeated(ctx, || {
            ctx.parallel_for(inside(), diffuse(RATE, &old, &new))
        });
        let times = self.race.run(ours, peer)?;
        self.check("Warploom's grid", &new.to_vec()?)
            .map(|()| times)
    }
}

pub fn against_rayon(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Problem::new(size);
    let mut new = vec![0.0; problem.old.len()];
    let times = problem.race(ctx, |repeats| {
        (0..repeats).for_each(|_| rayon::diffuse(RATE, problem.side, &problem.old, &mut new));
        Ok(())
    })?;
    problem.check("rayon's grid", &new).map(|()| times)
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let problem = Problem::new(size);
    let (inside, new) = (problem.side - 2, vec![0f32; problem.old.len()]);
    let job = Job {
        source: pocl::STENCIL,
        kernels: &["diffuse"],
        buffers: &[cast_slice(&problem.old), cast_slice(&new)],
        words: &[RATE.to_bits(), inside as u32],
        groups: &[[16, 16], [64, 4], [256, 1], [2048, 1]],
        items: &|_| [inside; 2],
    };
    let mut peer = job.prepare(tuning)?;
    let times = problem.race(ctx, |repeats| peer.pocl.run(repeats))?;
    problem
        .check("PoCL's grid", &peer.output()?)
        .map(|()| times)
}
