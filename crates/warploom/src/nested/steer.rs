//! Chooses each wave, in a kernel of one thread.
//!
//! A wave is all the children that the last one launched or, if there are none, the deepest
//! continuations. So the launches of a wave have one depth, and a continuation runs only once nothing
//! deeper is left, which is all that it waits for. No launch need count its descendants.

use warploom_ir::Waves;

use super::history::{self, Subject};
use super::max_pending;
use super::queue::{Head, Kind, PENDING, Shelf, Tally, WAVE, Wave, at};
use crate::front::family::When;
use crate::{Dim3, device};

const NO_WAVE: Wave = Wave {
    first_id: 0,
    launches: 0,
};

/// Empties the queue, for a root with this grid.
#[device]
pub(crate) fn open(kinds: &[(Kind, Subject)], root: Subject, grid: Dim3) {
    for &(kind, _) in kinds {
        *at(kind.shelf()) = Shelf {
            wave: NO_WAVE,
            first: 0,
            step: 0,
            open_side: 0,
            stacked: [0; 2],
        };
        *at(kind.tally(When::Next)) = [Tally(0); 2];
    }
    *at(PENDING) = 0_usize;
    *at(WAVE) = history::begin_root(root, grid);
}

#[device]
pub(crate) fn steer(kinds: &[(Kind, Subject)]) {
    history::complete(*at(WAVE));
    let (mut has_children, mut deepest) = (false, 0);
    for &(kind, _) in kinds {
        let shelf = at::<Shelf>(kind.shelf());
        shelf.stacked[shelf.open_side % 2] += take(kind, When::After).launches();
        has_children |= at::<Tally>(kind.tally(When::Next)).launches() > 0;
        deepest = deepest.max(level(kind, 0)).max(level(kind, 1));
    }

    let (mut launches, mut pending) = (0, 0);
    for &(kind, _) in kinds {
        let wave = if has_children {
            release_children(kind)
        } else {
            release_continuations(kind, deepest)
        };
        let shelf = at::<Shelf>(kind.shelf());
        shelf.wave.launches = wave.launches();
        *at(Waves::BLOCKS + kind.number) = wave.blocks();
        launches += wave.launches();
        pending += shelf.stacked[0] + shelf.stacked[1];
    }
    *at(PENDING) = pending;
    *at(Waves::MORE) = launches;
    let when = if has_children {
        When::Next
    } else {
        When::After
    };
    *at(WAVE) = history::begin_wave(kinds, launches, when);
}

/// The launches that the last wave made, which are no longer counted afterwards.
#[device]
fn take(kind: Kind, when: When) -> Tally {
    std::mem::replace(at(kind.tally(when)), Tally(0))
}

/// The record on top of a side's stack, which is not empty.
#[device]
fn top(kind: Kind, side: usize) -> &'static Head {
    at(kind.record(side, at::<Shelf>(kind.shelf()).stacked[side] - 1))
}

/// One more than the depth of a side's deepest continuations, or 0 if it has none.
#[device]
fn level(kind: Kind, side: usize) -> usize {
    match at::<Shelf>(kind.shelf()).stacked[side] {
        0 => 0,
        _ => top(kind, side).depth() + 1,
    }
}

#[device]
fn release_children(kind: Kind) -> Tally {
    let shelf = at::<Shelf>(kind.shelf());
    shelf.first = kind.record(shelf.open_side, max_pending() - 1);
    shelf.step = kind.words.wrapping_neg();
    shelf.open_side ^= 1;
    take(kind, When::Next)
}

/// The continuations of one depth all came from one wave, so they lie together on one side.
#[device]
fn release_continuations(kind: Kind, deepest: usize) -> Tally {
    let side = usize::from(level(kind, 1) == deepest);
    if deepest == 0 || level(kind, side) != deepest {
        return Tally(0);
    }
    let (wave, shelf) = (top(kind, side).through(), at::<Shelf>(kind.shelf()));
    shelf.stacked[side] -= wave.launches();
    shelf.first = kind.record(side, shelf.stacked[side]);
    shelf.step = kind.words;
    shelf.open_side = side ^ 1;
    wave
}
