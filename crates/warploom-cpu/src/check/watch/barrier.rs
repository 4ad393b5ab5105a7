//! Barriers of every width, and shuffles: who comes to them, and what each then knows.

use std::mem;
use std::ops::Range;

use warploom_ir::WARP;

use super::state::Arrival;
use super::{Halt, Visit, Watch};
use crate::check::clock::{BlockId, Clock, GridId, Group};
use crate::engine::{Lanes, initial_lanes};

impl Visit<'_> {
    pub(super) fn shuffle(&mut self, sources: &Lanes) {
        let absent = initial_lanes(self.post.member.kernel.block_size, self.warp) & !self.active;
        for (lane, thread) in self.threads() {
            if sources[lane] < WARP as u64 && absent >> sources[lane] & 1 == 1 {
                self.report_shuffle(thread, sources[lane]);
            }
        }
    }

    pub(super) fn sync_warp(&mut self) {
        let (mut all, id, time) = (Clock::default(), self.block.id, self.ledger.tick());
        let is_whole = self.active == initial_lanes(self.post.member.kernel.block_size, self.warp);
        if is_whole {
            all.learn(Group::Warp(id, self.warp), time);
        }
        for (_, thread) in self.threads() {
            all.join(&self.clocks(thread).known);
            if !is_whole {
                all.learn(Group::Thread(id, thread), time);
            }
        }
        for (_, thread) in self.threads() {
            self.clocks(thread).known = all.clone();
        }
    }

    pub(super) fn count_round(&mut self, depth: usize, next: impl Fn(u32) -> u32) {
        for (_, thread) in self.threads() {
            let round = &mut self.block.rounds[thread * self.post.member.barrier_depth + depth];
            *round = next(*round);
        }
    }

    /// `depth` counts the loops round the barrier.
    pub(super) fn arrive(&mut self, depth: usize) -> Result<(), Halt> {
        self.block.arrived += self.active.count_ones();
        self.ledger.has_progressed |= depth == 0;
        for (_, thread) in self.threads() {
            let stamp = self.stamp(thread);
            let rounds = &self.block.rounds[thread * self.post.member.barrier_depth..][..depth];
            let own = || Arrival {
                stamp,
                rounds: rounds.to_vec(),
            };
            let first = self.block.arrival.get_or_insert_with(own);
            // As a rule there are no rounds or one, for which a call of `memcmp` is slow.
            if first.stamp.site != stamp.site || first.rounds.iter().ne(rounds) {
                self.ledger.report_split([first, &own()]);
                return Err(Halt);
            }
        }
        Ok(())
    }

    /// The first to leave a barrier finds that all have come, and that none has come to the next.
    pub(super) fn depart(&mut self) {
        if self.block.departing == 0 {
            self.block.departing = mem::take(&mut self.block.arrived);
            self.block.pool_knowledge();
            self.block.synced = self.ledger.tick();
            self.block.has_older_stamps |= mem::take(&mut self.block.stamped) != [0; WARP];
            if let (Some(arrival), Some(absentee)) =
                (self.block.arrival.take(), self.block.absentee)
            {
                self.ledger.report_absence(arrival.stamp, absentee);
            }
        }
        self.block.departing -= self.active.count_ones();
    }

    pub(super) fn end(&mut self) {
        self.ledger.has_progressed = true;
        self.block.threads_left -= self.active.count_ones();
        let unexcused = self.active & !self.block.excused[self.warp];
        if unexcused != 0 && self.block.absentee.is_none() {
            let thread = self.warp * WARP + unexcused.trailing_zeros() as usize;
            self.block.absentee = Some(self.stamp(thread));
        }
    }
}

impl Watch {
    /// Opens a barrier for the roots of some places. `blocks` are all theirs that have not ended.
    pub fn open_barrier(&mut self, places: Range<usize>, blocks: &[BlockId]) -> Result<(), Halt> {
        let (ledger, mut all) = (&mut self.ledger, Clock::default());
        let arrival = |id| self.live[id].arrival.as_ref().expect("it is at a barrier");
        let first = arrival(&blocks[0]);
        let differs = |other: &&Arrival| {
            (other.stamp.site, &other.rounds) != (first.stamp.site, &first.rounds)
        };
        if let Some(other) = blocks.iter().map(arrival).find(differs) {
            ledger.report_split([first, other]);
            return Err(Halt);
        }
        let time = ledger.tick();
        for place in places {
            all.learn(Group::Grid(place as GridId), time);
            all.join(&ledger.grids[place].bequest);
            if let Some(absentee) = ledger.grids[place].absentee {
                ledger.report_absence(first.stamp, absentee);
            }
        }
        for id in blocks {
            let block = self.live.get_mut(id).expect("it is at a barrier");
            block.pool_knowledge();
            all.join(&block.known);
        }
        for id in blocks {
            self.live.get_mut(id).expect("it is at a barrier").known = all.clone();
        }
        Ok(())
    }
}
