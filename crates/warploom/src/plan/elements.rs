//! The tasks of a `parallel_for`, and its launch shape on one place.

use warploom_hal::ElementTuning;
use warploom_ir::WARP;

use super::extras::Position;
use super::{Launched, Planner, reductions};
use crate::call::{Bound, Role};
use crate::flow::Task;
use crate::front::{Entry, Origin, Space, Spread};
use crate::space::Indices;
use crate::{Error, ErrorKind, Result};

/// A launch that has failed stops between blocks, so none may be very long.
const MAX_ROUNDS: u64 = 1024;

impl Planner<'_> {
    pub fn elements(self, indices: &Indices, call: Bound) -> Result<Vec<Task>> {
        self.check_data(&call)?;
        if self.site.grid.is_some() {
            self.work(indices, &call)?;
            return self.dealt_elements(indices, call);
        }
        Ok(self
            .launch_elements(indices, call, &mut Position::default())?
            .into_tasks())
    }

    pub(super) fn launch_elements(
        self,
        indices: &Indices,
        call: Bound,
        position: &mut Position,
    ) -> Result<Launched> {
        let (info, work) = (self.site.device.info(), self.work(indices, &call)?);
        let tuning = info.element_tuning;
        let reduces = call.data().any(|(_, d)| matches!(d.role, Role::Reduce(..)));
        let mut rounds =
            rounds_per_block(work, reduces, tuning).max(work.div_ceil(info.limits.blocks));
        if reduces {
            rounds = rounds.max(reductions::least_rounds(&call, work, tuning.block_size).min(work));
        }
        self.launch_rounds(indices, call, [work, rounds], position)
    }

    /// How many rounds one block would need.
    fn work(self, indices: &Indices, call: &Bound) -> Result<u64> {
        let (extent, tuning) = (indices.extent(), self.site.device.info().element_tuning);
        block_rounds(extent, tuning.block_size).ok_or_else(|| {
            let name = call.name();
            let message =
                format!("cannot run `{name}` over {extent:?}: that is 2^64 indices or more");
            Error::new(ErrorKind::Limit, message)
        })
    }

    /// Each block makes `rounds` of the `work`.
    pub(super) fn launch_rounds(
        self,
        indices: &Indices,
        mut call: Bound,
        [work, rounds]: [u64; 2],
        position: &mut Position,
    ) -> Result<Launched> {
        let (extent, origin) = (indices.extent(), indices.origin());
        let values = extent
            .iter()
            .chain(origin.unwrap_or_default())
            .chain(indices.dealt.iter().flatten());
        call.values.push(rounds);
        call.values.extend(values.map(|&n| n as u64));
        let origin = match (origin, indices.dealt) {
            (None, _) => Origin::Zero,
            (Some(_), None) => Origin::Given,
            (Some(_), Some(_)) => Origin::Dealt,
        };
        let has_atomics = call
            .data()
            .any(|(_, data)| matches!(data.role, Role::Atomic));
        let entry = Entry::Elements {
            block_size: self.site.device.info().element_tuning.block_size,
            space: Space {
                axes: extent.len(),
                origin,
            },
            confined: position.confined,
            spread: if position.places > 1 && has_atomics {
                Spread::Several
            } else {
                Spread::One
            },
        };
        self.launch(call, entry, work.div_ceil(rounds), position)
    }
}

/// How many rounds one block would need for all of `extent`. Each warp stays within a row.
fn block_rounds(extent: &[usize], block_size: u32) -> Option<u64> {
    if extent.contains(&0) {
        return Some(0);
    }
    let (last, outer) = extent.split_last()?;
    let rows = outer
        .iter()
        .try_fold(1, |rows: usize, &n| rows.checked_mul(n))?;
    rows.checked_mul(*last)?;
    let warp_rounds = rows * last.div_ceil(WARP);
    Some(warp_rounds.div_ceil(block_size as usize / WARP) as u64)
}

pub(super) fn rounds_per_block(work: u64, reduces: bool, tuning: ElementTuning) -> u64 {
    let to_fill = work.div_ceil(tuning.full_grid).clamp(1, MAX_ROUNDS);
    if reduces {
        to_fill.max(tuning.min_reducing_rounds)
    } else {
        to_fill.min(tuning.max_rounds)
    }
}
