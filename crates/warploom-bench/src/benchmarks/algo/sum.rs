//! The sum of a slice, which is bound by memory bandwidth.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::algo;
use warploom::prelude::*;

use crate::benchmarks::problem::{Problem, Work};
use crate::benchmarks::values::{draws, small_whole};
use crate::benchmarks::{Size, check, random, repeated};
use crate::peers::nvcc::Program;
use crate::peers::{OnHost, rayon};
use crate::race::{Race, Times};

const SMALL: (usize, u32) = (20_011, 1);

#[kernel]
fn add_up(i: usize, x: &[f32], total: Reduce<f32, Sum>) {
    total.push(x[i]);
}

/// How Warploom is asked for it.
#[derive(Clone, Copy)]
enum Call {
    Algo,
    ParallelFor,
}

struct Total {
    length: usize,
    repeats: u32,
    call: Call,
}

impl Total {
    fn new((length, repeats): (usize, u32), call: Call) -> Self {
        Self {
            length,
            repeats,
            call,
        }
    }

    fn x(&self) -> Vec<f32> {
        random(self.length, 1, small_whole)
    }
}

impl Problem for Total {
    type Value = f32;

    fn race(&self) -> Race {
        Race::of(self.repeats)
    }

    fn solve(&self, ctx: &Context, drive: impl FnOnce(Work<'_>) -> Result<()>) -> Result<Vec<f32>> {
        let (x, total) = (ctx.data(self.x()), ctx.scalar(f32::NAN));
        drive(&mut repeated(ctx, || match self.call {
            Call::Algo => algo::reduce(ctx, &x, Sum, &total),
            Call::ParallelFor => ctx.parallel_for(x.len(), add_up(&x, &total)),
        }))?;
        Ok(vec![total.get()?])
    }

    fn check(&self, found: &[f32]) -> Result<()> {
        let terms = draws(1, small_whole).take(self.length);
        check("the sum", found, &[terms.map(f64::from).sum()], 0.0)
    }
}

pub fn against_rayon(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Total::new(size.pick((1 << 24, 10), SMALL), Call::Algo);
    let x = problem.x();
    let peer = OnHost(vec![f32::NAN], |total| total[0] = rayon::sum(&x));
    problem.against(ctx, peer)
}

pub fn against_cub(ctx: &Context, size: Size) -> Result<Times> {
    on_a_gpu(ctx, size, Call::Algo, Program::Cub)
}

pub fn against_cudastf(ctx: &Context, size: Size) -> Result<Times> {
    on_a_gpu(ctx, size, Call::ParallelFor, Program::Cudastf)
}

fn on_a_gpu(ctx: &Context, size: Size, call: Call, program: Program) -> Result<Times> {
    let problem = Total::new(size.pick((1 << 28, 50), SMALL), call);
    let peer = program.start(ctx, "reduce", &[cast_slice(&problem.x())])?;
    problem.against(ctx, peer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmarks::problem::assert_right_alone;

    #[test]
    fn a_lost_term_is_caught() {
        assert_right_alone(&Total::new(SMALL, Call::ParallelFor), |sum| sum[0] -= 1.0);
    }
}
