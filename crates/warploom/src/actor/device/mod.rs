//! The kernel code of actors. Each block of a resident launch is one, and runs a [`cycle`] again and
//! again. All that it remembers is in memory, so the launch may end between any two.

#![allow(dead_code, reason = "of much of this, only the twin is used")]
#![allow(
    clippy::extra_unused_type_parameters,
    reason = "an intrinsic uses them"
)]

mod access;
pub(super) mod cycle;
mod inbound;
mod outbound;
mod time;

use std::fmt;
use std::marker::PhantomData;

use super::{ActorId, Envelope, Letter, Skew, Timestamp};
use crate::front::GroupOf;
use crate::front::value::Val;
use crate::lang::in_kernels_only;
use crate::{Element, Thread, device};
use access::{own_id, own_index, plan};

/// An actor whose messages are `M`s, as its handler sees it: the first parameter of an
/// [`#[actor]`](macro@crate::actor).
///
/// Every thread of its block runs the handler, and any of them may call these methods. So a message is
/// sent once for each thread that sends it.
#[derive(Clone, Copy, Debug)]
pub struct Actor<M>(PhantomData<M>);

/// Why [`Actor::send`] sent nothing.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Element)]
#[non_exhaustive]
pub enum SendError {
    /// There is no room for it yet.
    Full,
    /// The actor has stopped or failed, or is being drained.
    Stopped,
    /// The context has no actor with that id.
    Unknown,
    /// The actor takes messages of another type.
    WrongType,
}

#[device]
impl<M: Element> Actor<M> {
    /// The thread, for its block's ranks, barriers and collectives. Its launch has a block for each actor
    /// of the group, and a barrier across that needs a [broadcast](super::Actors::broadcast).
    #[intrinsic(|_, _| Ok(GroupOf::Launch.into()))]
    #[must_use]
    pub fn thread(self) -> Thread {
        in_kernels_only()
    }

    /// Its address.
    #[must_use]
    pub fn id(self) -> ActorId {
        own_id()
    }

    /// Its position in its group, from 0.
    #[must_use]
    pub fn index(self) -> usize {
        own_index()
    }

    /// The number of actors in its group.
    #[must_use]
    pub fn group_size(self) -> usize {
        self.thread().grid_dim().x
    }

    /// The address of the actor at a position in its group.
    #[must_use]
    pub fn peer(self, index: usize) -> ActorId {
        let actors = self.group_size();
        assert!(
            index < actors,
            "there is no peer {index} in a group of {actors}"
        );
        ActorId(plan().first_id + index as u32)
    }

    /// The envelope of the message being handled.
    #[intrinsic(|cx, arguments| cx.read(&arguments[0].pointee()))]
    #[must_use]
    pub fn envelope(self) -> Envelope {
        in_kernels_only()
    }

    /// Sends a message to any actor of the context, or to [`ActorId::HOST`]. It never waits.
    ///
    /// To an actor on the same device it goes through that device's memory. To any other the host
    /// relays it, and then `Full` means that this actor has too many on their way.
    pub fn send<T: Element>(self, to: ActorId, message: T) -> Result<(), SendError> {
        outbound::send(to, message, self.envelope().correlation)
    }

    /// Takes the next message that is waiting for this actor, so that the handler is not run for it.
    /// If the host asked it, the handler's result answers that too.
    pub fn try_recv(self) -> Option<Letter<M>> {
        inbound::try_recv::<M>(self.thread().block())
    }

    /// The time on its [clock](super::Clock), which is after the stamp of each message that it has
    /// received. The wall clock is read once for each run of the handler.
    #[must_use]
    pub fn now(self) -> Timestamp {
        time::now()
    }

    /// Stamps an event.
    pub fn tick(self) -> Timestamp {
        time::stamp(time::after(0))
    }

    /// Stamps the receipt of something that another clock has stamped. Messages need no such call.
    pub fn update(self, remote: Timestamp) -> Result<Timestamp, Skew> {
        remote.check(time::wall(), plan().max_skew)?;
        Ok(time::stamp(time::after(remote.time)))
    }
}

/// An actor's value is the envelope of the message being handled.
#[device]
#[intrinsic(|_, arguments: &[Val]| Ok(arguments[0].clone()))]
fn handling<M: Element>(envelope: Envelope) -> Actor<M> {
    in_kernels_only()
}

impl fmt::Display for SendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Full => "the mailbox is full",
            Self::Stopped => "the actor has stopped",
            Self::Unknown => "there is no such actor",
            Self::WrongType => "the actor takes messages of another type",
        })
    }
}

impl std::error::Error for SendError {}
