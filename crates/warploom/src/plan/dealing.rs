//! Deals the indices of a `parallel_for` to the places of a grid.

use std::ops::Range;

use warploom_ir::Access;

use super::Planner;
use super::extras::{Position, Window};
use crate::call::{ArgumentKind, Bound, DataArgument, Extent, Role};
use crate::flow::{Part, Task, Togetherness};
use crate::space::Indices;
use crate::{Error, ErrorKind, Result};

/// With a halo, each tile is a task.
const MOST_TILES: usize = 4096;

impl DataArgument {
    /// Whether a halo gives each place just a window of it.
    fn is_windowed(&self) -> bool {
        !self.is_copied_whole() && self.extent != Extent::One && matches!(self.role, Role::Plain(_))
    }
}

impl Planner<'_> {
    /// A fill or a copy needs no particular place, so one that a grid would refuse goes to its first.
    pub fn for_copying(self, parts: &[Part]) -> Self {
        let can_deal = match self.partitioner.halo {
            Some(_) => !parts.iter().any(|part| part.region.has_gaps()),
            None => self.site.grid.iter().all(|grid| grid.peers.is_ok()),
        };
        match can_deal {
            true => self,
            false => self.on(&self.site.members()[0]),
        }
    }

    pub(super) fn dealt_elements(self, indices: &Indices, call: Bound) -> Result<Vec<Task>> {
        let (sites, partitioner, len) =
            (self.site.members(), self.partitioner, indices.extent()[0]);
        if partitioner.tile == Some(0) {
            return Err(refusal(&call, "a tile needs at least one index".to_owned()));
        }
        if indices.extent().contains(&0) {
            return self.on(&sites[0]).elements(indices, call);
        }
        if let Some(halo) = partitioner.halo {
            return self.windowed_elements(indices, call, halo);
        }
        let mut spread = self.spread(call);
        for (place, site) in sites.iter().enumerate() {
            let Some(first) = partitioner.ranges(len, place, sites.len()).next() else {
                continue;
            };
            let count = partitioner.count(len, place, sites.len());
            let mut own = indices.outer_part(first.start..first.start + count);
            if count > first.len() {
                own.dealt = Some([first.len(), first.len() * sites.len()]);
            }
            spread.add(site, |planner, call| {
                planner.launch_elements(&own, call, &mut Position::among(sites.len()))
            })?;
        }
        spread.finish(Togetherness::Apart)
    }

    fn windowed_elements(self, indices: &Indices, call: Bound, halo: usize) -> Result<Vec<Task>> {
        let (sites, len) = (self.site.members(), indices.extent()[0]);
        if let Some(tiles @ (MOST_TILES..)) = self.partitioner.tile.map(|tile| (len - 1) / tile) {
            let tiles = tiles + 1;
            let problem = format!(
                "with a halo it can have {MOST_TILES} tiles, not {tiles}; make them larger"
            );
            return Err(refusal(&call, problem));
        }
        let arguments = call.data().enumerate().take(u64::BITS as usize);
        let windowed: Vec<_> = arguments
            .filter(|(_, (_, data))| data.is_windowed())
            .collect();
        if let Some((_, (name, _))) = windowed
            .iter()
            .find(|(_, (_, data))| data.part.region.has_gaps())
        {
            let problem =
                format!("with a halo, `{name}` cannot be a part whose rows are not adjacent");
            return Err(refusal(&call, problem));
        }
        let windowed: Vec<_> = windowed.into_iter().map(|(number, _)| number).collect();
        let (origin, mut spread) = (
            indices.origin().map_or(0, |origin| origin[0]),
            self.spread(call),
        );
        windowed.iter().for_each(|&number| spread.unshare(number));
        for (place, site) in sites.iter().enumerate() {
            for range in self.partitioner.ranges(len, place, sites.len()) {
                let rows = Rows {
                    named: origin + range.start..origin + range.end,
                    all_named: origin..origin + len,
                    halo,
                };
                spread.add(site, |planner, mut call| {
                    let mut position = Position::among(sites.len());
                    planner.confine(&mut position, &mut call, &windowed, &rows);
                    planner.launch_elements(&indices.outer_part(range), call, &mut position)
                })?;
            }
        }
        spread.finish(Togetherness::Apart)
    }

    /// Narrows each of the data arguments with these numbers to its window.
    fn confine(self, position: &mut Position, call: &mut Bound, windowed: &[usize], rows: &Rows) {
        let data = call
            .arguments
            .iter_mut()
            .filter_map(|argument| match &mut argument.kind {
                ArgumentKind::Data(data) => Some(data),
                ArgumentKind::Value | ArgumentKind::Shared { .. } => None,
            });
        for (number, data) in data.enumerate() {
            if !windowed.contains(&number) {
                position.windows.push(Window::default());
                continue;
            }
            let (region, axis) = (data.part.region, 3 - data.extent.axes());
            let mut brick = region.shape.map(|len| 0..len);
            brick[axis] = rows.of(region.shape[axis], data.role.access());
            let row_len = region.len() / region.shape[axis];
            position.confined |= 1 << number;
            position.windows.push(Window {
                elements: brick[axis].start * row_len..brick[axis].end * row_len,
                whole_len: region.len(),
            });
            match brick[axis].is_empty() {
                true => data.part = self.scratch(0, 0),
                false => data.part.region = region.window(brick),
            }
        }
    }
}

/// The rows that one task's indices name.
struct Rows {
    named: Range<usize>,
    /// By all the tasks.
    all_named: Range<usize>,
    halo: usize,
}

impl Rows {
    /// Those that it gets of data with `len`.
    fn of(&self, len: usize, access: Access) -> Range<usize> {
        let Range { mut start, mut end } = self.named;
        match access {
            Access::Read => {
                (start, end) = (
                    start.saturating_sub(self.halo),
                    end.saturating_add(self.halo),
                )
            }
            Access::ReadWrite => {}
            // All of it is overwritten, so the rows that nobody names go to the ends.
            Access::Overwrite => {
                start = if start == self.all_named.start {
                    0
                } else {
                    start
                };
                end = if end == self.all_named.end { len } else { end };
            }
        }
        start.min(len)..end.min(len)
    }
}

fn refusal(call: &Bound, problem: String) -> Error {
    let message = format!(
        "cannot deal out the indices of `{}`: {problem}",
        call.name()
    );
    Error::new(ErrorKind::InvalidInput, message)
}
