//! The answer to an ask, on its way.

use std::fmt;
use std::marker::PhantomData;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker};
use std::time::{Duration, Instant};

use super::actor_ref::Handle;
use super::messages::Attempt;
use super::wait::{block, spin};
use crate::actor::Envelope;
use crate::{Element, Error, ErrorKind, Result};

/// The reply to a message that has been sent with [`try_ask`](super::ActorRef::try_ask). Wait for it, or
/// await it on any executor. Its first poll may spin for 5 µs. Dropping it discards only the reply.
#[must_use = "dropping it discards the reply"]
pub struct Reply<R> {
    actor: Arc<Handle>,
    asked: Envelope,
    /// That of its answer, until that has been taken.
    key: Option<usize>,
    is_polled: bool,
    reply: PhantomData<fn() -> R>,
}

impl<R: Element> Reply<R> {
    pub(super) fn new(actor: Arc<Handle>, (asked, key): (Envelope, usize)) -> Self {
        Self {
            actor,
            asked,
            key: Some(key),
            is_polled: false,
            reply: PhantomData,
        }
    }

    /// The envelope of the message that was sent.
    #[must_use]
    pub fn envelope(&self) -> Envelope {
        self.asked
    }

    /// Waits for it. After a timeout it may be waited for again.
    pub fn wait(&mut self, timeout: Duration) -> Result<R> {
        let reply = self.wait_for(timeout);
        reply.unwrap_or_else(|| Err(self.actor.timed_out("reply", timeout)))
    }

    pub(super) fn wait_for(&mut self, timeout: Duration) -> Attempt<R> {
        let Self { actor, key, .. } = self;
        block(&actor.group, timeout, |waker| attempt(actor, key, waker))
    }
}

fn attempt<R: Element>(
    actor: &Handle,
    key: &mut Option<usize>,
    waker: Option<&Waker>,
) -> Attempt<R> {
    let Some(waiting) = *key else {
        return Some(Err(Error::new(
            ErrorKind::InvalidInput,
            "this reply has been taken",
        )));
    };
    let halves = actor.group.answer(actor.index, waiting, waker)?;
    *key = None;
    Some(halves.map(|halves| actor.group.types.reply.decode(&halves)))
}

impl<R: Element> Future for Reply<R> {
    type Output = Result<R>;

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Result<R>> {
        let Self {
            actor,
            key,
            is_polled,
            ..
        } = self.get_mut();
        let mut reply = attempt(actor, key, None);
        // Being woken takes many times as long as an answer that is next in line.
        if reply.is_none()
            && !mem::replace(is_polled, true)
            && actor.group.is_answering_one(actor.index)
        {
            reply = spin(Instant::now(), Duration::MAX, || attempt(actor, key, None));
        }
        let reply = reply.or_else(|| attempt(actor, key, Some(cx.waker())));
        reply.map_or(Poll::Pending, Poll::Ready)
    }
}

impl<R> Drop for Reply<R> {
    fn drop(&mut self) {
        if let Some(key) = self.key {
            self.actor.group.discard_answer(self.actor.index, key);
        }
    }
}

impl<R> fmt::Debug for Reply<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reply").field(&self.asked).finish()
    }
}
