//! Allocates replicas, and evicts those used least recently to make room.

use std::mem;
use std::ops::Range;

use smallvec::smallvec;
use warploom_hal as hal;

use super::datum::DatumId;
use super::memory::{Choice, Grant, MemoryId};
use super::op::{Action, Needs, Ops};
use super::placement::Placed;
use super::replica::{ReplicaId, Tenure};
use super::{Locked, State};

impl Locked<'_> {
    /// Makes a replica, evicting none that has been used since `since`.
    pub(super) fn allocate(
        &mut self,
        (datum, span): (DatumId, Range<usize>),
        memory: MemoryId,
        choice: Choice,
        since: u64,
    ) -> ReplicaId {
        let bytes = self.data[datum.0].size.of(span.len());
        let mut grant = self.grant(memory, bytes, choice, since);
        if memory != MemoryId::HOST && grant.after.is_empty() {
            let (allocated, books) = (grant.block.buffer().map(drop), &mut self.memories[memory.0]);
            let held = books.held();
            if let Err(hal::Error::OutOfMemory { .. }) = allocated {
                // Others are using the device, so what we have is all that we get.
                books.shortage = Some(books.shortage.map_or(held, |known| known.min(held)));
                grant = self.grant(memory, bytes, choice, since);
                if grant.after.is_empty() {
                    // If this is refused too, its users ask again and get the error.
                    _ = grant.block.buffer();
                }
            } else if let Some(shortage) = &mut books.shortage {
                *shortage = (*shortage).max(held + bytes);
            }
        }
        self.add_replica(datum, memory, span, grant, Tenure::Allocated)
    }

    fn grant(&mut self, memory: MemoryId, bytes: usize, choice: Choice, since: u64) -> Grant {
        loop {
            let books = &mut self.memories[memory.0];
            if let Some(spare) = books.take_spare(bytes, choice) {
                return spare;
            }
            if books.shed_for(bytes) || !self.evict_one(memory, since) {
                break;
            }
        }
        self.counters.allocations += 1;
        let id = self.tick();
        let books = &mut self.memories[memory.0];
        let block = books.new_block(id, bytes);
        if books.has_room_now(bytes) || books.draining.is_empty() {
            return Grant {
                block,
                after: Ops::new(),
            };
        }
        let (mut freed, mut holders) = (0, Needs::default());
        for (bytes, ops) in mem::take(&mut books.draining) {
            freed += bytes;
            ops.iter().for_each(|op| holders.follow(op));
        }
        let after: Ops = smallvec![self.enqueue(Action::Join, holders)];
        self.memories[memory.0]
            .draining
            .push_back((freed, after.clone()));
        Grant { block, after }
    }

    /// Says whether there was a replica that could go.
    fn evict_one(&mut self, memory: MemoryId, since: u64) -> bool {
        let victim = self.victim(memory, since);
        victim.is_some_and(|victim| self.evict(victim))
    }

    /// Gives up those whose memory was refused. Asking afresh lets others make room for them.
    pub(super) fn evict_refused(&mut self, mut replicas: Placed) {
        replicas.retain(|id| self.replicas[id.0].is_refused());
        replicas.sort_unstable();
        replicas.dedup();
        replicas.into_iter().for_each(|id| _ = self.evict(id));
    }

    /// Says whether the host had room for what it held.
    fn evict(&mut self, victim: ReplicaId) -> bool {
        if self.write_back(victim).is_err() {
            return false;
        }
        self.discard(victim);
        self.counters.evictions += 1;
        true
    }
}

impl State {
    /// The least recently used replica that may be evicted, among those last used before `since`.
    fn victim(&mut self, memory: MemoryId, since: u64) -> Option<ReplicaId> {
        let (by_age, mut from) = (&mut self.memories[memory.0].by_age, 0);
        loop {
            let (&filed, &id) = by_age.range(from..since).next()?;
            let replica = &mut self.replicas[id.0];
            if replica.last_used == filed && replica.is_evictable() {
                return Some(id);
            }
            // A use only notes its time, so the list is put right here.
            by_age.remove(&filed);
            by_age.insert(replica.last_used, id);
            (replica.filed, from) = (replica.last_used, filed + 1);
        }
    }
}
