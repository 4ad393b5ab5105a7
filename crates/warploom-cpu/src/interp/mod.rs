//! The interpreter: the reference for what a kernel means, and the engine where there is no LLVM.
//!
//! It runs each statement for a whole warp, under a mask of the active lanes. It uses none of the
//! JIT's analyses, so the two check each other.

mod memory;
mod warp;

use std::ops::Range;
use std::sync::atomic::AtomicU64;

use warploom_ir::passes::Resumable;
use warploom_ir::{Memory, WARP};

use crate::engine::{Arguments, Executable, Mask, Outcome, Report, Step, Stepper, initial_lanes};
use crate::frame::{Extent, Line, PrivateLayout};
use warp::{Lanes, Warp};

pub(crate) struct Interpreted {
    resumable: Resumable,
    private: PrivateLayout,
    /// The contents of each table in aligned words, or nothing if it is unused.
    tables: Vec<Vec<AtomicU64>>,
}

impl Interpreted {
    pub fn new(resumable: Resumable) -> Self {
        let word = |bytes: &[u8]| {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            AtomicU64::new(u64::from_ne_bytes(word))
        };
        let tables = resumable.kernel.tables.iter().map(|(handle, table)| {
            let is_used = resumable.accesses(Memory::Table(handle));
            let bytes = if is_used { &table.bytes[..] } else { &[] };
            bytes.chunks(8).map(word).collect()
        });
        Self {
            private: PrivateLayout::new(&resumable),
            tables: tables.collect(),
            resumable,
        }
    }

    /// Where a warp's saved locals are kept between steps.
    fn record(&self, warp: usize) -> Extent {
        let bytes = self.resumable.saved.len() * size_of::<Lanes>();
        let offset = self.private.bytes + warp * bytes;
        Extent { offset, bytes }
    }

    fn run_step(&self, warp: &mut Warp<'_>, step: Step, frame: &mut [Line]) -> Outcome {
        let (saved, record) = (&self.resumable.saved, self.record(step.warp as usize));
        for (local, home) in saved.iter().zip(Line::rows(frame, record)) {
            warp.locals[local.index()] = *home;
        }
        (warp.rank, warp.frame) = (step.warp as usize, frame.as_mut_ptr());
        let segment = &self.resumable.segments[step.segment as usize];
        warp.block(&segment.body, step.lanes as Mask)?;
        // The lanes' own notes say where they stopped.
        warp.suspended.clear();
        for (local, home) in saved.iter().zip(Line::rows_mut(frame, record)) {
            *home = warp.locals[local.index()];
        }
        Ok(())
    }

    /// Runs each segment for every warp before the next, which is all that a barrier asks.
    fn run_block(&self, warp: &mut Warp<'_>, saved: &mut [Vec<Lanes>]) -> Outcome {
        let block_size = self.resumable.kernel.block_size;
        let mut live: Vec<_> = (0..saved.len())
            .map(|rank| initial_lanes(block_size, rank))
            .collect();
        let mut next = Some(0);
        while let Some(segment) = next.take() {
            for (rank, (live, saved)) in live.iter_mut().zip(&mut *saved).enumerate() {
                warp.rank = rank;
                std::mem::swap(&mut warp.locals, saved);
                warp.block(&self.resumable.segments[segment].body, std::mem::take(live))?;
                std::mem::swap(&mut warp.locals, saved);
                for (wanted, lanes) in std::mem::take(&mut warp.suspended) {
                    let agreed = *next.get_or_insert(wanted);
                    if agreed != wanted {
                        let barriers = [wanted, agreed].map(|segment| segment as u64 - 1);
                        let lane = lanes.trailing_zeros() as usize;
                        let report = warp.report(Report::SPLIT_BARRIER, lane, barriers);
                        return Err(Box::new(report));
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
        match self.resumable.schedule {
            Some(_) => self.record(self.resumable.kernel.warps()).offset,
            None => self.private.bytes,
        }
    }

    unsafe fn run(
        &self,
        arguments: &Arguments,
        mut blocks: Range<u64>,
        frame: &mut [Line],
    ) -> Outcome {
        let kernel = &self.resumable.kernel;
        // SAFETY: the caller vouches for the buffers and for the size of the frame.
        let mut warp = unsafe { Warp::new(self, arguments) };
        warp.frame = frame.as_mut_ptr();
        let mut locals = vec![vec![[0; WARP]; kernel.locals.len()]; kernel.warps()];
        blocks.try_for_each(|block| {
            warp.block_rank = block;
            self.run_block(&mut warp, &mut locals)
        })
    }

    unsafe fn stepper<'a>(&'a self, arguments: &'a Arguments) -> Box<Stepper<'a>> {
        // SAFETY: the caller vouches for the buffers and for the size of each frame.
        let mut warp = unsafe { Warp::new(self, arguments) };
        warp.locals = vec![[0; WARP]; self.resumable.kernel.locals.len()];
        Box::new(move |block, step, frame| {
            warp.block_rank = block;
            self.run_step(&mut warp, step, frame)
        })
    }
}
