//! The host's side of actors.
//!
//! A context has a [`System`](system::System), with an [`Office`](office::Office) on each device that has
//! actors. A [`Group`](group::Group) is one kernel, and a [`Post`](post::Post) for each of its actors.
//!
//! A thread that sends or waits does the work itself: it writes the ring, launches the group if that is
//! parked, and reads the reply. The [`postmaster`] does what nobody is waiting to do.

mod actor_ref;
mod actors;
mod codec;
mod control;
mod demand;
mod group;
mod messages;
mod office;
mod post;
mod postmaster;
mod reply;
mod residence;
mod ring;
mod spawn;
mod system;
mod wait;

pub use actor_ref::ActorRef;
pub use actors::Actors;
pub use post::Status;
pub(crate) use postmaster::ContextTenancy;
pub use reply::Reply;
pub(super) use ring::Word;

use super::MAX_MESSAGE_BYTES;
use super::memory::Plan;
use crate::Element;
use crate::front::layout::Layout;

pub(crate) fn plan_layout() -> Layout {
    Plan::__layout()
}

/// Why a type cannot be a message.
pub(crate) fn oversized(name: &str, bytes: usize) -> String {
    format!(
        "a `{name}` takes {bytes} bytes, and a message or a reply has at most {MAX_MESSAGE_BYTES}; \
         send it in parts, or send an index into data that the actor has"
    )
}
