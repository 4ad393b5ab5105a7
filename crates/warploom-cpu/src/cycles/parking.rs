//! Decides which cycles may begin in a stay that has been asked to park.
//!
//! A block is *under way* while it is in a cycle, or has left one unfinished. The stay parks when
//! none is, so the others begin nothing. But one that is under way may be waiting for them, so they
//! go on as usual for as long as any is *overdue*.
//!
//! What they begin then may be slow too, and let yet more begin. So the later a block gets under way,
//! the longer it is given: if there is a bound to how long they take, in the end none is overdue.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::clock::{self, MICROSECOND, Nanos};

/// How long a block is given that was under way when the request came.
const PATIENCE: Nanos = 100 * MICROSECOND;

const NEVER: Nanos = Nanos::MAX;

/// All relaxed: to be late here costs only a cycle more or less, and it is under the blocks' claims
/// that a stay is found to be ready to end.
pub(super) struct Parking {
    asked_at: AtomicU64,
    overdue_blocks: AtomicUsize,
}

/// What a block that is under way owes.
#[derive(Clone, Copy)]
pub(super) enum Debt {
    Since(Nanos),
    Overdue,
}

impl Parking {
    pub fn new() -> Self {
        Self {
            asked_at: AtomicU64::new(NEVER),
            overdue_blocks: AtomicUsize::new(0),
        }
    }

    pub fn ask(&self) {
        self.asked_at.fetch_min(clock::now(), Relaxed);
    }

    pub fn is_asked(&self) -> bool {
        self.asked_at.load(Relaxed) != NEVER
    }

    pub fn allows_new_work(&self) -> bool {
        !self.is_asked() || self.overdue_blocks.load(Relaxed) > 0
    }

    /// What has become of a debt that is still owed.
    pub fn carry(&self, debt: Debt, now: Nanos) -> Debt {
        let Debt::Since(since) = debt else {
            return debt;
        };
        let asked_at = self.asked_at.load(Relaxed);
        let since = since.max(asked_at);
        if now.saturating_sub(since) <= PATIENCE + (since - asked_at) {
            return debt;
        }
        self.overdue_blocks.fetch_add(1, Relaxed);
        Debt::Overdue
    }

    pub fn settle(&self, debt: Debt) {
        if let Debt::Overdue = debt {
            self.overdue_blocks.fetch_sub(1, Relaxed);
        }
    }
}
