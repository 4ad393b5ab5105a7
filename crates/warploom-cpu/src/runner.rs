//! Runs a block that keeps its own frame, a piece at a time.

use crate::engine::{Outcome, Phaser, Stepper};
use crate::frame::Line;
use crate::launch::CpuLaunch;
use crate::turns::{Block, Progress, Rules, Turn};

/// One thread's means to run the blocks of one launch.
pub(crate) struct Runner<'a> {
    frame_bytes: usize,
    pace: Pace<'a>,
}

/// How far a block goes at a time.
enum Pace<'a> {
    ToBarrier(Box<Phaser<'a>>),
    OneTurn(&'a Rules, Box<Stepper<'a>>),
}

impl<'a> Runner<'a> {
    /// # Safety
    ///
    /// Whenever this advances a block, the block was started for this launch, the buffers are live,
    /// and the promises hold under which the hal was given the launch.
    pub unsafe fn new(launch: &'a CpuLaunch) -> Self {
        let (program, arguments) = (launch.program(), launch.arguments());
        // SAFETY: the arguments are the program's, `start` sizes each frame by them, and the caller
        // vouches for the buffers.
        let pace = unsafe {
            match &program.rules {
                Some(rules) => Pace::OneTurn(rules, program.executable.stepper(arguments)),
                None => Pace::ToBarrier(program.executable.phaser(arguments)),
            }
        };
        let frame_bytes = arguments.frame_bytes;
        Self { frame_bytes, pace }
    }

    /// A block at the start of the kernel. `frame` may be of any size, and hold anything.
    pub fn start(&self, rank: u64, frame: Vec<Line>) -> Block {
        let mut block = Block::new(rank, frame);
        self.rewind(&mut block);
        block
    }

    /// Starts a block that is new, or has ended.
    #[inline]
    pub fn rewind(&self, block: &mut Block) {
        if size_of_val(&block.frame[..]) < self.frame_bytes {
            Line::grow(&mut block.frame, self.frame_bytes);
        }
        if let Pace::OneTurn(rules, _) = self.pace {
            block.rewind(rules);
        }
    }

    /// Runs a block for one turn or, if it needs none, as far as a barrier that reaches beyond it.
    #[inline]
    pub fn advance(&mut self, block: &mut Block) -> Outcome<Progress> {
        match &mut self.pace {
            Pace::ToBarrier(phaser) => {
                let segment = block.waiter.map_or(0, |waiter| waiter.barrier + 1);
                block.waiter = phaser(block.rank, segment, &mut block.frame)?;
                Ok(block.waiter.map_or(Progress::Ended, |_| Progress::Stirred))
            }
            Pace::OneTurn(rules, stepper) => Turn {
                rules,
                block,
                stepper,
            }
            .take(),
        }
    }
}
