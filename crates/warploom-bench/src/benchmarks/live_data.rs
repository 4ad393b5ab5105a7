//! A tiny task among many live data, against the same task among few.
//!
//! Each side has a context of its own, in which every datum has been written by a task.

use anyhow::Result;
use warploom::prelude::*;

use super::{Size, check};
use crate::race::{Race, Times};

/// How many counters the peer has.
const FEW: usize = 100;
/// How many counters are busy when the others are idle.
const BUSY: usize = 8;

#[kernel]
fn increment(_: usize, counter: &mut u32) {
    *counter += 1;
}

/// What the counters are, and which of them the timed tasks take in turn.
#[derive(Clone, Copy)]
pub enum Pattern {
    /// Separate data, of which the tasks use only a few.
    Idle,
    /// Separate data, all used.
    Spread,
    /// The parts of one datum, all used.
    Parts,
}

pub fn against_few(ctx: &Context, size: Size, pattern: Pattern) -> Result<Times> {
    let (many, repeats) = size.pick((100_000, 20_000), (311, 30));
    let mut ours = Counters::new(ctx.place(), many, pattern)?;
    let mut peer = Counters::new(ctx.place(), FEW, pattern)?;
    let times = Race::of(repeats).run(|tasks| ours.run(tasks), |tasks| peer.run(tasks))?;
    ours.check("a counter among many")?;
    peer.check("a counter among few")?;
    Ok(times)
}

struct Counters {
    ctx: Context,
    all: Vec<Data<u32>>,
    /// How many of them, from the first, the tasks use.
    busy: usize,
    tasks: usize,
}

impl Counters {
    fn new(place: &Place, count: usize, pattern: Pattern) -> Result<Self> {
        let ctx = Context::builder().place(place.clone()).build()?;
        let all: Vec<_> = match pattern {
            Pattern::Idle | Pattern::Spread => (0..count).map(|_| ctx.scalar(0)).collect(),
            Pattern::Parts => {
                let whole = ctx.data(vec![0; count]);
                (0..count).map(|i| whole.at(i)).collect::<Result<_, _>>()?
            }
        };
        for counter in &all {
            ctx.parallel_for(1, increment(counter))?;
        }
        ctx.finish()?;
        let busy = match pattern {
            Pattern::Idle => BUSY,
            Pattern::Spread | Pattern::Parts => count,
        };
        Ok(Self {
            ctx,
            all,
            busy,
            tasks: 0,
        })
    }

    fn run(&mut self, tasks: u32) -> Result<()> {
        for _ in 0..tasks {
            let counter = &self.all[self.tasks % self.busy];
            self.ctx.parallel_for(1, increment(counter))?;
            self.tasks += 1;
        }
        Ok(self.ctx.finish()?)
    }

    fn check(&self, what: &str) -> Result<()> {
        let mut expected = vec![1.0; self.all.len()];
        (0..self.tasks).for_each(|task| expected[task % self.busy] += 1.0);
        let found = self.all.iter().map(Data::get);
        check(what, &found.collect::<Result<Vec<_>, _>>()?, &expected, 0.0)
    }
}
