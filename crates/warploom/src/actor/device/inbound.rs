//! Taking messages. An actor has two sources: its inbox, which the host fills, and its device's mail.
//!
//! A count of what has been taken is stored only on a branch that the loaded words have decided, so it
//! cannot overtake those loads, and needs no fence.

use std::sync::atomic::Ordering::Relaxed;

use super::access::{
    UNFINISHED, atomic, busy_desk, end_cycle_as, listed, own_count, own_id, own_mail, own_mapped,
    plan, unseal, words,
};
use super::time;
use crate::actor::Letter;
use crate::actor::memory::{Head, counts, desk, entry, purpose};
use crate::front::resident::Store;
use crate::{Block, Element, device};

pub(super) const HOST: usize = 0;
pub(super) const DEVICE: usize = 1;

/// Where a source's message with this number starts.
#[device]
pub(super) fn position_of<M: Element>(number: u64) -> usize {
    number as usize * words::<(Head, M)>()
}

#[device]
pub(super) fn load(source: usize, position: usize) -> u64 {
    if source == HOST {
        atomic(Store::Mapped, own_mapped(plan().inbox).word(position)).load(Relaxed)
    } else {
        atomic(Store::Arena, own_mail().word(position)).load(Relaxed)
    }
}

/// Gives a source's senders the room of the messages that have been taken.
#[device]
pub(super) fn publish(source: usize, taken: u64) {
    if source == HOST {
        own_count(counts::INBOX_TAKEN).store(taken, Relaxed);
    } else {
        listed(own_id(), entry::TAKEN).store(taken, Relaxed);
    }
}

/// Puts right a count that has gone back.
#[device]
fn republish(source: usize) {
    let taken = busy_desk(desk::TAKEN + source).load(Relaxed);
    let published = if source == HOST {
        own_count(counts::INBOX_TAKEN).load(Relaxed)
    } else {
        listed(own_id(), entry::TAKEN).load(Relaxed)
    };
    if published < taken {
        publish(source, taken);
    }
}

/// Makes the next cycle [settle](super::cycle) up.
#[device]
pub(super) fn unsettle(head: Head) {
    busy_desk(desk::ASKS).fetch_add(u64::from(head.purpose == purpose::ASK), Relaxed);
    busy_desk(desk::IS_UNSETTLED).store(1, Relaxed);
    end_cycle_as(UNFINISHED);
}

/// Several threads may be here at once, and then the counts that they publish may arrive in any order.
/// One that has gone back hides room from the senders. Settling puts that right, and so does a thread
/// that finds nothing, as it may be waiting for those senders.
#[device]
pub(super) fn try_recv<M: Element>(block: Block) -> Option<Letter<M>> {
    // A loop over the sources would pass for one that waits.
    let Some((head, message)) = take::<M>(DEVICE).or_else(|| take::<M>(HOST)) else {
        if block.size() > 1 {
            republish(DEVICE);
            republish(HOST);
        }
        return None;
    };
    time::observe(head.time);
    unsettle(head);
    let envelope = head.envelope(own_id());
    Some(Letter { envelope, message })
}

/// A source's next letter that no other thread takes first.
#[device]
fn take<M: Element>(source: usize) -> Option<(Head, M)> {
    let taken = busy_desk(desk::TAKEN + source);
    let mut number = taken.load(Relaxed);
    loop {
        let first = position_of::<M>(number);
        let letter = unseal::<(Head, M)>(first, |n| load(source, first + n))?;
        if letter.0.purpose == purpose::GATHER {
            return None;
        }
        match taken.compare_exchange(number, number + 1, Relaxed, Relaxed) {
            Ok(_) => {
                publish(source, number + 1);
                return Some(letter);
            }
            Err(seen) => number = seen,
        }
    }
}
