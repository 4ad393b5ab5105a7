//! Inclusive sums, which wrap.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::algo;
use warploom::prelude::*;

use crate::benchmarks::problem::{Problem, Work};
use crate::benchmarks::values::{any_word, check_each, draws};
use crate::benchmarks::{Size, random, repeated};
use crate::peers::nvcc::Program;
use crate::peers::{OnHost, rayon};
use crate::race::{Race, Times};

const SMALL: (usize, u32) = (20_011, 1);

struct Scan {
    length: usize,
    repeats: u32,
}

impl Scan {
    fn new((length, repeats): (usize, u32)) -> Self {
        Self { length, repeats }
    }

    fn x(&self) -> Vec<u32> {
        random(self.length, 1, any_word)
    }
}

impl Problem for Scan {
    type Value = u32;

    fn race(&self) -> Race {
        Race::of(self.repeats)
    }

    fn solve(&self, ctx: &Context, drive: impl FnOnce(Work<'_>) -> Result<()>) -> Result<Vec<u32>> {
        let (x, sums) = (ctx.data(self.x()), ctx.empty(self.length)?);
        let scan = || algo::inclusive_scan(ctx, &x, Sum, &sums);
        drive(&mut repeated(ctx, scan))?;
        Ok(sums.to_vec()?)
    }

    fn check(&self, found: &[u32]) -> Result<()> {
        let sums = draws(1, any_word).scan(0_u32, |sum, x| {
            *sum = sum.wrapping_add(x);
            Some(f64::from(*sum))
        });
        check_each("the scan", found, sums.take(self.length), 0.0)
    }
}

pub fn against_rayon(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Scan::new(size.pick((1 << 24, 5), SMALL));
    let x = problem.x();
    let peer = OnHost(vec![0; x.len()], |sums| rayon::inclusive_scan(&x, sums));
    problem.against(ctx, peer)
}

pub fn against_cub(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Scan::new(size.pick((1 << 28, 20), SMALL));
    let peer = Program::Cub.start(ctx, "scan", &[cast_slice(&problem.x())])?;
    problem.against(ctx, peer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmarks::problem::assert_right_alone;

    #[test]
    fn one_wrong_bit_is_caught() {
        assert_right_alone(&Scan::new(SMALL), |sums| sums[20_010] ^= 1);
    }
}
