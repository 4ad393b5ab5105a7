//! What a report calls threads and arrays.

use warploom_ir::{Location, Memory};

use super::state::Origin;
use super::{Ledger, Life};
use crate::check::clock::BlockId;
use crate::check::shadow::Stamp;
use crate::check::sites::Site;
use crate::check::variables::Named;

impl Ledger {
    pub(super) fn site_of(&self, stamp: Stamp) -> &Site {
        &self.member_of(stamp.block).sites[usize::from(stamp.site)]
    }

    pub(super) fn origin_of(&self, stamp: Stamp) -> Option<Origin> {
        self.grids[self.grid_of(stamp.block) as usize].origin
    }

    pub(super) fn named(&self, block: BlockId, memory: Memory) -> Named<'_> {
        Named {
            kernel: &self.member_of(block).kernel,
            params: &self.place_of(block).params,
            memory,
        }
    }

    /// The index that an element kernel's thread was working on.
    pub(super) fn index_at(&self, stamp: Stamp) -> Option<String> {
        let birth = self.births.iter().rfind(|birth| {
            let first = birth.stamp;
            first.block == stamp.block
                && first.time <= stamp.time
                && (first.thread..first.thread + birth.threads).contains(&stamp.thread)
        })?;
        Some(match &birth.index_of(stamp.thread)[..birth.axes.into()] {
            [only] => only.to_string(),
            axes => format!("{axes:?}"),
        })
    }

    pub(super) fn who(&self, stamp: Stamp) -> String {
        if let Some(index) = self.index_at(stamp) {
            return format!("the thread for index {index}");
        }
        let (grid, rank) = self.blocks[stamp.block as usize];
        let (grid, kernel) = (
            &self.grids[grid as usize],
            &self.member_of(stamp.block).kernel,
        );
        let block = match self.life {
            Life::Once => format!("block {rank}"),
            Life::Resident => format!("the group's actor {rank}"),
        };
        let launch = match grid.origin {
            Some(origin) if origin.is_continuation => {
                format!(" of the continuation `{}`", kernel.name)
            }
            Some(_) => format!(" of the child `{}`", kernel.name),
            None => String::new(),
        };
        let place = match self.places.len() {
            1 => String::new(),
            _ => format!(" on place {}", grid.place),
        };
        format!("thread {} of {block}{launch}{place}", stamp.thread)
    }

    /// Marks a stamp's line with what its thread does there, and the launch that made that thread.
    pub(super) fn labels(&self, stamp: Stamp, deed: &str) -> Vec<(Location, String)> {
        let own = (
            self.site_of(stamp).location,
            format!("{} {deed}", self.who(stamp)),
        );
        let launch = self.origin_of(stamp).map(|origin| {
            let name = &self.member_of(stamp.block).kernel.name;
            (origin.location, format!("`{name}` is launched here"))
        });
        [own].into_iter().chain(launch).collect()
    }
}
