//! What travels with each message.

use std::fmt;

use super::Timestamp;
use crate::{Element, device};

/// The address of an actor in its context. It may be put in a message, a state or an argument, and is
/// never given to another actor.
#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Element)]
pub struct ActorId(pub(super) u32);

#[device]
impl ActorId {
    /// The host, which [receives](super::ActorRef::receive) messages of any type.
    pub const HOST: Self = Self(0);

    /// Its number. Those of a group are consecutive.
    #[must_use]
    pub fn number(self) -> u32 {
        self.0
    }
}

impl fmt::Display for ActorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::HOST => f.write_str("the host"),
            Self(number) => write!(f, "actor {number}"),
        }
    }
}

impl fmt::Debug for ActorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ActorId({})", self.0)
    }
}

/// Who sent a message, to whom, why and when.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Element)]
#[non_exhaustive]
pub struct Envelope {
    /// The sender.
    pub source: ActorId,
    /// The receiver.
    pub destination: ActorId,
    /// The number of the message among all that its source has sent, from 1.
    pub id: u64,
    /// The id of the host's message that it stems from. What a handler sends has that of the message
    /// being handled.
    pub correlation: u64,
    /// Its source's clock, at the send.
    pub timestamp: Timestamp,
}

/// A message in its envelope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Element)]
#[non_exhaustive]
pub struct Letter<M: Element> {
    /// Where it comes from.
    pub envelope: Envelope,
    /// What it says.
    pub message: M,
}
