//! One block of a stay, from one cycle to the next.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use warploom_ir::{CycleEnd, Cycles};

use super::clock::{Clock, MICROSECOND, Nanos};
use super::parking::{Debt, Parking};
use crate::engine::{Outcome, Span};
use crate::runner::Runner;
use crate::turns::{Block, Progress};

/// How long a block that finds work may go on beginning cycles: some tens of small messages, which
/// pays for bringing its state into the cache.
const RUN: Nanos = 4 * MICROSECOND;

pub(super) struct Tenant {
    block: Block,
    /// Its part of [`Cycles::words`].
    words: Span,
    launched_at: Nanos,
    /// When its latest cycle began.
    cycled_at: Nanos,
    /// If its latest whole cycle was idle: from the end of the first in a row to the start of that one.
    idle: Option<Range<Nanos>>,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    /// It is between cycles, and need make no more.
    Free,
    /// It must make its first cycle, or another.
    Unfinished(Debt),
    /// Its threads are waiting, in the middle of a cycle.
    Suspended(Debt),
    /// It has failed, or the stay has ended.
    Gone,
}

/// What a visit saw, from least to most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Activity {
    /// It was idle, or its threads spun and changed nothing.
    #[default]
    Still,
    /// It is under way, and there is no telling whether it works or waits.
    Restless,
    Worked,
    /// It had work for the whole of its run.
    Busy,
}

impl Tenant {
    /// # Safety
    ///
    /// `words` are [`Cycles::STRIDE`] aligned words, which are live until this is evicted.
    pub unsafe fn new(rank: u64, words: Span, launched_at: Nanos) -> Self {
        Self {
            block: Block::new(rank, Vec::new()),
            words,
            launched_at,
            cycled_at: launched_at,
            idle: None,
            state: State::Unfinished(Debt::Since(launched_at)),
        }
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.state, State::Unfinished(_) | State::Suspended(_))
    }

    /// The time for which it has been seen to be idle, which may be empty.
    pub fn idle(&self) -> Range<Nanos> {
        match self.state {
            State::Gone => 0..Nanos::MAX,
            _ => self.idle.clone().unwrap_or_default(),
        }
    }

    /// Sees that it never runs again.
    pub fn evict(&mut self, parking: &Parking) {
        self.settle(parking);
        self.state = State::Gone;
        self.block.frame = Vec::new();
    }

    /// Runs it for a short while, if it is to run at all. After a fault it must be evicted.
    pub fn visit(
        &mut self,
        runner: &mut Runner<'_>,
        parking: &Parking,
        clock: &mut Clock<'_>,
    ) -> Outcome<Activity> {
        let (arrived_at, mut seen) = (clock.now(), Activity::Still);
        while self.may_run(parking) {
            let activity = self.advance(runner, parking, clock)?;
            seen = seen.max(activity);
            if activity != Activity::Worked && !matches!(self.state, State::Unfinished(_)) {
                break;
            }
            if clock.now() - arrived_at >= RUN {
                return Ok(if seen == Activity::Worked {
                    Activity::Busy
                } else {
                    seen
                });
            }
        }
        Ok(seen)
    }

    fn may_run(&self, parking: &Parking) -> bool {
        match self.state {
            State::Free => parking.allows_new_work(),
            State::Unfinished(_) | State::Suspended(_) => true,
            State::Gone => false,
        }
    }

    /// Makes a cycle, or one turn of one.
    fn advance(
        &mut self,
        runner: &mut Runner<'_>,
        parking: &Parking,
        clock: &mut Clock<'_>,
    ) -> Outcome<Activity> {
        if !matches!(self.state, State::Suspended(_)) {
            self.begin_cycle(runner, clock.now());
        }
        let progress = runner.advance(&mut self.block)?;
        if progress == Progress::Ended {
            return Ok(self.end_cycle(parking, clock));
        }
        clock.read();
        self.state = State::Suspended(self.debt(parking, clock.now()));
        Ok(match progress {
            Progress::Quiet => Activity::Still,
            _ => Activity::Restless,
        })
    }

    fn begin_cycle(&mut self, runner: &Runner<'_>, now: Nanos) {
        // Another keeper may have made the last cycle, with a later reading.
        self.cycled_at = self.cycled_at.max(now);
        let elapsed = self.cycled_at - self.launched_at;
        self.words()[Cycles::ELAPSED].store(elapsed, Relaxed);
        self.words()[Cycles::END].store(CycleEnd::Idle as u64, Relaxed);
        runner.rewind(&mut self.block);
    }

    fn end_cycle(&mut self, parking: &Parking, clock: &mut Clock<'_>) -> Activity {
        let end = self.words()[Cycles::END].load(Relaxed);
        if end == CycleEnd::Idle as u64 {
            clock.tick();
            self.idle.get_or_insert(clock.now()..0).end = self.cycled_at;
            self.settle(parking);
            return Activity::Still;
        }
        clock.read();
        self.idle = None;
        if end == CycleEnd::Unfinished as u64 {
            self.state = State::Unfinished(self.debt(parking, clock.now()));
            return Activity::Restless;
        }
        self.settle(parking);
        Activity::Worked
    }

    /// What it owes, now that a cycle or a turn has left it under way.
    fn debt(&self, parking: &Parking, now: Nanos) -> Debt {
        match self.state {
            State::Unfinished(debt) | State::Suspended(debt) => parking.carry(debt, now),
            _ => Debt::Since(now),
        }
    }

    fn settle(&mut self, parking: &Parking) {
        if let State::Unfinished(debt) | State::Suspended(debt) = self.state {
            parking.settle(debt);
        }
        self.state = State::Free;
    }

    /// Relaxed accesses will do, since the block runs on this thread.
    fn words(&self) -> &[AtomicU64; Cycles::STRIDE] {
        // SAFETY: as `new` was promised, since a block that is gone makes no cycle.
        unsafe { &*self.words.start.cast() }
    }
}
