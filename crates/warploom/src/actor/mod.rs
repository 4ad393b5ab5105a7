//! Resident actors: kernels that keep a state and answer messages, with no launch for each.
//!
//! ```
//! use std::time::Duration;
//! use warploom::prelude::*;
//!
//! #[actor]
//! fn counter(me: Actor<u64>, total: &mut u64, step: u64) -> u64 {
//!     *total += step;
//!     *total
//! }
//!
//! let ctx = Context::new()?;
//! let counters = ctx.spawn(con(1), counter(&ctx.data(vec![0, 100])))?;
//! let timeout = Duration::from_secs(60);
//! counters[1].send(20, timeout)?;
//! assert_eq!(counters[1].ask(3, timeout)?, 123);
//! assert_eq!(counters.state(timeout)?.to_vec()?, [0, 123]);
//! # Ok::<(), warploom::Error>(())
//! ```
//!
//! [`#[actor]`](macro@crate::actor) makes a handler, which sees itself as an [`Actor`].
//! [`Context::spawn`](crate::Context::spawn) starts a group of [`Actors`] with it, and the host talks to
//! each through an [`ActorRef`].

mod call;
mod clock;
pub(crate) mod device;
mod envelope;
pub(crate) mod host;
mod memory;
mod timestamp;

pub use call::ActorCall;
pub(crate) use call::Handler;
pub use clock::Clock;
pub use device::{Actor, SendError};
pub use envelope::{ActorId, Envelope, Letter};
pub use host::{ActorRef, Actors, Reply, Status};
pub use timestamp::{Skew, Timestamp};

/// The most bytes in a message or a reply, as a kernel lays it out. An enum has room for all its
/// variants.
pub const MAX_MESSAGE_BYTES: usize = 256;
