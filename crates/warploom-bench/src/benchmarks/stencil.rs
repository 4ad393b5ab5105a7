//! A five-point stencil: one step of diffusion on a square grid, inside a border of one cell.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::prelude::*;

use super::problem::{Problem, Work};
use super::values::check_each;
use super::{Size, random, repeated};
use crate::peers::pocl::{self, Job, Tuning};
use crate::peers::{OnHost, bare, rayon, zeros};
use crate::race::{Race, Times};

const RATE: f32 = 0.2;
const FULL: (usize, u32) = (2048, 10);
const SMALL: (usize, u32) = (99, 1);

#[kernel]
pub fn diffuse([y, x]: [usize; 2], rate: f32, old: &Array<f32, 2>, new: &mut Array<f32, 2>) {
    let around = old[[y - 1, x]] + old[[y + 1, x]] + old[[y, x - 1]] + old[[y, x + 1]];
    new[[y, x]] = old[[y, x]] + rate * (around - 4.0 * old[[y, x]]);
}

/// The new grid starts as zeros.
pub struct Stencil {
    /// The border included.
    side: usize,
    repeats: u32,
}

impl Stencil {
    pub fn new((inside, repeats): (usize, u32)) -> Self {
        let side = inside + 2;
        Self { side, repeats }
    }

    fn old(&self) -> Vec<f32> {
        random(self.side * self.side, 1, fastrand::Rng::f32)
    }
}

impl Problem for Stencil {
    type Value = f32;

    fn race(&self) -> Race {
        Race::of(self.repeats)
    }

    fn solve(&self, ctx: &Context, drive: impl FnOnce(Work<'_>) -> Result<()>) -> Result<Vec<f32>> {
        let side = self.side;
        let grid = |values: Vec<f32>| ctx.data(values).reshape([side; 2]);
        let (old, new) = (grid(self.old())?, grid(vec![0.0; side * side])?);
        let submit = || ctx.parallel_for([1..side - 1, 1..side - 1], diffuse(RATE, &old, &new));
        drive(&mut repeated(ctx, submit))?;
        Ok(new.to_vec()?)
    }

    fn check(&self, found: &[f32]) -> Result<()> {
        let (side, values) = (self.side, self.old());
        let old = |i: usize| f64::from(values[i]);
        let exact = |(y, x): (usize, usize)| {
            if y.min(x) == 0 || y.max(x) == side - 1 {
                return 0.0;
            }
            let i = y * side + x;
            let around = old(i - side) + old(i + side) + old(i - 1) + old(i + 1);
            old(i) + f64::from(RATE) * (around - 4.0 * old(i))
        };
        let cells = (0..side).flat_map(|y| (0..side).map(move |x| (y, x)));
        check_each("the grid", found, cells.map(exact), 1e-5)
    }
}

pub fn against_rayon(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Stencil::new(size.pick(FULL, SMALL));
    let old = problem.old();
    let diffuse = |new: &mut [f32]| rayon::diffuse(RATE, problem.side, &old, new);
    problem.against(ctx, OnHost(vec![0.0; old.len()], diffuse))
}

pub fn against_pocl(ctx: &Context, size: Size, tuning: Tuning) -> Result<Times> {
    let problem = Stencil::new(size.pick(FULL, SMALL));
    let (inside, old) = (problem.side - 2, problem.old());
    let job = Job {
        source: pocl::STENCIL,
        kernels: &["diffuse"],
        buffers: &[cast_slice(&old), &zeros(old.len())],
        words: &[RATE.to_bits(), inside as u32],
        groups: &[[16, 16], [64, 4], [256, 1], [2048, 1]],
        items: &|_| [inside; 2],
    };
    problem.against(ctx, job.prepare(tuning)?)
}

pub fn against_cuda(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Stencil::new(size.pick((16_384, 20), (37, 1)));
    let (side, old) = (problem.side, problem.old());
    let job = bare::Job {
        kernel: c"diffuse",
        buffers: &[cast_slice(&old), &zeros(old.len())],
        words: &[RATE.to_bits(), side as u32],
        blocks: &[[32, 8], [64, 4], [128, 2], [128, 4], [256, 1]],
        threads: [side - 2; 2],
    };
    // SAFETY: those are its parameters, and threads beyond the inside of the grid return.
    problem.against(ctx, unsafe { job.prepare(ctx)? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmarks::problem::assert_right_alone;

    #[test]
    fn a_written_border_is_caught() {
        assert_right_alone(&Stencil::new(SMALL), |grid| grid[101] = 0.001);
    }
}
