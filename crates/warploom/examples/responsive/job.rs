//! Work of any size whose result is cheap to check: each thread steps a random number generator.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use warploom::prelude::*;

const BLOCK: usize = 256;
/// The generator of Numerical Recipes.
const STEP: Affine = Affine {
    times: 1_664_525,
    plus: 1_013_904_223,
};

/// `x -> times * x + plus`, modulo 2^32.
#[derive(Clone, Copy, Element)]
struct Affine {
    times: u32,
    plus: u32,
}

#[device]
impl Affine {
    fn apply(self, x: u32) -> u32 {
        self.times.wrapping_mul(x).wrapping_add(self.plus)
    }
}

impl Affine {
    const IDENTITY: Self = Self { times: 1, plus: 0 };

    fn then(self, next: Self) -> Self {
        Self {
            times: self.times.wrapping_mul(next.times),
            plus: next.apply(self.plus),
        }
    }
}

#[kernel]
fn churn(t: Thread, step: Affine, steps: u32, states: &mut [u32]) {
    let mut state = states[t.rank()];
    for _ in 0..steps {
        state = step.apply(state);
    }
    states[t.rank()] = state;
}

/// Generators that are seeded with their own numbers, and advance in rounds.
pub struct Job {
    name: &'static str,
    states: Data<[u32]>,
    /// In each round.
    steps: u32,
    /// What a round does to a state, and what all of them have done so far.
    round: Affine,
    so_far: Affine,
}

impl Job {
    pub fn new(ctx: &Context, name: &'static str, blocks: usize) -> Self {
        let seeds = (0..(blocks * BLOCK) as u32).collect();
        Self {
            name,
            states: ctx.data(seeds).named(name),
            steps: 1,
            round: STEP,
            so_far: Affine::IDENTITY,
        }
    }

    /// Runs a round on the handle's place, and gives the time until the host had a result.
    pub fn run_round(&mut self, ctx: &Context) -> warploom::Result<Duration> {
        let (start, blocks) = (Instant::now(), self.states.len() / BLOCK);
        ctx.launch(
            par(blocks).con(BLOCK),
            churn(STEP, self.steps, &self.states),
        )?;
        // This waits for no other job, as `finish` would.
        self.states.at(0)?.get()?;
        self.so_far = self.so_far.then(self.round);
        Ok(start.elapsed())
    }

    /// Doubles the work of a round until one takes this long.
    pub fn lengthen(&mut self, ctx: &Context, least: Duration) -> warploom::Result<()> {
        // The quicker of two, since one may wait for a compile or a copy.
        while self.run_round(ctx)?.min(self.run_round(ctx)?) < least
            && let Some(steps) = self.steps.checked_mul(2)
        {
            (self.steps, self.round) = (steps, self.round.then(self.round));
        }
        Ok(())
    }

    /// Fails unless every state has had every step. Gives the number of states.
    pub fn check(&self) -> Result<usize> {
        for (seed, found) in (0..).zip(self.states.to_vec()?) {
            let (name, expected) = (self.name, self.so_far.apply(seed));
            ensure!(
                found == expected,
                "state {seed} of the {name} job is {found}, not {expected}"
            );
        }
        Ok(self.states.len())
    }
}
