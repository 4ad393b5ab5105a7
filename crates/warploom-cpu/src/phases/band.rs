//! Consecutive blocks, which one worker runs through a phase.

use std::mem;
use std::ops::Range;

use super::Barrier;
use super::tally::Tally;
use crate::engine::{Outcome, Report};
use crate::runner::Runner;
use crate::turns::{Block, Rules};

pub(super) struct Band {
    unstarted: Range<u64>,
    /// Those that have started and not ended, lowest first.
    live: Vec<Block>,
}

impl Band {
    pub fn new(blocks: Range<u64>) -> Self {
        Self {
            unstarted: blocks,
            live: Vec::new(),
        }
    }

    /// Runs a phase, as far as the first block that fails.
    pub fn run(&mut self, runner: &mut Runner<'_>, barrier: Barrier, tally: &mut Tally) {
        if let Err(fault) = self.try_run(runner, barrier, tally) {
            tally.add_fault(fault);
        }
    }

    fn try_run(&mut self, runner: &mut Runner<'_>, barrier: Barrier, tally: &mut Tally) -> Outcome {
        let mut kept = 0;
        for position in 0..self.live.len() {
            let block = &mut self.live[position];
            if let (Some(waiter), Barrier::Shut) = (block.waiter, barrier) {
                tally.add_waiter(waiter);
            } else if !tally.add_block(runner.advance(block)?, block) {
                continue;
            }
            self.live.swap(kept, position);
            kept += 1;
        }
        self.live.truncate(kept);

        let mut spare_frame = Vec::new();
        for rank in &mut self.unstarted {
            let mut block = runner.start(rank, mem::take(&mut spare_frame));
            match tally.add_block(runner.advance(&mut block)?, &block) {
                true => self.live.push(block),
                false => spare_frame = block.frame,
            }
        }
        Ok(())
    }

    /// The report for the first block that spins, if any does.
    pub fn deadlock(&self, rules: &Rules) -> Option<Box<Report>> {
        let spinner = self.live.iter().find(|block| block.waiter.is_none());
        spinner.map(|block| block.deadlock(rules))
    }
}
