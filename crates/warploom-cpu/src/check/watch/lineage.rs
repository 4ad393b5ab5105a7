//! Where threads come from: the indices of an element kernel, and nested launches.
//!
//! Waves order far more than is promised, so the watch goes by the promises. A child knows what its
//! launching thread knew. A continuation knows all that its grid and that grid's descendants did.

use std::mem;
use std::sync::Arc;

use warploom_ir::{MAX_NOTE_VALUES, Note};

use super::state::{Birth, Grid, Origin, ThreadClocks};
use super::{Ledger, Visit};
use crate::check::clock::{Clock, GridId, Group};
use crate::engine::Lanes;

impl Visit<'_> {
    pub(super) fn begin_index(&mut self, axes: &[Lanes]) {
        self.ledger.tick();
        let (threads, before) = (self.post.member.kernel.block_size, self.ledger.births.len());
        self.block.born.resize(threads as usize, 0);
        for (lane, thread) in self.threads() {
            self.block.born[thread] = self.ledger.now;
            if let Some(clocks) = self.block.clocks.get_mut(thread) {
                *clocks = ThreadClocks::default();
            }
            let (stamp, mut index) = (self.stamp(thread), [0; MAX_NOTE_VALUES]);
            (index.iter_mut().zip(axes)).for_each(|(own, axis)| *own = axis[lane]);
            match self.ledger.births[before..].last_mut() {
                Some(birth)
                    if birth.index_of(stamp.thread) == index
                        && birth.stamp.thread + birth.threads == stamp.thread =>
                {
                    birth.threads += 1;
                }
                _ => self.ledger.births.push(Birth {
                    stamp,
                    threads: 1,
                    axes: axes.len() as u16,
                    index,
                }),
            }
        }
        self.ledger.bytes += (self.ledger.births.len() - before) * size_of::<Birth>();
    }

    pub(super) fn launch(&mut self, note: Note, records: &Lanes) {
        let (parent, place) = (self.ledger.grid_of(self.block.id), self.post.place);
        let origin = Origin {
            parent,
            location: self.location(),
            is_continuation: note == Note::LaunchAfter,
        };
        for (lane, thread) in self.threads() {
            let id = self.ledger.grids.len() as GridId;
            let inherited = match origin.is_continuation {
                true => Clock::default(),
                false => self.past(thread),
            };
            let parent = &mut self.ledger.grids[parent as usize];
            match origin.is_continuation {
                true => parent.continuations.push(id),
                false => parent.children.push(id),
            }
            (self.ledger.grids).push(Grid::new(place, Some(origin), inherited));
            self.ledger.records.insert((place, records[lane]), id);
            self.ledger.bytes += size_of::<Grid>();
        }
    }

    /// Each of the block's warps says the same.
    pub(super) fn enter(&mut self, values: &[Lanes]) {
        let lane = self.active.trailing_zeros() as usize;
        let id = self.ledger.records[&(self.post.place, values[0][lane])];
        self.ledger.blocks[self.block.id as usize] = (id, values[1][lane] as u32);
        let grid = &mut self.ledger.grids[id as usize];
        if grid.member.replace(Arc::clone(&self.post.member)).is_none()
            && let Some(origin) = grid.origin.filter(|origin| origin.is_continuation)
        {
            self.ledger.grids[id as usize].inherited = self.ledger.gather(origin.parent);
        }
        self.block
            .known
            .join(&self.ledger.grids[id as usize].inherited);
    }
}

impl Birth {
    /// That of one of its threads, or of a later one if they went on.
    pub fn index_of(&self, thread: u16) -> [u64; MAX_NOTE_VALUES] {
        let (mut index, last) = (self.index, usize::from(self.axes) - 1);
        index[last] = index[last].wrapping_add((thread - self.stamp.thread).into());
        index
    }
}

impl Ledger {
    /// All that a grid and its descendants did and knew. They have ended, and its continuations have not.
    fn gather(&mut self, root: GridId) -> Clock {
        let mut unvisited = mem::take(&mut self.grids[root as usize].children);
        let (mut all, time) = (
            mem::take(&mut self.grids[root as usize].bequest),
            self.tick(),
        );
        all.learn(Group::Grid(root), time);
        while let Some(id) = unvisited.pop() {
            let grid = &mut self.grids[id as usize];
            all.learn(Group::Grid(id), time);
            all.join(&mem::take(&mut grid.bequest));
            grid.inherited = Clock::default();
            unvisited.append(&mut grid.children);
            unvisited.append(&mut grid.continuations);
        }
        self.grids[root as usize].bequest = all.clone();
        all
    }
}
