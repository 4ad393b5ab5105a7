//! Kernels that launch kernels: many small children, and a chain of them.
//!
//! On both sides a run is one launch from the host, and a wait for all its descendants.

use anyhow::Result;
use bytemuck::bytes_of;
use warploom::prelude::*;

use super::{Size, check};
use crate::peers::nvcc::Program;
use crate::race::{Race, Times};

const CHILD_THREADS: usize = 64;
const WARP: usize = 32;

#[kernel]
fn stamp(t: Thread, number: u32, row: &mut [u32]) {
    row[t.rank()] += number + t.rank() as u32;
}

#[kernel]
fn fan_out<const THREADS: usize>(i: usize, cells: &mut [u32]) {
    let row = &mut cells[i * THREADS..(i + 1) * THREADS];
    launch!(con(THREADS), stamp(i as u32, row));
}

/// What the children of [`fan_out`] do, with a block for each.
#[kernel]
fn stamp_all(t: Thread, cells: &mut [u32]) {
    cells[t.rank()] += (t.rank() / WARP + t.rank() % WARP) as u32;
}

#[kernel]
fn descend(t: Thread, depth: usize, cells: &mut [u32]) {
    cells[t.depth()] += t.depth() as u32 + 1;
    if t.depth() < depth {
        launch!(con(1), descend(depth, cells));
    }
}

pub fn children_against_cuda(ctx: &Context, size: Size) -> Result<Times> {
    let (children, repeats) = size.pick((32_768, 20), (300, 1));
    let (race, ours) = (
        Race::of(repeats),
        Side::children::<CHILD_THREADS>(ctx, children),
    );
    let mut peer = Program::Nested.start(ctx, "children", &[bytes_of(&(children as u32))])?;
    let times = race.run(|runs| ours.run(runs), |runs| peer.run(runs))?;
    ours.check(race.total_repeats(), &peer.finish()?)?;
    Ok(times)
}

pub fn depth_against_cuda(ctx: &Context, size: Size) -> Result<Times> {
    let (depth, chains) = size.pick((20_u32, 200), (3, 1));
    let race = Race::of(depth * chains);
    let ours = Side::chain(ctx, depth as usize);
    let mut peer = Program::Nested.start(ctx, "depth", &[bytes_of(&depth)])?;
    let times = race.run(
        |levels| ours.run(levels / depth),
        |levels| peer.run(levels / depth),
    )?;
    ours.check(race.total_repeats() / depth, &peer.finish()?)?;
    Ok(times)
}

pub fn rate_against_flat(ctx: &Context, size: Size) -> Result<Times> {
    let (children, runs) = size.pick((65_536, 10), (300, 1));
    let race = Race::of(children * runs);
    let ours = Side::children::<WARP>(ctx, children as usize);
    let peer = Side::flat(ctx, children as usize);
    let times = race.run(
        |launches| ours.run(launches / children),
        |blocks| peer.run(blocks / children),
    )?;
    ours.check(race.total_repeats() / children, &peer.cells.to_vec()?)?;
    Ok(times)
}

type Submit = dyn Fn(&Context, &Data<[u32]>) -> warploom::Result<()>;

/// A launch of Warploom's, and the cells that it adds to.
struct Side {
    ctx: Context,
    submit: Box<Submit>,
    cells: Data<[u32]>,
    /// What each run adds.
    terms: Vec<usize>,
}

impl Side {
    fn new(ctx: &Context, terms: Vec<usize>, submit: Box<Submit>) -> Self {
        Self {
            ctx: ctx.clone(),
            submit,
            cells: ctx.data(vec![0; terms.len()]),
            terms,
        }
    }

    fn children<const THREADS: usize>(ctx: &Context, children: usize) -> Self {
        Self::new(
            ctx,
            stamps(children, THREADS),
            Box::new(move |ctx, cells| ctx.parallel_for(children, fan_out::<THREADS>(cells))),
        )
    }

    fn flat(ctx: &Context, blocks: usize) -> Self {
        Self::new(
            ctx,
            stamps(blocks, WARP),
            Box::new(move |ctx, cells| ctx.launch(par(blocks).con(WARP), stamp_all(cells))),
        )
    }

    fn chain(ctx: &Context, depth: usize) -> Self {
        Self::new(
            ctx,
            (1..=depth + 1).collect(),
            Box::new(move |ctx, cells| ctx.launch(con(1), descend(depth, cells))),
        )
    }

    fn run(&self, runs: u32) -> Result<()> {
        for _ in 0..runs {
            (self.submit)(&self.ctx, &self.cells)?;
            self.ctx.finish()?;
        }
        Ok(())
    }

    fn expected(&self, runs: u32) -> Vec<f64> {
        let sum = |&term: &usize| term as f64 * f64::from(runs);
        self.terms.iter().map(sum).collect()
    }

    /// Checks its own cells and the peer's, after this many runs of each.
    fn check(&self, runs: u32, peer: &[u32]) -> Result<()> {
        let expected = self.expected(runs);
        check("Warploom's result", &self.cells.to_vec()?, &expected, 0.0)?;
        check("the peer's result", peer, &expected, 0.0)
    }
}

fn stamps(rows: usize, width: usize) -> Vec<usize> {
    (0..rows).flat_map(|row| row..row + width).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_side_is_right_where_cuda_cannot_be_the_peer() {
        let ctx = Context::new().unwrap();
        for side in [
            Side::children::<CHILD_THREADS>(&ctx, 300),
            Side::chain(&ctx, 20),
        ] {
            side.run(2).unwrap();
            check(
                "a cell",
                &side.cells.to_vec().unwrap(),
                &side.expected(2),
                0.0,
            )
            .unwrap();
        }
    }
}
