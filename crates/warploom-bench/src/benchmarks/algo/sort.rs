//! A sorted copy of random keys, so that no repeat starts from sorted ones.
//!
//! Warploom and rayon sort in place, so their times include a copy. CUB needs none.

use anyhow::Result;
use bytemuck::cast_slice;
use warploom::{Context, algo};

use crate::benchmarks::problem::{Problem, Work};
use crate::benchmarks::values::{any_word, check_each};
use crate::benchmarks::{Size, random, repeated};
use crate::peers::nvcc::Program;
use crate::peers::{OnHost, rayon};
use crate::race::{Race, Times};

const SMALL: (usize, u32) = (5_011, 1);

pub struct Sort {
    length: usize,
    repeats: u32,
}

impl Sort {
    pub fn new((length, repeats): (usize, u32)) -> Self {
        Self { length, repeats }
    }

    fn keys(&self) -> Vec<u32> {
        random(self.length, 1, any_word)
    }
}

impl Problem for Sort {
    type Value = u32;

    fn race(&self) -> Race {
        Race::of(self.repeats)
    }

    fn solve(&self, ctx: &Context, drive: impl FnOnce(Work<'_>) -> Result<()>) -> Result<Vec<u32>> {
        let (keys, sorted) = (ctx.data(self.keys()), ctx.empty(self.length)?);
        drive(&mut repeated(ctx, || {
            ctx.copy(&keys, &sorted)?;
            algo::sort(ctx, &sorted)
        }))?;
        Ok(sorted.to_vec()?)
    }

    fn check(&self, found: &[u32]) -> Result<()> {
        let mut keys = self.keys();
        keys.sort_unstable();
        check_each("the order", found, keys.iter().map(|&key| key.into()), 0.0)
    }
}

pub fn against_rayon(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Sort::new(size.pick((1 << 22, 1), SMALL));
    let keys = problem.keys();
    let sort = |sorted: &mut [u32]| rayon::sorted_copy(&keys, sorted);
    problem.against(ctx, OnHost(vec![0; keys.len()], sort))
}

pub fn against_cub(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Sort::new(size.pick((1 << 26, 10), SMALL));
    let peer = Program::Cub.start(ctx, "sort", &[cast_slice(&problem.keys())])?;
    problem.against(ctx, peer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_key_is_caught_even_if_the_rest_are_in_order() {
        let problem = Sort::new(SMALL);
        let mut keys = problem.keys();
        assert!(problem.check(&keys).is_err());
        keys.sort();
        problem.check(&keys).unwrap();
        keys[7] = keys[8];
        assert!(problem.check(&keys).is_err());
    }
}
