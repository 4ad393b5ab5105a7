//! Blocks of memory: how many bytes each memory holds, and the spare blocks that it keeps for reuse.
//!
//! The books are kept in the order of submission, ahead of the device. A block that has been given
//! up may still be in use, so it carries the operations that must come before its next use; and a
//! new block that fits only once old ones are gone is not allocated until they are.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use warploom_hal::{self as hal, Buffer, HostMemory};

use super::Site;
use super::op::Ops;
use super::replica::ReplicaId;

/// The most bytes of spare blocks. The system's allocators keep larger ones well enough.
const MOST_SPARE_BYTES: usize = 64 << 20;

/// With this many spares of a size all busy, the next task waits for one, and no more are made.
const ENOUGH_SPARES: usize = 8;

/// Whether to take turns with this many blocks of one size. If one more would not be kept as a spare,
/// each task in flight would come to have its own.
pub(super) fn are_enough_spares(count: usize, bytes: usize) -> bool {
    count >= ENOUGH_SPARES || bytes.saturating_mul(count + 1) > MOST_SPARE_BYTES
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct MemoryId(pub usize);

impl MemoryId {
    pub const HOST: Self = Self(0);
    /// One that has no replicas.
    pub const NOWHERE: Self = Self(usize::MAX);
}

pub(super) struct Block {
    /// Never reused.
    pub id: u64,
    pub bytes: usize,
    /// None for the host.
    site: Option<Arc<Site>>,
    buffer: OnceLock<Buffer>,
    /// Whether its device has been found to lack room for it. It is only a hint.
    was_refused: AtomicBool,
}

impl Block {
    /// Its buffer. Until there is one, each call tries to allocate it.
    pub fn buffer(&self) -> hal::Result<&Buffer> {
        if let Some(buffer) = self.buffer.get() {
            return Ok(buffer);
        }
        let allocated = match &self.site {
            Some(site) if site.peers().is_empty() => site.device.allocate(self.bytes),
            Some(grid) => grid.device.allocate_across(grid.peers(), self.bytes),
            None => HostMemory::zeroed(self.bytes).map(Buffer::new),
        };
        let buffer = allocated.inspect_err(|_| self.refuse())?;
        Ok(self.buffer.get_or_init(|| buffer))
    }

    /// Means nothing once it has a buffer.
    pub fn refuse(&self) {
        self.was_refused.store(true, Ordering::Relaxed);
    }

    pub fn is_refused(&self) -> bool {
        self.buffer.get().is_none() && self.was_refused.load(Ordering::Relaxed)
    }

    pub fn holding(id: u64, bytes: usize, buffer: Buffer) -> Arc<Self> {
        Arc::new(Self {
            id,
            bytes,
            site: None,
            buffer: buffer.into(),
            was_refused: AtomicBool::new(false),
        })
    }
}

/// A block, and what its next user must follow.
pub(super) struct Grant {
    pub block: Arc<Block>,
    pub after: Ops,
}

impl Grant {
    fn is_idle(&self) -> bool {
        self.after.iter().all(|op| op.is_settled())
    }
}

/// Which spare to take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Choice {
    /// One that keeps independent tasks independent.
    Idle,
    /// The same one as last time, so that a graph needs no update.
    Repeatable,
}

#[derive(Default)]
pub(super) struct Memory {
    /// None for the host.
    pub site: Option<Arc<Site>>,
    /// What it held when an allocation last failed, if one has.
    pub shortage: Option<usize>,
    /// The bytes of its replicas. The host has no limit, so they are not counted there.
    pub live: usize,
    /// The bytes of those that may not be evicted.
    pub pinned: usize,
    /// Its replicas, each by a time no later than its last use.
    pub by_age: BTreeMap<u64, ReplicaId>,
    /// By size and id, each with the time at which it was given up.
    spares: BTreeMap<(usize, u64), (u64, Grant)>,
    spare_bytes: usize,
    /// Sizes of blocks that have been freed, each with the operations that may still hold it.
    pub draining: VecDeque<(usize, Ops)>,
    draining_bytes: usize,
}

impl Memory {
    pub fn of(site: &Arc<Site>) -> Self {
        let site = Some(Arc::clone(site));
        Self {
            site,
            ..Self::default()
        }
    }

    pub fn limit(&self) -> usize {
        self.site.as_ref().map_or(usize::MAX, |site| site.limit)
    }

    fn has_room(&self, bytes: usize) -> bool {
        let wanted = (self.live + self.spare_bytes).saturating_add(bytes);
        wanted <= self.limit().min(self.shortage.unwrap_or(usize::MAX))
    }

    /// Whether its replicas need more than the device has been found to have.
    pub fn is_overdrawn(&self) -> bool {
        self.shortage.is_some_and(|most| self.live > most)
    }

    /// The bytes that the device may be holding for us now.
    pub fn held(&mut self) -> usize {
        let has_ended = |(_, ops): &(_, Ops)| ops.iter().all(|op| op.is_settled());
        while self.draining.front().is_some_and(has_ended) {
            self.draining_bytes -= self.draining.pop_front().map_or(0, |(bytes, _)| bytes);
        }
        self.live + self.spare_bytes + self.draining_bytes
    }

    /// Whether `bytes` more fit before any operation has ended.
    pub fn has_room_now(&mut self, bytes: usize) -> bool {
        let not_yet_free = self.held() - self.live - self.spare_bytes;
        self.has_room(bytes.saturating_add(not_yet_free))
    }

    /// Frees spares until `bytes` more fit, and says whether they do.
    pub fn shed_for(&mut self, bytes: usize) -> bool {
        while !self.has_room(bytes) && self.shed() {}
        self.has_room(bytes)
    }

    pub fn new_block(&self, id: u64, bytes: usize) -> Arc<Block> {
        Arc::new(Block {
            id,
            bytes,
            site: self.site.clone(),
            buffer: OnceLock::new(),
            was_refused: AtomicBool::new(false),
        })
    }

    pub fn take_spare(&mut self, bytes: usize, choice: Choice) -> Option<Grant> {
        let spares = self.spares.range((bytes, 0)..=(bytes, u64::MAX));
        let mut spares = spares.take(ENOUGH_SPARES);
        let (&key, _) = match choice {
            Choice::Repeatable => spares.next(),
            Choice::Idle => spares
                .clone()
                .find(|(_, (_, spare))| spare.is_idle())
                .or_else(|| {
                    let must_wait =
                        are_enough_spares(spares.clone().count(), bytes) || !self.has_room(bytes);
                    spares
                        .min_by_key(|(_, (since, _))| since)
                        .filter(|_| must_wait)
                }),
        }?;
        self.spare_bytes -= bytes;
        self.spares.remove(&key).map(|(_, spare)| spare)
    }

    pub fn keep_spare(&mut self, now: u64, spare: Grant) {
        let was_never_allocated = spare.block.buffer.get().is_none();
        if was_never_allocated && (spare.block.is_refused() || spare.is_idle()) {
            return;
        }
        self.spare_bytes += spare.block.bytes;
        let key = (spare.block.bytes, spare.block.id);
        self.spares.insert(key, (now, spare));
    }

    /// Frees spares until they are within their own limit.
    pub fn trim(&mut self) {
        while self.spare_bytes > MOST_SPARE_BYTES && self.shed() {}
    }

    /// Frees the largest spare, and says whether there was one.
    fn shed(&mut self) -> bool {
        let Some((_, (_, spare))) = self.spares.pop_last() else {
            return false;
        };
        self.spare_bytes -= spare.block.bytes;
        if self.site.is_some() && !spare.is_idle() {
            self.draining_bytes += spare.block.bytes;
            self.draining.push_back((spare.block.bytes, spare.after));
        }
        true
    }
}
