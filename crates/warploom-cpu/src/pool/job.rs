//! One job's counters.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::{Completion, Work};

/// A batch is this fraction of a worker's even share of what is left. Batches shrink towards the
/// end, so the workers finish together.
const BATCHES_PER_SHARE: u64 = 3;

/// A batch cannot be stopped, so this bounds how long a job runs on after it has failed.
const MAX_BATCH: u64 = 256;

pub(super) struct Job<W: Work> {
    work: W,
    items: u64,
    /// Unfinished predecessors, and one for the submitter until it has named them all.
    blockers: AtomicUsize,
    /// The first item that no worker has claimed.
    unclaimed: AtomicU64,
    /// The items that have been run or skipped.
    accounted: AtomicU64,
    pub completion: Arc<Completion<W>>,
}

impl<W: Work> Job<W> {
    pub fn new(work: W, items: u64) -> Arc<Self> {
        Arc::new(Self {
            work,
            items,
            blockers: AtomicUsize::new(1),
            unclaimed: AtomicU64::new(0),
            accounted: AtomicU64::new(0),
            completion: Arc::default(),
        })
    }

    /// Counts a predecessor. Relaxed, since the submitter's own count keeps the job blocked.
    pub fn block(&self) {
        self.blockers.fetch_add(1, Relaxed);
    }

    /// Returns whether the job is now ready. The last caller acquires what all the others wrote.
    pub fn unblock(&self) -> bool {
        self.blockers.fetch_sub(1, AcqRel) == 1
    }

    /// Begins the work, and returns whether there is enough to share.
    pub fn start(&self) -> bool {
        if self.work.begin().is_break() {
            self.accounted.store(self.skip_rest(), Relaxed);
            return false;
        }
        self.items > 1
    }

    /// Runs batches until none are left. Returns whether this worker must finish the job.
    pub fn contribute(
        &self,
        workers: NonZero<usize>,
        abandoned: impl Fn() -> bool,
        scratch: &mut W::Scratch,
    ) -> bool {
        let mut mine = 0;
        while let Some(batch) = self.claim(workers) {
            mine += batch.end - batch.start;
            if abandoned() || self.work.run(batch, scratch).is_break() {
                mine += self.skip_rest();
            }
        }
        // The count goes one past `items` for the worker that claims the finish, so a latecomer
        // with nothing to add cannot claim it too. That worker acquires all the others' writes.
        let add = |done: u64| Some(done + mine + u64::from(done + mine == self.items));
        let before = self.accounted.fetch_update(AcqRel, Relaxed, add);
        before.is_ok_and(|done| done + mine == self.items)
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

    /// Ends the work, and returns the jobs that this makes ready.
    pub fn finish(&self) -> impl Iterator<Item = Arc<Self>> {
        self.work.end();
        let successors = self.completion.signal();
        successors.into_iter().filter(|job| job.unblock())
    }
}
