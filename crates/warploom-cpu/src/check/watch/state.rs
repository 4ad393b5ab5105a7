//! What the watch keeps for each place, array, grid and block.

use std::sync::Arc;

use warploom_ir::{Location, MAX_NOTE_VALUES, Memory, MemoryScope, WARP};

use super::post::Seat;
use super::waits::Poll;
use super::{Halt, Ledger, Life};
use crate::check::Marks;
use crate::check::clock::{BlockId, Clock, GridId, Time};
use crate::check::shadow::{Distance, Shadow, Stamp};
use crate::check::sites::Member;
use crate::engine::Mask;

/// The place with a rank has the grid with that number, for its part of the root.
pub(super) struct Place {
    pub device: usize,
    pub params: Vec<u64>,
    /// The array of each buffer.
    pub arrays: Vec<usize>,
}

pub(super) struct Array {
    pub shadow: Shadow,
    /// None for the runtime's own, which it may read before it writes, and which each wave orders.
    pub marks: Option<Marks>,
}

pub(super) struct Grid {
    pub place: usize,
    /// None until a child begins.
    pub member: Option<Arc<Member>>,
    pub origin: Option<Origin>,
    /// What its blocks know as they begin.
    pub inherited: Clock,
    /// What its blocks that have ended knew, and what has been gathered from its descendants.
    pub bequest: Clock,
    /// Those that have not been gathered.
    pub children: Vec<GridId>,
    pub continuations: Vec<GridId>,
    /// A thread that ran off the end of the kernel.
    pub absentee: Option<Stamp>,
}

/// The launch that made a grid.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub parent: GridId,
    pub location: Location,
    pub is_continuation: bool,
}

impl Grid {
    pub fn new(place: usize, origin: Option<Origin>, inherited: Clock) -> Self {
        Self {
            place,
            member: None,
            origin,
            inherited,
            bequest: Clock::default(),
            children: Vec::new(),
            continuations: Vec::new(),
            absentee: None,
        }
    }
}

/// Some consecutive threads begin indices that are consecutive on the last axis.
pub(super) struct Birth {
    /// Of the first thread.
    pub stamp: Stamp,
    pub threads: u16,
    pub axes: u16,
    pub index: [u64; MAX_NOTE_VALUES],
}

/// What one thread knows, beyond what its whole block does. The arrays are by the family's scopes.
#[derive(Clone, Default)]
pub(super) struct ThreadClocks {
    pub known: Clock,
    /// What it knew at its last fence that released.
    pub fenced: [Clock; 3],
    /// What its relaxed reads would let a fence acquire.
    pub glimpsed: [Clock; 3],
}

/// A thread at a barrier, and the round of each loop that it is in there.
#[derive(Clone)]
pub(super) struct Arrival {
    pub stamp: Stamp,
    pub rounds: Vec<u32>,
}

pub(super) struct LiveBlock {
    pub id: BlockId,
    pub threads_left: u32,
    /// The time of its last barrier, or of its start.
    pub synced: Time,
    /// For each warp, the lanes that have left a stamp in a shadow since then.
    pub stamped: [Mask; WARP],
    /// Whether any thread did before then.
    pub has_older_stamps: bool,
    /// What all its threads know of other blocks.
    pub known: Clock,
    /// Empty until a thread needs its own.
    pub clocks: Vec<ThreadClocks>,
    /// When each thread began its present index. Empty in a thread kernel.
    pub born: Vec<Time>,
    pub shared: Vec<Array>,
    /// For each thread, the round of each loop that has a barrier.
    pub rounds: Vec<u32>,
    /// The first to come to the barrier that is filling, and how many have.
    pub arrival: Option<Arrival>,
    pub arrived: u32,
    /// The threads that have yet to leave the last barrier.
    pub departing: u32,
    /// For each warp, the lanes whose last deed was to return from a function with a barrier.
    pub excused: [Mask; WARP],
    /// A thread that ran off the end of the kernel.
    pub absentee: Option<Stamp>,
    pub poll: Option<Poll>,
    /// Its part of the ledger's bytes, other than its shadows'.
    pub bytes: usize,
}

impl LiveBlock {
    /// Makes what any of its threads knows known to all.
    pub fn pool_knowledge(&mut self) {
        for thread in &mut self.clocks {
            self.known.join(&std::mem::take(&mut thread.known));
        }
    }
}

impl Ledger {
    pub(super) fn begin_block(&mut self, id: BlockId, seat: &Seat) -> LiveBlock {
        let (Member { kernel, .. }, params) = (&*seat.member, &self.places[seat.place].params);
        let threads = kernel.block_size as usize;
        let mut bytes = size_of::<LiveBlock>() + kernel.shared_bytes(params);
        if !self.family.has_only_barriers {
            bytes += threads * size_of::<ThreadClocks>();
        }
        let array = |((handle, array), habit): ((_, &warploom_ir::SharedArray), _)| {
            let is_users = kernel
                .remarks
                .variables
                .contains_key(&Memory::Shared(handle));
            Array {
                shadow: Shadow::new(array.bytes(params), Some(habit), MemoryScope::Block),
                marks: is_users.then(|| Marks::unwritten(array.bytes(params))),
            }
        };
        let shared = Vec::from_iter(kernel.shared.iter().zip(&seat.member.shared).map(array));
        self.bytes += bytes + shadow_bytes(&shared);
        LiveBlock {
            id,
            threads_left: kernel.block_size,
            synced: self.tick(),
            stamped: [0; WARP],
            has_older_stamps: self.life == Life::Resident,
            known: Clock::default(),
            clocks: Vec::new(),
            born: Vec::new(),
            shared,
            rounds: vec![0; threads * seat.member.barrier_depth],
            arrival: None,
            arrived: 0,
            departing: 0,
            excused: [0; WARP],
            absentee: None,
            poll: None,
            bytes,
        }
    }

    pub(super) fn end_block(&mut self, mut block: LiveBlock) -> Result<(), Halt> {
        let grid = self.grid_of(block.id);
        let grid = &mut self.grids[grid as usize];
        if self.family.has_heirs {
            block.pool_knowledge();
            grid.bequest.join(&block.known);
        }
        grid.absentee = grid.absentee.or(block.absentee);
        self.bytes = (self.bytes).saturating_sub(block.bytes + shadow_bytes(&block.shared));
        match self.life == Life::Resident && self.findings.contains_key(&Some(block.id)) {
            true => Err(Halt),
            false => Ok(()),
        }
    }

    pub(super) fn map(&self) -> Map<'_> {
        Map {
            blocks: &self.blocks,
            grids: &self.grids,
            places: &self.places,
        }
    }

    pub(super) fn grid_of(&self, block: BlockId) -> GridId {
        self.blocks[block as usize].0
    }

    pub(super) fn place_of(&self, block: BlockId) -> &Place {
        &self.places[self.grids[self.grid_of(block) as usize].place]
    }

    pub(super) fn member_of(&self, block: BlockId) -> &Member {
        let member = &self.grids[self.grid_of(block) as usize].member;
        member.as_deref().expect("a block's grid has begun")
    }
}

/// The part of a ledger that says where each block is.
#[derive(Clone, Copy)]
pub(super) struct Map<'a> {
    pub blocks: &'a [(GridId, u32)],
    pub grids: &'a [Grid],
    pub places: &'a [Place],
}

impl Map<'_> {
    #[inline]
    pub fn distance(self, a: Stamp, b: Stamp) -> Distance {
        if a.block == b.block {
            let [a, b] = [a, b].map(|stamp| usize::from(stamp.thread) / WARP);
            return if a == b {
                Distance::Warp
            } else {
                Distance::Block
            };
        }
        let [a, b] = [a, b].map(|stamp| self.blocks[stamp.block as usize].0);
        let device = |grid: GridId| self.places[self.grids[grid as usize].place].device;
        match (a == b, device(a) == device(b)) {
            (true, _) => Distance::Grid,
            (false, true) => Distance::Device,
            (false, false) => Distance::System,
        }
    }
}

fn shadow_bytes(arrays: &[Array]) -> usize {
    arrays.iter().map(|array| array.shadow.bytes()).sum()
}
