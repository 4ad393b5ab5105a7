//! How several workers divide one job.

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use super::Work;

/// A batch is this fraction of a worker's even share of what is left. Batches shrink towards the
/// end, so the workers finish together.
const BATCHES_PER_SHARE: u64 = 3;

/// A batch cannot be stopped, so this bounds how long a job runs on after it has failed.
const MAX_BATCH: u64 = 256;

pub(super) struct Crew<W> {
    pub work: W,
    items: u64,
    /// The first item that no worker has claimed.
    unclaimed: AtomicU64,
    /// The items that have been run or skipped.
    accounted: AtomicU64,
}

impl<W: Work> Crew<W> {
    pub fn new(work: W, items: u64) -> Self {
        Self {
            work,
            items,
            unclaimed: AtomicU64::new(0),
            accounted: AtomicU64::new(0),
        }
    }

    /// Runs batches until none are left. Returns whether this worker must end the job.
    pub fn contribute(&self, workers: NonZero<usize>, scratch: &mut W::Scratch) -> bool {
        let mut mine = 0;
        while let Some(batch) = self.claim(workers) {
            mine += batch.end - batch.start;
            if self.work.run(batch, scratch).is_break() {
                mine += self.skip_rest();
            }
        }
        // The worker that completes the count acquires all the others' writes.
        mine > 0 && self.accounted.fetch_add(mine, AcqRel) + mine == self.items
    }

    /// Relaxed, since claims only divide the items; `accounted` orders their effects.
    fn claim(&self, workers: NonZero<usize>) -> Option<Range<u64>> {
        let parts = workers.get() as u64 * BATCHES_PER_SHARE;
        let end = |start: u64| start + (self.items - start).div_ceil(parts).min(MAX_BATCH);
        let advance = |start| (start < self.items).then(|| end(start));
        let start = self.unclaimed.fetch_update(Relaxed, Relaxed, advance);
        start.ok().map(|start| start..end(start))
    }

    /// Claims all that is left, and returns how much that was.
    fn skip_rest(&self) -> u64 {
        self.items - self.unclaimed.swap(self.items, Relaxed)
    }
}
