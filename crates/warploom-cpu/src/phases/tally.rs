//! What some blocks have come to in a phase. Tallies add up to the same in any order, so a launch's
//! fault does not depend on which worker ran what.

use crate::engine::{Outcome, Report, Waiter};
use crate::turns::{Block, Progress};

#[derive(Default)]
pub(super) struct Tally {
    /// The fault of the lowest block that has failed.
    fault: Option<Box<Report>>,
    /// The lowest block that is parked.
    first: Option<Waiter>,
    /// The lowest that is parked at another barrier than that one.
    dissenter: Option<Waiter>,
    /// Whether any block has just been parked.
    has_arrival: bool,
    /// Whether any block has neither ended nor been parked.
    has_spinner: bool,
    /// Whether any block's turn was not quiet.
    is_stirred: bool,
}

/// Where a launch that has blocks left stands after a phase.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    /// The position of the barrier at which its blocks are parked, if they all are.
    pub barrier: Option<usize>,
    /// Whether it may have done something that a spinning thread has yet to see.
    pub is_stirred: bool,
}

impl Tally {
    /// Counts a block that has run, and returns whether it has more to do.
    pub fn add_block(&mut self, progress: Progress, block: &Block) -> bool {
        self.is_stirred |= progress != Progress::Quiet;
        match block.waiter {
            _ if progress == Progress::Ended => return false,
            Some(waiter) => {
                self.has_arrival = true;
                self.add_waiter(waiter);
            }
            None => self.has_spinner = true,
        }
        true
    }

    pub fn add_waiter(&mut self, waiter: Waiter) {
        let first = self.first.get_or_insert(waiter);
        let (lower, higher) = (waiter.min(*first), waiter.max(*first));
        *first = lower;
        if higher.barrier != lower.barrier {
            let earlier = (self.dissenter).filter(|other| other.barrier != lower.barrier);
            self.dissenter = Some(earlier.map_or(higher, |other| other.min(higher)));
        }
    }

    pub fn add_fault(&mut self, fault: Box<Report>) {
        if (self.fault.as_ref()).is_none_or(|kept| fault.block < kept.block) {
            self.fault = Some(fault);
        }
    }

    pub fn add(&mut self, other: Self) {
        if let Some(fault) = other.fault {
            self.add_fault(fault);
        }
        for waiter in [other.first, other.dissenter].into_iter().flatten() {
            self.add_waiter(waiter);
        }
        self.has_arrival |= other.has_arrival;
        self.has_spinner |= other.has_spinner;
        self.is_stirred |= other.is_stirred;
    }

    /// Sums up a whole launch. None if all its blocks have ended.
    pub fn standing(self) -> Outcome<Option<Standing>> {
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        if let (Some(first), Some(own)) = (self.first, self.dissenter) {
            let barriers = [own.barrier as u64, first.barrier as u64];
            let report = Report::new(Report::SPLIT_BARRIER, own.block, own.thread, barriers);
            return Err(Box::new(report));
        }
        if self.has_spinner {
            return Ok(Some(Standing {
                barrier: None,
                // A block that is left parked cannot finish its sweep, to say if that was quiet.
                is_stirred: self.is_stirred || self.has_arrival,
            }));
        }
        Ok(self.first.map(|waiter| Standing {
            barrier: Some(waiter.barrier),
            is_stirred: self.is_stirred,
        }))
    }
}
