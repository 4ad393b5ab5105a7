//! `y += a * x`, which is bound by memory bandwidth.

use anyhow::Result;
use bytemuck::{bytes_of, cast_slice};
use warploom::prelude::*;

use super::problem::{Problem, Work};
use super::values::{check_each, draws};
use super::{Size, random, repeated};
use crate::peers::nvcc::Program;
use crate::peers::pocl::{self, Job, Tuning};
use crate::peers::wgsl::{SAXPY, Shader};
use crate::peers::{OnHost, rayon};
use crate::race::{Race, Times};

const A: f32 = 0.3;
const FULL: (usize, u32) = (1 << 24, 10);
const SMALL: (usize, u32) = (20_011, 2);

#[kernel]
pub fn saxpy(i: usize, a: f32, x: &[f32], y: &mut [f32]) {
    y[i] += a * x[i];
}

pub struct Saxpy {
    length: usize,
    repeats: u32,
}

impl Saxpy {
    pub fn new((length, repeats): (usize, u32)) -> Self {
        Self { length, repeats }
    }

    fn x_and_y(&self) -> [Vec<f32>; 2] {
        [1, 2].map(|seed| random(self.length, seed, fastrand::Rng::f32))
    }
}

impl Problem for Saxpy {
    type Value = f32;

    fn race(&self) -> Race {
        Race::of(self.repeats)
    }

    fn solve(&self, ctx: &Context, drive: impl FnOnce(Work<'_>) -> Result<()>) -> Result<Vec<f32>> {
        let [x, y] = self.x_and_y().map(|values| ctx.data(values));
        let submit = || ctx.parallel_for(y.len(), saxpy(A, &x, &y));
        drive(&mut repeated(ctx, submit))?;
        Ok(y.to_vec()?)
    }

    fn check(&self, found: &[f32]) -> Result<()> {
        let total_a = f64::from(A) * f64::from(self.race().total_repeats());
        let [x, y] = [1, 2].map(|seed| draws(seed, fastrand::Rng::f32).map(f64::from));
        let exact = x.zip(y).map(|(x, y)| total_a * x + y);
        check_each("y", found, exact.take(self.length), 1e-4)
    }
}

pub fn against_rayon(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Saxpy::new(size.pick(FULL, SMALL));
    let [x, y] = problem.x_and_y();
    problem.against(ctx, OnHost(y, |y| rayon::saxpy(A, &x, y)))
}

pub fn against_wgsl(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Saxpy::new(size.pick(FULL, SMALL));
    let ([x, y], groups) = (problem.x_and_y(), problem.length.div_ceil(256));
    let row = groups.min(1 << 15);
    let shape = [row, groups.div_ceil(row)];
    let peer = Shader::new(ctx, SAXPY, A.to_le_bytes(), &[&x, &y], shape)?;
    problem.against(ctx, peer)
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let problem = Saxpy::new(size.pick(FULL, SMALL));
    let ([x, y], length) = (problem.x_and_y(), problem.length);
    let job = Job {
        source: pocl::SAXPY,
        kernels: &["saxpy"],
        buffers: &[cast_slice(&x), cast_slice(&y)],
        words: &[A.to_bits(), length as u32],
        groups: pocl::ROWS,
        items: &|_| [length, 1],
    };
    problem.against(ctx, job.prepare(tuning)?)
}

pub fn against_cudastf(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Saxpy::new(size.pick((1 << 28, 20), SMALL));
    let peer = {
        let [x, y] = problem.x_and_y();
        let inputs = [bytes_of(&A), cast_slice(&x), cast_slice(&y)];
        Program::Cudastf.start(ctx, "saxpy", &inputs)?
    };
    problem.against(ctx, peer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmarks::problem::assert_right_alone;

    #[test]
    fn one_wrong_element_is_caught() {
        assert_right_alone(&Saxpy::new(SMALL), |y| y[20_010] += 0.01);
    }
}
