//! An actor's view of [the memory](crate::actor::memory) that it shares. The host has laid that out, so
//! no access needs a check.

use std::sync::atomic::Ordering::Relaxed;

use warploom_ir::{CycleEnd, Cycles, Input};

use crate::actor::ActorId;
use crate::actor::memory::{Plan, Ring, entry, has_come, sealed, words_of};
use crate::front::resident::{Store, Visit};
use crate::front::value::Val;
use crate::lang::in_kernels_only;
use crate::{Atomic, Element, SharedElement, device};

#[device]
#[intrinsic(|cx, _| Ok(cx.resident().plan.clone()))]
pub(super) fn plan() -> Plan {
    in_kernels_only()
}

/// Whether this launch is the one in which a whole group handles a broadcast.
#[device]
#[intrinsic(|cx, _| Ok(Val::constant(cx.resident().visit == Visit::Gathering)))]
pub(super) fn is_gathering() -> bool {
    in_kernels_only()
}

#[device]
#[intrinsic(|_, _| Ok(Val::Scalar(Input::BlockRank.into())))]
pub(super) fn own_index() -> usize {
    in_kernels_only()
}

#[device]
pub(super) fn own_id() -> ActorId {
    ActorId(plan().first_id + own_index() as u32)
}

/// A `u64` or an atomic one. `store` is a constant.
#[device]
#[intrinsic(|cx, arguments| cx.resident_word::<T>(&arguments[0], &arguments[1]))]
fn word<T: SharedElement>(store: Store, position: usize) -> &'static mut T {
    in_kernels_only()
}

#[device]
pub(super) fn atomic(store: Store, position: usize) -> &'static Atomic<u64> {
    word(store, position)
}

/// A word of the desk, while no other thread of the block changes it.
#[device]
pub(super) fn at_desk(position: usize) -> &'static mut u64 {
    word(Store::Arena, own_desk() + position)
}

/// A word of the desk, while the handler's threads may.
#[device]
pub(super) fn busy_desk(position: usize) -> &'static Atomic<u64> {
    atomic(Store::Arena, own_desk() + position)
}

#[device]
fn own_desk() -> usize {
    plan().desks + own_index() * plan().desk_stride
}

#[device]
pub(super) fn own_count(position: usize) -> &'static Atomic<u64> {
    atomic(Store::Mapped, own_index() * plan().mapped_stride + position)
}

/// This actor's, given the first actor's.
#[device]
pub(super) fn own_mapped(ring: Ring) -> Ring {
    ring.moved(own_index() * plan().mapped_stride)
}

#[device]
pub(super) fn own_mail() -> Ring {
    plan().mail.moved(own_index() * plan().desk_stride)
}

/// A word of the entry for an id that is within the directory.
#[device]
pub(super) fn listed(id: ActorId, position: usize) -> &'static Atomic<u64> {
    atomic(Store::Arena, id.0 as usize * entry::WORDS + position)
}

#[device]
pub(super) fn elapsed_nanos() -> u64 {
    *word::<u64>(
        Store::Cycles,
        own_index() * Cycles::STRIDE + Cycles::ELAPSED,
    )
}

#[device]
pub(super) fn end_cycle_as(end: u64) {
    atomic(Store::Cycles, own_index() * Cycles::STRIDE + Cycles::END).store(end, Relaxed);
}

pub(super) const IDLE: u64 = CycleEnd::Idle as u64;
pub(super) const WORKED: u64 = CycleEnd::Worked as u64;
pub(super) const UNFINISHED: u64 = CycleEnd::Unfinished as u64;

/// The words of a ring that a `T` takes.
#[device]
#[intrinsic(|_, _| Ok(Val::constant(words_of(&T::__layout()))))]
pub(super) fn words<T: Element>() -> usize {
    in_kernels_only()
}

/// Calls `each` with the number and the bits of each 32 of a value.
#[device]
#[intrinsic(|cx, arguments| cx.for_each_half(&T::__layout(), &arguments[0], &arguments[1]))]
pub(super) fn for_each_half<T: Element>(value: T, each: impl Fn(usize, u32)) {
    in_kernels_only()
}

/// The value of which `half` gives each 32 bits.
#[device]
#[intrinsic(|cx, arguments| cx.join_halves(&T::__layout(), &arguments[0]))]
pub(super) fn from_halves<T: Element>(half: impl FnMut(usize) -> u32) -> T {
    in_kernels_only()
}

/// Writes a value, and gives the position after it.
#[device]
pub(super) fn write<T: Element>(store: Store, ring: Ring, position: usize, value: T) -> usize {
    for_each_half(value, |n, half| {
        atomic(store, ring.word(position + n)).store(sealed(position + n, half), Relaxed);
    });
    position + words::<T>()
}

/// The value whose words `load` gives, if all have come. The first is at `position`.
#[device]
pub(super) fn unseal<T: Element>(position: usize, load: impl Fn(usize) -> u64) -> Option<T> {
    let mut is_whole = true;
    let value = from_halves::<T>(|n| {
        let word = load(n);
        is_whole &= has_come(position + n, word);
        word as u32
    });
    if is_whole { Some(value) } else { None }
}
