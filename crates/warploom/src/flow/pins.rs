//! Keeps the data of recordings resident.

use warploom_hal as hal;

use super::memory::{Choice, MemoryId};
use super::replica::ReplicaId;
use super::{Locked, Part, Site};

/// Keeps replicas from being evicted. It must not outlive their data.
#[derive(Default)]
pub(super) struct Pins(Vec<ReplicaId>);

impl Locked<'_> {
    /// Gives each part a replica on `site` that stays there until it is unpinned.
    pub(super) fn pin<'p>(
        &mut self,
        site: &Site,
        parts: impl Iterator<Item = &'p Part> + Clone,
        pins: &mut Pins,
    ) -> hal::Result<()> {
        for id in self.place(site.memory, parts, Choice::Repeatable) {
            // While freed blocks are still in use, this one may be waiting for their room.
            let has_room = self.memories[site.memory.0].has_room_now(0);
            let replica = &mut self.replicas[id.0];
            if has_room && replica.after.is_empty() || replica.block.is_refused() {
                replica.block.buffer()?;
            }
            if site.memory != MemoryId::HOST {
                replica.pins += 1;
                let newly = if replica.pins == 1 {
                    replica.counted
                } else {
                    0
                };
                self.memories[site.memory.0].pinned += newly;
                pins.0.push(id);
            }
        }
        Ok(())
    }

    pub(super) fn unpin(&mut self, pins: &mut Pins) {
        let state = &mut **self;
        for id in pins.0.drain(..) {
            let replica = &mut state.replicas[id.0];
            replica.pins -= 1;
            if replica.pins == 0 {
                state.memories[replica.memory.0].pinned -= replica.counted;
            }
        }
    }
}
