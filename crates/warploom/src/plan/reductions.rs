//! The scratch memory of a `Reduce`, and the tasks that turn its partial results into the total.

use super::Planner;
use super::elements::rounds_per_block;
use super::extras::Position;
use crate::Result;
use crate::call::{ArgumentKind, Bound, DataArgument, Extent, Reduction, Role, Start};
use crate::flow::{Part, Task};
use crate::front::{Entry, Grid, Levels, Partials, Spread};
use crate::space::Sealed;

/// One block folds up to this many partial results a thread, which saves another launch.
const MAX_FOLD_ROUNDS: u64 = 64;

/// An element kernel uses fewer blocks to keep its partial slices within this.
const SCRATCH_BUDGET: u64 = 256 << 20;

/// Clearing and folding this many elements of a partial slice costs about as much as an index.
const ELEMENTS_PER_ROUND: u64 = 8;

/// The launch whose partial results are to be combined.
#[derive(Clone, Copy)]
pub(super) struct Producer {
    pub blocks: u64,
    pub block_size: u32,
    pub partials: Partials,
}

/// The fewest rounds that each block of an element kernel should make, given that each of its
/// threads keeps a copy of every slice that the call reduces into.
pub(super) fn least_rounds(call: &Bound, work: u64, block_size: u32) -> u64 {
    let (mut bytes, mut len) = (0, 0);
    for argument in &call.arguments {
        if let ArgumentKind::Data(DataArgument {
            part,
            extent: Extent::Axes(_),
            role: Role::Reduce(..),
            ..
        }) = &argument.kind
        {
            bytes += part.bytes() as u64;
            len += part.len() as u64;
        }
    }
    let most_blocks = SCRATCH_BUDGET / bytes.saturating_mul(block_size.into()).max(1);
    (len / ELEMENTS_PER_ROUND).max(work.div_ceil(most_blocks.max(1)))
}

impl Planner<'_> {
    /// The datum that the producer writes for one `Reduce`, and the tasks that must follow it.
    pub(super) fn finish_reduction(
        self,
        producer: Producer,
        data: &DataArgument,
        (reduction, start): (Reduction, Start),
    ) -> Result<(Part, Vec<Task>)> {
        let (len, mut later) = (data.part.len(), Vec::new());
        let element_size = data.part.datum.size.element;
        let scratch = |copies: u64| self.scratch(len.saturating_mul(copies as usize), element_size);
        let mut total = data.part.clone();
        if start == Start::OldContents {
            total = scratch(1);
            let merge = (reduction.merge)(total.clone(), data.part.clone());
            later = self.step(len as u64, merge, 1)?;
        }

        let threads = producer.blocks.saturating_mul(producer.block_size.into());
        let copies = match (data.extent, producer.partials) {
            (Extent::One, Partials::PerBlock) => producer.blocks,
            _ => threads,
        };
        if copies == 1 {
            return Ok((total, later));
        }
        let partials = scratch(copies);
        let mut folds = if data.extent == Extent::One {
            let fold = (reduction.fold)(partials.clone(), total);
            self.step(copies, fold, MAX_FOLD_ROUNDS)?
        } else {
            let entry = Entry::Threads {
                block: [producer.block_size, 1, 1],
                grid: Grid::Row,
                levels: Levels::plain(Spread::One),
            };
            let fold = (reduction.fold_slices)(partials.clone(), total);
            self.tasks(fold, entry, len.max(1) as u64, &mut Position::default())?
        };
        folds.extend(later);
        Ok((partials, folds))
    }

    /// Runs an element kernel over `0..len`. Even with no indices one block runs, to write the
    /// operator's identity or to pass on a fault.
    fn step(self, len: u64, call: Bound, min_rounds: u64) -> Result<Vec<Task>> {
        let tuning = self.site.device.info().element_tuning;
        let work = len.div_ceil(tuning.block_size.into()).max(1);
        let rounds = rounds_per_block(work, true, tuning).max(min_rounds);
        let (indices, position) = ((len as usize).__indices(), &mut Position::default());
        Ok(self
            .launch_rounds(&indices, call, [work, rounds], position)?
            .into_tasks())
    }
}
