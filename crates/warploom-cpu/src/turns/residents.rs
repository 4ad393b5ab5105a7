//! Chooses which of a launch's blocks has the next turn.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::block::{Block, Turn};
use super::{Progress, Rules, most_residents};
use crate::engine::{Outcome, Stepper};
use crate::frame::Line;

/// How many turns each parked block may have, with none ending, before more blocks start.
const FRUITLESS_TURNS: usize = 4;

/// The blocks of one launch. The lock also carries each frame, and each write to a buffer, from
/// the worker that ends a turn to those that begin later ones.
pub(crate) struct Residents {
    frame_bytes: usize,
    state: Mutex<State>,
    turn_ended: Condvar,
}

#[derive(Default)]
struct State {
    unstarted: Range<u64>,
    running: usize,
    awake: VecDeque<Block>,
    asleep: Vec<Block>,
    /// Counts the turns that have ended and were not quiet.
    epoch: u64,
    /// How many blocks may be parked for a new one still to go first. Starting as few as will do
    /// saves memory, and keeps down the crowd at a lock.
    slack: usize,
    /// The turns since a block last ended, or the slack last grew.
    fruitless: usize,
    spare_frames: Vec<Vec<Line>>,
    has_failed: bool,
}

impl Residents {
    pub fn new(blocks: u64, frame_bytes: usize) -> Self {
        let state = State {
            unstarted: 0..blocks,
            ..State::default()
        };
        Self {
            frame_bytes,
            state: Mutex::new(state),
            turn_ended: Condvar::new(),
        }
    }

    /// Gives turns until `quota` blocks, whichever they are, have ended in this worker's hands.
    /// Breaks if another worker has met a fault. All the quotas add up to the launch's blocks.
    pub fn serve(
        &self,
        rules: &Rules,
        mut quota: u64,
        stepper: &mut Stepper<'_>,
    ) -> Outcome<ControlFlow<()>> {
        let mut state = self.state.lock();
        while quota > 0 && !state.has_failed {
            let given = match state.next(rules, self.frame_bytes) {
                Some(block) => Self::give_turn(&mut state, rules, block, stepper),
                None if state.running == 0 => Err(state.lowest_sleeper().deadlock(rules)),
                None => {
                    self.turn_ended.wait(&mut state);
                    continue;
                }
            };
            state.has_failed |= given.is_err();
            self.turn_ended.notify_all();
            quota -= u64::from(given? == Progress::Ended);
        }
        Ok(match state.has_failed {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        })
    }

    fn give_turn(
        state: &mut MutexGuard<'_, State>,
        rules: &Rules,
        mut block: Block,
        stepper: &mut Stepper<'_>,
    ) -> Outcome<Progress> {
        let epoch = state.epoch;
        state.running += 1;
        let progress = MutexGuard::unlocked(state, || {
            let block = &mut block;
            Turn {
                rules,
                block,
                stepper,
            }
            .take()
        })?;
        state.running -= 1;
        state.put_back(block, progress, epoch);
        Ok(progress)
    }
}

impl State {
    fn next(&mut self, rules: &Rules, frame_bytes: usize) -> Option<Block> {
        let (parked, most) = (
            self.awake.len() + self.asleep.len(),
            most_residents(rules.warps(), frame_bytes),
        );
        let is_stuck = self.running == 0 && self.awake.is_empty();
        if parked > self.slack && (is_stuck || self.fruitless > FRUITLESS_TURNS * parked) {
            (self.slack, self.fruitless) = (2 * parked, 0);
        }
        if parked <= self.slack
            && parked + self.running < most
            && let Some(rank) = self.unstarted.next()
        {
            let mut frame = self.spare_frames.pop().unwrap_or_default();
            Line::grow(&mut frame, frame_bytes);
            return Some(Block::start(rules, rank, frame));
        }
        self.awake.pop_front()
    }

    /// Takes a block back after a turn that began in `epoch`.
    fn put_back(&mut self, block: Block, progress: Progress, epoch: u64) {
        if progress != Progress::Quiet {
            self.epoch += 1;
            self.awake.extend(self.asleep.drain(..));
        }
        self.fruitless += 1;
        match progress {
            Progress::Ended => {
                self.fruitless = 0;
                self.spare_frames.push(block.frame);
            }
            Progress::Quiet if epoch == self.epoch => self.asleep.push(block),
            _ => self.awake.push_back(block),
        }
    }

    fn lowest_sleeper(&self) -> &Block {
        let lowest = self.asleep.iter().min_by_key(|block| block.rank);
        lowest.expect("a worker's quota is of blocks that have not ended")
    }
}
