//! The values and the scratch memory that a kernel wants beyond its call's arguments.

use std::sync::Arc;

use warploom_hal::Concurrency;
use warploom_ir::Access;

use super::Planner;
use crate::flow::{Datum, Initial, Origin, Part, Size, Use};
use crate::front::{ExtraBuffer, ExtraLen, ExtraValue, Sharers, Tier, Wants};

/// Where one place's launch stands in the whole.
#[derive(Default)]
pub(crate) struct Position {
    pub first_block: u64,
    pub own_blocks: u64,
    pub all_blocks: u64,
    pub place: u64,
    pub places: u64,
    /// The elements of each level's scratch memory, by [`Tier`].
    pub scratch: [usize; 3],
    pub concurrency: Concurrency,
    /// A bit for each data argument that is confined to a window.
    pub confined: u64,
    /// For each data argument, if any is confined.
    pub windows: Vec<Window>,
    /// The extra buffers that all places share, by their positions, once the first has made them.
    pub shared: Vec<(usize, Part)>,
}

/// The elements of an argument that a place has, and how many there are in all.
#[derive(Clone, Default)]
pub(crate) struct Window {
    pub elements: std::ops::Range<usize>,
    pub whole_len: usize,
}

impl Position {
    /// For a launch that needs to know no more than how many places there are.
    pub fn among(places: usize) -> Self {
        Self {
            places: places as u64,
            ..Self::default()
        }
    }

    pub fn value(&self, wanted: ExtraValue, shared_bytes: impl FnOnce() -> usize) -> u64 {
        match wanted {
            ExtraValue::FirstBlock => self.first_block,
            ExtraValue::AllBlocks => self.all_blocks,
            ExtraValue::OwnBlocks => self.own_blocks,
            ExtraValue::SharedBytes => shared_bytes() as u64,
            ExtraValue::Place => self.place,
            ExtraValue::Places => self.places,
            ExtraValue::SharedScratchLen => self.scratch[Tier::Threads as usize] as u64,
            ExtraValue::WindowStart(argument) => self.windows[argument].elements.start as u64,
            ExtraValue::WindowEnd(argument) => self.windows[argument].elements.end as u64,
            ExtraValue::WholeLen(argument) => self.windows[argument].whole_len as u64,
        }
    }
}

impl Planner<'_> {
    pub(super) fn scratch(self, len: usize, element_size: usize) -> Part {
        self.unspecified(Size::new(len, element_size), Origin::Scratch)
    }

    fn unspecified(self, size: Size, origin: Origin) -> Part {
        let datum = Datum::new(self.flow, self.site, size, origin, Initial::Unspecified);
        Part::whole(datum)
    }

    /// What a task that may write the launch history does to it, if it is on.
    pub fn history(self) -> Option<Use> {
        Some(Use {
            part: Part::whole(Arc::clone(self.history?)),
            access: Access::ReadWrite,
            parameter: "history",
        })
    }

    /// The use of the extra buffer with this number.
    pub(super) fn extra(
        self,
        wants: &Wants,
        (number, wanted): (usize, &ExtraBuffer),
        position: &mut Position,
    ) -> Use {
        let len = match (wanted.len, wanted.sharers) {
            (ExtraLen::Scratch(tier), _) => position.scratch[tier as usize],
            (ExtraLen::PerBlock, Sharers::Place) => position.own_blocks as usize,
            (ExtraLen::PerBlock, Sharers::Launch) => position.all_blocks as usize,
            (ExtraLen::Queue, _) => wants.offspring.as_ref().map_or(0, |o| o.queue_words),
            (ExtraLen::History, _) => {
                return self
                    .history()
                    .expect("a kernel that wants it was given by a context");
            }
        };
        let made = position
            .shared
            .iter()
            .find(|(its_number, _)| *its_number == number);
        let part = made.map(|(_, part)| part.clone()).unwrap_or_else(|| {
            let origin = match wanted.len {
                ExtraLen::Queue => Origin::Queue,
                _ => Origin::Scratch,
            };
            let part = self.unspecified(Size::new(len, wanted.element_size), origin);
            if wanted.sharers == Sharers::Launch {
                position.shared.push((number, part.clone()));
            }
            part
        });
        let (access, parameter) = (Access::Overwrite, "scratch");
        Use {
            part,
            access,
            parameter,
        }
    }
}
