//! Sending. A sender first reserves room with one compare-exchange, and only then writes, so a full
//! ring is never overwritten and a refused message leaves no trace.

use std::sync::atomic::Ordering::Relaxed;

use super::access::{atomic, busy_desk, listed, own_count, own_id, own_mapped, plan, words, write};
use super::inbound::position_of;
use super::{SendError, time};
use crate::actor::ActorId;
use crate::actor::memory::{Head, Label, MOST_IDS, Ring, counts, desk, entry, purpose, tag};
use crate::front::resident::Store;
use crate::front::value::Val;
use crate::lang::in_kernels_only;
use crate::{Element, device};

/// The tag of a type that this kernel sends, for which its rings to the host then have room.
#[device]
#[intrinsic(|cx, _| {
    cx.note_sent(&T::__layout(), std::any::type_name::<T>())?;
    Ok(Val::constant(tag::<T>()))
})]
fn tag_of_sent<T: Element>() -> u64 {
    in_kernels_only()
}

#[device]
pub(super) fn send<T: Element>(to: ActorId, message: T, correlation: u64) -> Result<(), SendError> {
    let tag = tag_of_sent::<T>();
    let (mut ring, mut written, mut taken) = (plan().letters, desk::LETTERS, counts::LETTERS_TAKEN);
    if to != ActorId::HOST {
        if to.0 as usize >= MOST_IDS {
            return Err(SendError::Unknown);
        }
        // All are loaded before any is used, so that they cost one trip to memory.
        let look_up = |position| listed(to, position).load(Relaxed);
        let (its_tag, given, its_taken) = (
            look_up(entry::TAG),
            look_up(entry::GIVEN),
            look_up(entry::TAKEN),
        );
        let (start, words) = (
            look_up(entry::RING) as usize,
            look_up(entry::RING_WORDS) as usize,
        );
        let (capacity, bell) = (look_up(entry::CAPACITY), look_up(entry::BELL) as usize);
        if its_tag == 0 {
            return Err(SendError::Unknown);
        } else if its_tag != tag {
            return Err(SendError::WrongType);
        } else if given >= entry::CLOSED {
            return Err(SendError::Stopped);
        } else if start != 0 && words != 0 {
            let number = reserve_mail(to, given, its_taken + capacity)?;
            let letter = (new_head(correlation), message);
            write(
                Store::Arena,
                Ring { start, words },
                position_of::<T>(number),
                letter,
            );
            atomic(Store::Bells, bell).store(1, Relaxed);
            return Ok(());
        }
        (ring, written, taken) = (plan().parcels, desk::PARCELS, counts::PARCELS_TAKEN);
    }

    let label = Label {
        tag,
        destination: to,
        words: words::<T>() as u32,
    };
    let size = Label::WORDS + Head::WORDS + words::<T>();
    let position = reserve_for_host(written, taken, size as u64, ring.words as u64)?;
    let ring = own_mapped(ring);
    let position = write(
        Store::Mapped,
        ring,
        position as usize,
        (label, new_head(correlation)),
    );
    write(Store::Mapped, ring, position, message);
    Ok(())
}

#[device]
fn new_head(correlation: u64) -> Head {
    Head {
        time: time::after(0),
        id: busy_desk(desk::SENT).fetch_add(1, Relaxed) + 1,
        correlation,
        source: own_id(),
        purpose: purpose::TELL,
    }
}

/// The number of a message for another actor, which is below `end`. `given` is a guess at it.
#[device]
fn reserve_mail(to: ActorId, mut given: u64, end: u64) -> Result<u64, SendError> {
    while given < end {
        match listed(to, entry::GIVEN).compare_exchange(given, given + 1, Relaxed, Relaxed) {
            Ok(number) => return Ok(number),
            Err(seen) => given = seen,
        }
    }
    Err(if given >= entry::CLOSED {
        SendError::Stopped
    } else {
        SendError::Full
    })
}

/// The position of `size` words in a ring to the host. The host's count is across the bus, so the desk
/// keeps a copy, which is renewed only when the ring seems to be full.
#[device]
fn reserve_for_host(written: usize, taken: usize, size: u64, room: u64) -> Result<u64, SendError> {
    let (written, copy) = (busy_desk(written), busy_desk(written + 1));
    let reserve = |taken: u64| {
        let fits = |position: u64| (position + size <= taken + room).then_some(position + size);
        written.fetch_update(Relaxed, Relaxed, fits)
    };
    if let Ok(position) = reserve(copy.load(Relaxed)) {
        return Ok(position);
    }
    let taken = own_count(taken).load(Relaxed);
    copy.fetch_max(taken, Relaxed);
    reserve(taken).map_err(|_| SendError::Full)
}
