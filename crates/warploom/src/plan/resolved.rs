//! The shape of a launch, once every width is known.

use std::fmt;

use warploom_hal::Concurrency;

use crate::front::Kind;
use crate::hierarchy::{Extent, Level};
use crate::{Hierarchy, Place};

/// A [`Hierarchy`] with every width known, for one kernel on one place. It comes from
/// [`Context::plan`](crate::Context::plan), and prints like this:
///
/// ```text
/// con(264).con(256), cooperative: 128 blocks on cuda:0/split2:0, 136 blocks on cuda:0/split2:1
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub(super) hierarchy: Hierarchy,
    pub(super) blocks: Vec<(Place, u64)>,
}

impl Hierarchy {
    pub(super) fn concurrency(&self) -> Concurrency {
        match self.levels[1] {
            Some(Level {
                kind: Kind::Con, ..
            }) => Concurrency::Cooperative,
            _ => Concurrency::Independent,
        }
    }
}

impl Plan {
    /// The hierarchy, with a number for each `Auto`.
    pub fn hierarchy(&self) -> Hierarchy {
        self.hierarchy
    }

    /// The threads in a block.
    #[must_use]
    pub fn block_size(&self) -> usize {
        self.width(0).count() as usize
    }

    /// Each place that may run blocks, and how many it does.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = (&Place, usize)> {
        self.blocks
            .iter()
            .map(|(place, blocks)| (place, *blocks as usize))
    }

    /// Whether each place's blocks all run at once.
    #[must_use]
    pub fn is_cooperative(&self) -> bool {
        self.hierarchy.concurrency() == Concurrency::Cooperative
    }

    /// Of a level, counted from the innermost. One that is missing has one member.
    pub(crate) fn width(&self, level: usize) -> Extent {
        let known = self.hierarchy.levels[level].and_then(|level| level.width.0);
        known.unwrap_or(Extent::new(&[1]))
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cooperative = if self.is_cooperative() {
            ", cooperative"
        } else {
            ""
        };
        let each = self.blocks().map(|(place, blocks)| match blocks {
            1 => format!("1 block on {place}"),
            _ => format!("{blocks} blocks on {place}"),
        });
        write!(
            f,
            "{}{cooperative}: {}",
            self.hierarchy,
            each.collect::<Vec<_>>().join(", ")
        )
    }
}
