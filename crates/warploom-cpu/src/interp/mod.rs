//! The interpreter: the reference for what a kernel means, and the engine where there is no LLVM.
//!
//! It runs each statement for a whole warp, under a mask of the active lanes. It uses none of the
//! JIT's analyses, so the two check each other.

mod memory;
mod warp;

use std::ops::Range;

use warploom_ir::passes::{Resumable, make_resumable};
use warploom_ir::{Kernel, WARP};

use crate::engine::{Arguments, Executable, Failure, Halt, Line, Span, initial_lanes};
use warp::{Lanes, Warp};

pub(crate) struct Interpreted(Resumable);

impl Interpreted {
    pub fn new(kernel: &Kernel) -> Self {
        Self(make_resumable(kernel))
    }

    /// Lays the shared arrays out in `frame`, as [`Kernel::shared_bytes`] counts them.
    fn shared_arrays(&self, frame: &mut [Line]) -> Vec<Span> {
        let mut next = frame.as_mut_ptr().cast::<u8>();
        let place = |array: &warploom_ir::SharedArray| {
            let (start, len) = (next, array.len);
            next = next.wrapping_add((len * array.element.size()).next_multiple_of(8));
            Span { start, len }
        };
        self.0.kernel.shared.items().iter().map(place).collect()
    }

    /// Runs each segment for every warp before the next, which is all that a barrier asks.
    fn run_block(&self, warp: &mut Warp<'_>, saved: &mut [Vec<Lanes>]) -> Result<(), Halt> {
        let block_size = self.0.kernel.block_size;
        let mut live: Vec<_> = (0..saved.len())
            .map(|rank| initial_lanes(block_size, rank))
            .collect();
        let mut next = Some(0);
        while let Some(segment) = next.take() {
            for (rank, (live, saved)) in live.iter_mut().zip(&mut *saved).enumerate() {
                warp.rank = rank;
                std::mem::swap(&mut warp.locals, saved);
                warp.block(&self.0.segments[segment].body, std::mem::take(live))?;
                std::mem::swap(&mut warp.locals, saved);
                for (wanted, lanes) in std::mem::take(&mut warp.suspended) {
                    let agreed = *next.get_or_insert(wanted);
                    if agreed != wanted {
                        let site = Failure::SPLIT_BARRIER;
                        let segments = [wanted as u64, agreed as u64];
                        return Err(Halt::Failed(warp.failure(site, lanes, segments)));
                    }
                    *live |= lanes;
                }
            }
        }
        Ok(())
    }
}

impl Executable for Interpreted {
    fn frame_bytes(&self) -> usize {
        self.0.kernel.shared_bytes()
    }

    unsafe fn run(
        &self,
        arguments: &Arguments,
        mut blocks: Range<u64>,
        frame: &mut [Line],
    ) -> Result<(), Halt> {
        let kernel = &self.0.kernel;
        // SAFETY: the caller vouches for the buffers and for the size of the frame, which is
        // borrowed for as long as the warp lives.
        let mut warp = unsafe { Warp::new(kernel, arguments, self.shared_arrays(frame)) };
        let mut locals = vec![vec![[0; WARP]; kernel.locals.len()]; kernel.warps()];
        blocks.try_for_each(|block| {
            warp.block_rank = block;
            self.run_block(&mut warp, &mut locals)
        })
    }
}

impl Warp<'_> {
    /// The failure of the first of `lanes`.
    fn failure(&self, site: u64, lanes: u32, values: impl IntoIterator<Item = u64>) -> Failure {
        let mut failure = Failure {
            site,
            block: self.block_rank,
            thread: (self.rank * WARP) as u64 + u64::from(lanes.trailing_zeros()),
            ..Failure::default()
        };
        for (slot, value) in failure.values.iter_mut().zip(values) {
            *slot = value;
        }
        failure
    }
}
