//! How the host and kernels lay out what they share.
//!
//! | Memory | Holds |
//! |---|---|
//! | A device's *arena* | The directory of all the context's actors; each local actor's [`desk`], and its ring of mail from that device |
//! | A group's *mapped* words | For each actor, a few counts and then its rings to and from the host: an inbox, replies, letters, and parcels for other places |
//! | A device's *bells* | A mapped word for each group, which says that it may have mail from that device |
//!
//! # Rings
//!
//! A ring is a power of two of words, in which each *position* from 0 up has a word. That holds 32 bits
//! of a message, and above them the low bits of the position plus 1. So a reader knows of each word
//! whether it has come, and neither side needs a fence, a flag or a second trip across the bus. Nothing
//! is ever cleared. A writer waits for room by the reader's count of what it has taken.
//!
//! Each mapped word has one writer, but for a bell, to which kernels write only 1.

use std::any::TypeId;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{ActorId, Envelope, MAX_MESSAGE_BYTES, Timestamp};
use crate::front::layout::Layout;
use crate::{Element, device};

/// The most ids that a context gives, with the host's.
pub(super) const MOST_IDS: usize = 1 << 18;

/// The words of an actor's entry in the directory, which starts the arena.
pub(super) mod entry {
    pub const WORDS: usize = 8;
    /// How many messages its ring has been given, and whether it is [`CLOSED`].
    pub const GIVEN: usize = 0;
    /// How many it has taken.
    pub const TAKEN: usize = 1;
    /// The [`tag`](super::tag) of its messages, or 0 if there is no such actor.
    pub const TAG: usize = 2;
    /// Where its ring starts, or 0 if it is on another device.
    pub const RING: usize = 3;
    pub const RING_WORDS: usize = 4;
    pub const CAPACITY: usize = 5;
    pub const BELL: usize = 6;

    pub const CLOSED: u64 = 1 << 63;
}

/// The first of an actor's mapped words. The host and the device each have cache lines of their own.
pub(super) mod counts {
    /// A number that the host raises by 1 to hold the actor, and again to let it go.
    pub const HOLD: usize = 0;
    /// The words that the host has taken from each ring.
    pub const LETTERS_TAKEN: usize = 1;
    pub const PARCELS_TAKEN: usize = 2;
    /// The last `HOLD` that the actor has seen.
    pub const HOLD_SEEN: usize = 16;
    /// The messages that it has taken from its inbox.
    pub const INBOX_TAKEN: usize = 17;
    pub const WORDS: usize = 32;
}

#[device]
pub(super) fn is_held(hold: u64) -> bool {
    hold % 2 == 1
}

/// Where a ring is.
#[derive(Clone, Copy, Default, Element)]
pub(crate) struct Ring {
    pub start: usize,
    /// A power of two.
    pub words: usize,
}

#[device]
impl Ring {
    pub fn word(self, position: usize) -> usize {
        self.start + (position & (self.words - 1))
    }

    pub fn moved(self, by: usize) -> Self {
        let start = self.start + by;
        Self { start, ..self }
    }
}

/// The word that carries 32 bits at a position.
#[device]
pub(super) fn sealed(position: usize, half: u32) -> u64 {
    (position as u64 + 1) << 32 | u64::from(half)
}

/// Whether a word is that of this position, and not what an earlier lap left.
#[device]
pub(super) fn has_come(position: usize, word: u64) -> bool {
    (word >> 32) as u32 == (position + 1) as u32
}

/// What a launch tells its actors. The rings are those of the first.
#[derive(Clone, Copy, Default, Element)]
pub(crate) struct Plan {
    pub first_id: u32,
    pub bell: usize,
    /// Where the first desk is in the arena, and the words that each actor has there.
    pub desks: usize,
    pub desk_stride: usize,
    pub mail: Ring,
    pub mapped_stride: usize,
    pub inbox: Ring,
    pub replies: Ring,
    pub letters: Ring,
    pub parcels: Ring,
    pub max_skew: u64,
    /// The launch's number, from 1, and the wall clock at its start.
    pub launch: u64,
    pub wall: u64,
}

/// What an actor remembers from cycle to cycle, in words of the arena. It starts as zeros.
pub(super) mod desk {
    /// The last launch in which it has made a cycle.
    pub const LAUNCH: usize = 0;
    pub const CYCLES: usize = 1;
    /// The source of its last message.
    pub const FAVOURED: usize = 2;
    pub const HOLD: usize = 3;
    /// The messages that it has taken, from the host and then from its device.
    pub const TAKEN: usize = 4;
    /// Whether the next cycle has anything to tell the host, and how many asks it must answer.
    pub const IS_UNSETTLED: usize = 6;
    pub const ASKS: usize = 7;
    pub const CLOCK: usize = 8;
    pub const SENT: usize = 9;
    /// The words that it has written to its ring of replies.
    pub const REPLIED: usize = 10;
    /// The words that it has written to each other ring for the host, then those known to be taken.
    pub const LETTERS: usize = 12;
    pub const PARCELS: usize = 14;
    /// What its handler returned.
    pub const REPLY: usize = 16;
    pub const WORDS: usize = REPLY + super::MOST_HALVES;
}

/// The words of the largest message.
pub(super) const MOST_HALVES: usize = MAX_MESSAGE_BYTES / 4;

/// What a message asks of its receiver.
pub(super) mod purpose {
    pub const TELL: u32 = 0;
    pub const ASK: u32 = 1;
    /// It is to be handled by all the group at once, in a launch that has grid barriers.
    pub const GATHER: u32 = 2;
}

/// What comes before each message.
#[derive(Clone, Copy, Element)]
pub(crate) struct Head {
    pub time: u64,
    pub id: u64,
    pub correlation: u64,
    pub source: ActorId,
    pub purpose: u32,
}

#[device]
impl Head {
    pub const WORDS: usize = 8;

    pub fn envelope(self, destination: ActorId) -> Envelope {
        Envelope {
            source: self.source,
            destination,
            id: self.id,
            correlation: self.correlation,
            timestamp: Timestamp {
                time: self.time,
                node: self.source.0,
            },
        }
    }
}

/// What comes before the head, in the rings that carry messages of any type to the host.
#[derive(Clone, Copy, Element)]
pub(crate) struct Label {
    pub tag: u64,
    pub destination: ActorId,
    /// Of the message alone.
    pub words: u32,
}

impl Label {
    pub const WORDS: usize = 4;
}

/// What comes before a reply. One reply answers all the asks that a handler took.
#[derive(Clone, Copy, Element)]
pub(crate) struct Receipt {
    pub time: u64,
    pub asks: u64,
}

impl Receipt {
    pub const WORDS: usize = 4;
}

/// A number that stands for a type, and is not 0.
pub(crate) fn tag<T: 'static>() -> u64 {
    FxBuildHasher.hash_one(TypeId::of::<T>()).max(1)
}

/// The words of a ring that a value takes.
pub(crate) fn words_of(layout: &Layout) -> usize {
    layout.size().div_ceil(4)
}
