//! A barrier of all the blocks of a launch, which has one for each SM.
//!
//! In each step a block takes a value from the next, so the result is wrong if the blocks drift apart.
//! A step has many barriers, so that the time is theirs and not the memory's.

use anyhow::Result;
use bytemuck::{bytes_of, cast_slice};
use warploom::prelude::*;

use super::problem::{Problem, Work};
use super::values::any_word;
use super::{Size, check, random};
use crate::peers::nvcc::Program;
use crate::race::{Race, Times};
use crate::script::mix;

const THREADS: u32 = 256;

/// The cells are two rows, which the steps write in turn.
#[kernel]
fn relay(t: Thread, steps: u32, barriers: u32, cells: &mut [u32]) {
    let (block, blocks) = (t.block().index(), cells.len() / 2);
    let next = (block + 1) % blocks;
    for step in 0..steps {
        let from = (step % 2) as usize * blocks;
        if t.block().rank() == 0 {
            cells[blocks - from + block] = mix(cells[from + next], step);
        }
        for _ in 0..barriers {
            t.sync();
        }
    }
}

/// A repeat is one barrier, and a sample is one launch.
struct Relay {
    blocks: usize,
    steps: u32,
    /// In each step.
    barriers: u32,
}

impl Relay {
    fn new(ctx: &Context, size: Size) -> Result<Self> {
        let (steps, barriers) = size.pick((1000, 16), (4, 2));
        Ok(Self {
            blocks: ctx.place().processors()?,
            steps,
            barriers,
        })
    }

    fn first_values(&self) -> Vec<u32> {
        random(2 * self.blocks, 1, any_word)
    }
}

impl Problem for Relay {
    type Value = u32;

    fn race(&self) -> Race {
        Race::of(self.steps * self.barriers)
    }

    fn solve(&self, ctx: &Context, drive: impl FnOnce(Work<'_>) -> Result<()>) -> Result<Vec<u32>> {
        let cells = ctx.data(self.first_values());
        drive(&mut |barriers| {
            let call = relay(barriers / self.barriers, self.barriers, &cells);
            ctx.launch(con(self.blocks).con(THREADS as usize), call)?;
            Ok(ctx.finish()?)
        })?;
        Ok(cells.to_vec()?)
    }

    fn check(&self, found: &[u32]) -> Result<()> {
        let (mut cells, blocks) = (self.first_values(), self.blocks);
        for step in (0..self.race().total_repeats() / self.barriers).map(|all| all % self.steps) {
            let from = step as usize % 2 * blocks;
            for block in 0..blocks {
                cells[blocks - from + block] = mix(cells[from + (block + 1) % blocks], step);
            }
        }
        let expected = Vec::from_iter(cells.into_iter().map(f64::from));
        check("a cell", found, &expected, 0.0)
    }
}

pub fn against_cooperative_groups(ctx: &Context, size: Size) -> Result<Times> {
    let problem = Relay::new(ctx, size)?;
    let cells = problem.first_values();
    let inputs = [
        cast_slice(&cells),
        bytes_of(&THREADS),
        bytes_of(&problem.barriers),
    ];
    let peer = Program::CooperativeGroups.start(ctx, "grid_sync", &inputs)?;
    problem.against(ctx, peer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmarks::problem::assert_right_alone;

    #[test]
    fn a_value_from_the_wrong_step_is_caught() {
        let problem = Relay::new(&Context::new().unwrap(), Size::Small).unwrap();
        assert_right_alone(&problem, |cells| cells[0] = cells[problem.blocks]);
    }
}
