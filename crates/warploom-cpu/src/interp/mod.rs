//! The interpreter: the reference for what a kernel means, and the engine where there is no LLVM.
//!
//! It runs each statement for a whole warp, under a mask of the active lanes. It uses none of the
//! JIT's analyses, so the two check each other.

mod memory;
mod warp;

use std::mem;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use warploom_ir::passes::Resumable;
use warploom_ir::{Memory, Reach, WARP};

use crate::engine::{
    Arguments, Executable, Lanes, Mask, Outcome, Phaser, Report, Step, Stepper, Waiter,
    initial_lanes,
};
use crate::frame::{Extent, Line, PrivateLayout};
use warp::Warp;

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

    /// Where a warp's saved locals are kept between steps or phases.
    fn record(&self, warp: usize) -> Extent {
        let bytes = self.resumable.saved.len() * size_of::<Lanes>();
        let offset = self.private.bytes + warp * bytes;
        Extent { offset, bytes }
    }

    /// Where a parked block keeps each warp's live lanes. It has no more warps than a warp has lanes.
    fn live_lanes(&self) -> Extent {
        let offset = self.record(self.resumable.kernel.warps()).offset;
        let bytes = size_of::<[Mask; WARP]>();
        Extent { offset, bytes }
    }

    fn restore(&self, warp: usize, locals: &mut [Lanes], frame: &[Line]) {
        for (local, home) in (self.resumable.saved.iter()).zip(Line::rows(frame, self.record(warp)))
        {
            locals[local.index()] = *home;
        }
    }

    fn save(&self, warp: usize, locals: &[Lanes], frame: &mut [Line]) {
        let homes = Line::rows_mut(frame, self.record(warp));
        for (local, home) in self.resumable.saved.iter().zip(homes) {
            *home = locals[local.index()];
        }
    }

    fn run_step(&self, warp: &mut Warp<'_>, step: Step, frame: &mut [Line]) -> Outcome {
        self.restore(step.warp as usize, &mut warp.locals, frame);
        (warp.rank, warp.frame) = (step.warp as usize, frame.as_mut_ptr());
        let segment = &self.resumable.segments[step.segment as usize];
        warp.block(&segment.body, step.lanes as Mask)?;
        // The lanes' own notes say where they stopped.
        warp.suspended.clear();
        self.save(warp.rank, &warp.locals, frame);
        Ok(())
    }

    /// Room for the locals of each warp of a block.
    fn block_locals(&self) -> Vec<Vec<Lanes>> {
        let kernel = &self.resumable.kernel;
        vec![vec![[0; WARP]; kernel.locals.len()]; kernel.warps()]
    }

    /// Does what a [`Phaser`] does, for the block that `warp` is set to.
    fn run_phase(
        &self,
        warp: &mut Warp<'_>,
        locals: &mut [Vec<Lanes>],
        mut segment: usize,
        frame: &mut [Line],
    ) -> Outcome<Option<Waiter>> {
        let mut live = [0; WARP];
        for (rank, locals) in locals.iter_mut().enumerate() {
            if segment == 0 {
                live[rank] = initial_lanes(self.resumable.kernel.block_size, rank);
            } else {
                live[rank] = Line::rows(frame, self.live_lanes())[0][rank];
                self.restore(rank, locals, frame);
            }
        }
        warp.frame = frame.as_mut_ptr();
        while let Some(waiter) = self.run_segment(warp, locals, segment, &mut live)? {
            if self.resumable.barriers[waiter.barrier] > Reach::Block {
                Line::rows_mut(frame, self.live_lanes())[0] = live;
                for (rank, locals) in locals.iter().enumerate() {
                    self.save(rank, locals, frame);
                }
                return Ok(Some(waiter));
            }
            segment = waiter.barrier + 1;
        }
        Ok(None)
    }

    /// Runs a segment for every warp, which is all that a block's barrier asks. Returns the first
    /// thread to have come to a barrier, if any has.
    fn run_segment(
        &self,
        warp: &mut Warp<'_>,
        locals: &mut [Vec<Lanes>],
        segment: usize,
        live: &mut [Mask],
    ) -> Outcome<Option<Waiter>> {
        let mut first = None;
        let order = (warp.observer()).map(|observer| observer.warp_order(warp.block_rank));
        for position in 0..locals.len() {
            let rank = order.map_or(position, |order| order[position].into());
            let (locals, live) = (&mut locals[rank], &mut live[rank]);
            warp.rank = rank;
            mem::swap(&mut warp.locals, locals);
            let outcome = warp.block(&self.resumable.segments[segment].body, mem::take(live));
            mem::swap(&mut warp.locals, locals);
            let suspended = mem::take(&mut warp.suspended);
            outcome?;
            for (wanted, lanes) in suspended {
                let lane = lanes.trailing_zeros() as usize;
                let own = Waiter {
                    block: warp.block_rank,
                    thread: rank * WARP + lane,
                    barrier: wanted - 1,
                };
                let agreed = first.get_or_insert(own).barrier;
                if agreed != own.barrier {
                    let barriers = [own.barrier as u64, agreed as u64];
                    return Err(Box::new(warp.report(Report::SPLIT_BARRIER, lane, barriers)));
                }
                *live |= lanes;
            }
        }
        Ok(first)
    }
}

impl Executable for Interpreted {
    fn frame_bytes(&self) -> usize {
        if self.resumable.schedule.is_none() && !self.resumable.has_wide_barrier() {
            return self.private.bytes;
        }
        let last = self.live_lanes();
        last.offset + last.bytes
    }

    unsafe fn run(
        &self,
        arguments: &Arguments,
        mut blocks: Range<u64>,
        frame: &mut [Line],
    ) -> Outcome {
        // SAFETY: the caller's promises are the same.
        let mut phaser = unsafe { self.phaser(arguments) };
        blocks.try_for_each(|block| phaser(block, 0, frame).map(drop))
    }

    unsafe fn phaser<'a>(&'a self, arguments: &'a Arguments) -> Box<Phaser<'a>> {
        // SAFETY: the caller vouches for the buffers and for the size of each frame.
        let mut warp = unsafe { Warp::new(self, arguments) };
        let mut locals = self.block_locals();
        Box::new(move |block, segment, frame| {
            warp.block_rank = block;
            self.run_phase(&mut warp, &mut locals, segment, frame)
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
