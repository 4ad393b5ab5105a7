//! The queue of a task's nested launches: one buffer of words, with a header and then the records.
//!
//! Each kind of child has two *sides*, each with room for all that may be pending. While a wave runs
//! from one, new launches go to the other: children from its end downwards, and continuations on a
//! stack at its start, where they may wait for many waves.
//!
//! One atomic add gives a launch both its position and the first of its blocks, so the records are in
//! order of their blocks and a block finds its own by a search. Nothing reads a record in the wave
//! that writes it, so every atomic is relaxed.

use std::sync::atomic::Ordering::Relaxed;

use warploom_ir::Waves;

use super::max_pending;
use crate::front::family::{Through, When};
use crate::lang::in_kernels_only;
use crate::{Atomic, Dim3, Element, SharedElement, device};

/// The most kinds of child in one task.
pub(crate) const MOST_KINDS: usize = 64;

/// So that the words which launches change share no cache line with those that they only read.
const GAP: usize = 16;

pub(super) const WAVE: usize = Waves::BLOCKS + MOST_KINDS;
const SHELVES: usize = WAVE + Wave::__SCALARS;
pub(super) const PENDING: usize = SHELVES + MOST_KINDS * Shelf::__SCALARS + GAP;
const TALLIES: usize = PENDING + 1;

/// The words before the first record.
pub(crate) const HEADER: usize = TALLIES + 2 * MOST_KINDS + GAP;

/// The fixed facts about a kind of child.
#[derive(Clone, Copy, Element)]
pub(crate) struct Kind {
    /// From 0.
    pub number: usize,
    /// Where its first side starts.
    pub start: usize,
    /// The words of each record: a [`Head`], and then the arguments.
    pub words: usize,
}

/// The launches that are running, as the history numbers them.
#[derive(Clone, Copy, Element)]
pub(super) struct Wave {
    pub first_id: usize,
    pub launches: usize,
}

/// Where the records of one kind are. Only `steer` changes it.
#[derive(Clone, Copy, Element)]
pub(super) struct Shelf {
    /// Its part of the wave.
    pub wave: Wave,
    /// Where the first record of that is, and how far each is from the last, which may wrap.
    pub first: usize,
    pub step: usize,
    /// The side that new launches go to.
    pub open_side: usize,
    /// The continuations on each side, less those that this wave has launched.
    pub stacked: [usize; 2],
}

/// A number of launches, and of their blocks.
#[derive(Clone, Copy, Element)]
pub(crate) struct Tally(pub usize);

const LAUNCH_BITS: u32 = Waves::MOST_BLOCKS.leading_zeros();

#[device]
impl Tally {
    pub fn launches(self) -> usize {
        self.0 % (1 << LAUNCH_BITS)
    }

    pub fn blocks(self) -> usize {
        self.0 >> LAUNCH_BITS
    }

    /// With one launch more.
    pub fn and(self, blocks: usize) -> Self {
        Self(self.0 + (blocks << LAUNCH_BITS) + 1)
    }
}

/// The start of a record. By default each word costs a queue a megabyte, so some hold two numbers.
#[derive(Clone, Copy, Element)]
pub(crate) struct Head {
    /// The launches that come before it in its wave.
    before: Tally,
    x_and_y: usize,
    z_and_depth: usize,
    /// See `front::family::ancestry`.
    lineage: u64,
    /// The history's number for the launch that made it.
    parent: usize,
}

#[device]
impl Head {
    pub fn grid(&self) -> Dim3 {
        Dim3 {
            x: self.x_and_y % (1 << 32),
            y: self.x_and_y >> 32,
            z: self.z_and_depth % (1 << 32),
        }
    }

    pub fn depth(&self) -> usize {
        self.z_and_depth >> 32
    }

    pub fn parent(&self) -> usize {
        self.parent
    }

    /// The launches of its wave up to and including it.
    pub fn through(&self) -> Tally {
        self.before.and(volume(self.grid()))
    }
}

#[device]
fn volume(grid: Dim3) -> usize {
    grid.x * grid.y * grid.z
}

/// What lies at a word of the queue. `T` is made of 64-bit numbers.
#[device]
#[intrinsic(|cx, arguments| cx.overlay::<T>(Through::Queue, &arguments[0]))]
pub(super) fn at<T: SharedElement>(word: usize) -> &'static mut T {
    in_kernels_only()
}

/// The same, for words that do not change while this kernel runs.
#[device]
#[intrinsic(|cx, arguments| cx.overlay::<T>(Through::SettledQueue, &arguments[0]))]
fn settled<T: SharedElement>(word: usize) -> &'static T {
    in_kernels_only()
}

#[device]
impl Kind {
    pub(super) fn shelf(self) -> usize {
        SHELVES + self.number * Shelf::__SCALARS
    }

    /// The word that counts this wave's new launches.
    pub(super) fn tally(self, when: When) -> usize {
        TALLIES + 2 * self.number + when as usize
    }

    /// Where a side's record with this position from its start is.
    pub(super) fn record(self, side: usize, position: usize) -> usize {
        self.start + (side * max_pending() + position) * self.words
    }
}

/// Counts a launch as pending, and gives the number before it. If that is the limit or more, the
/// launch is refused, and `steer` puts the count right.
#[device]
pub(super) fn count_pending() -> usize {
    at::<Atomic<usize>>(PENDING).fetch_add(1, Relaxed)
}

/// Adds a launch that has been counted. Gives the word at which its arguments go, and whether a
/// [`Tally`] can count its blocks too. If not, there is no going back, and the thread must fault.
#[device]
pub(crate) fn push(
    kind: Kind,
    when: When,
    grid: Dim3,
    depth: usize,
    (lineage, parent): (u64, usize),
) -> (usize, bool) {
    let own = Tally(0).and(volume(grid));
    let before = Tally(at::<Atomic<usize>>(kind.tally(when)).fetch_add(own.0, Relaxed));
    let shelf = settled::<Shelf>(kind.shelf());
    let position = match when {
        When::Next => max_pending() - 1 - before.launches(),
        When::After => shelf.stacked[shelf.open_side % 2] + before.launches(),
    };
    let record = kind.record(shelf.open_side, position);
    *at(record) = Head {
        before,
        x_and_y: grid.x | grid.y << 32,
        z_and_depth: grid.z | depth << 32,
        lineage,
        parent,
    };
    let blocks_fit = before.blocks() + own.blocks() <= Waves::MOST_BLOCKS as usize;
    (record + Head::__SCALARS, blocks_fit)
}

/// The history's number for the root.
#[device]
pub(crate) fn root_id() -> usize {
    settled::<Wave>(WAVE).first_id
}

/// What a block of a wave learns of its own launch.
#[derive(Clone, Copy, Element)]
pub(crate) struct Found {
    /// The block's rank in that launch.
    pub block: usize,
    pub grid: Dim3,
    pub depth: usize,
    pub lineage: u64,
    /// The history's number for it.
    pub id: usize,
    /// The word at which its arguments are.
    pub arguments: usize,
}

/// Finds the launch that has this block of the wave.
#[device]
pub(crate) fn find(kind: Kind, block: usize) -> Found {
    let shelf = settled::<Shelf>(kind.shelf());
    let record = |launch: usize| shelf.first + launch * shelf.step;
    let starts_by = |launch: usize| settled::<Head>(record(launch)).before.blocks() <= block;
    let (launches, blocks) = (
        shelf.wave.launches,
        *settled::<usize>(Waves::BLOCKS + kind.number),
    );

    let mut low = block;
    if blocks > launches {
        // The guess is right if the launches are all of one size.
        let guess = (block / (blocks / launches.max(1)).max(1)).min(launches - 1);
        let mut high;
        (low, high) = if !starts_by(guess) {
            (0, guess)
        } else if guess + 1 < launches && starts_by(guess + 1) {
            (guess + 1, launches)
        } else {
            (guess, guess + 1)
        };
        while high - low > 1 {
            let middle = (low + high) / 2;
            if starts_by(middle) {
                low = middle;
            } else {
                high = middle;
            }
        }
    }
    let head = settled::<Head>(record(low));
    Found {
        block: block - head.before.blocks(),
        grid: head.grid(),
        depth: head.depth(),
        lineage: head.lineage,
        id: shelf.wave.first_id + low,
        arguments: record(low) + Head::__SCALARS,
    }
}
