//! The host's handle to one actor.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;
use std::time::{Duration, Instant};

use super::codec::Codec;
use super::group::Group;
use super::postmaster::Tenancy;
use super::wait::{block, future};
use super::{Reply, Status};
use crate::actor::{ActorId, Envelope, Letter};
use crate::{Element, Error, ErrorKind, Result};

/// A handle to an actor whose messages are `M`s and whose replies are `R`s. Any thread may use it.
/// Dropping it neither waits nor stops the actor.
///
/// Each wait has a timeout, of which [`Duration::MAX`] is none, and most have a future for any executor.
/// The messages of one thread are handled in the order that they were sent, each once.
///
/// The [module](mod@crate::actor) has an example.
///
/// # Errors
///
/// A wait that runs out is a [`Timeout`](ErrorKind::Timeout). To send to an actor that has been stopped, or is
/// being drained, is [`Stopped`](ErrorKind::Stopped). If it has failed, the error is its fault.
pub struct ActorRef<M, R = ()> {
    pub(super) handle: Arc<Handle>,
    types: PhantomData<fn(M) -> R>,
}

/// Each actor has its own, so that threads which use different ones share no count.
pub(super) struct Handle {
    /// It is dropped first, so that the postmaster is as a rule the one to free the group's memory.
    pub group: Arc<Group>,
    pub index: usize,
    _tenancy: Arc<Tenancy>,
}

impl Handle {
    fn only(&self) -> Range<usize> {
        self.index..self.index + 1
    }

    fn id(&self) -> ActorId {
        ActorId(self.group.ids_of(self.only()).start)
    }

    pub fn timed_out(&self, verb: &str, timeout: Duration) -> Error {
        let (id, name) = (self.id(), self.group.name);
        let is_paused = self
            .group
            .with_post(self.index, |post| post.status == Status::Paused);
        let why = if is_paused { "; it is paused" } else { "" };
        let message = format!("{id} (`{name}`) did not {verb} within {timeout:?}{why}");
        Error::new(ErrorKind::Timeout, message)
    }

    fn full(&self) -> Error {
        let message = format!(
            "the mailbox of {} (`{}`) is full, with {} messages; wait for room, or spawn it with a \
             larger `mailbox`",
            self.id(),
            self.group.name,
            self.group.capacity
        );
        Error::new(ErrorKind::Full, message)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // The count is only a hint that the group may be retired, which takes each lock that matters.
        if self.group.handles.fetch_sub(1, Relaxed) == 1 {
            self.group.system.nudge();
        }
    }
}

const MAKE_ROOM: &str = "make room in its mailbox";

impl<M: Element, R: Element> ActorRef<M, R> {
    pub(super) fn new(group: &Arc<Group>, index: usize, tenancy: &Arc<Tenancy>) -> Self {
        group.handles.fetch_add(1, Relaxed);
        let handle = Handle {
            group: Arc::clone(group),
            index,
            _tenancy: Arc::clone(tenancy),
        };
        Self {
            handle: Arc::new(handle),
            types: PhantomData,
        }
    }

    /// Its address, for other actors to [send](crate::actor::Actor::send) to.
    #[must_use]
    pub fn id(&self) -> ActorId {
        self.handle.id()
    }

    /// What has become of it.
    #[must_use]
    pub fn status(&self) -> Status {
        let Handle { group, index, .. } = &*self.handle;
        match group.with_post(*index, |post| post.status.clone()) {
            Status::Failed(error) => Status::Failed(error.read()),
            status => status,
        }
    }

    /// Puts a message in its mailbox, unless that is [`Full`](ErrorKind::Full).
    pub fn try_send(&self, message: M) -> Result<Envelope> {
        let Handle { group, index, .. } = &*self.handle;
        let sent = group.send(*index, &group.letter(message), None);
        sent.unwrap_or_else(|| Err(self.handle.full()))
    }

    /// Puts a message in its mailbox, once there is room. After a timeout it has not been sent.
    pub fn send(&self, message: M, timeout: Duration) -> Result<Envelope> {
        let Handle { group, index, .. } = &*self.handle;
        let letter = group.letter(message);
        let sent = block(group, timeout, |waker| group.send(*index, &letter, waker));
        sent.unwrap_or_else(|| Err(self.handle.timed_out(MAKE_ROOM, timeout)))
    }

    /// [`send`](Self::send) as a future. The message goes at once if there is room, and otherwise when the
    /// future is polled and there is.
    pub fn send_async(
        &self,
        message: M,
    ) -> impl Future<Output = Result<Envelope>> + Send + use<M, R> {
        let Handle { group, index, .. } = &*self.handle;
        let letter = group.letter(message);
        let mut sent = group.send(*index, &letter, None);
        future(
            Arc::clone(&self.handle),
            self.handle.only(),
            move |actor, waker| {
                sent.take()
                    .or_else(|| actor.group.send(actor.index, &letter, Some(waker)))
            },
        )
    }

    /// Sends a message that is to be answered, unless its mailbox is [`Full`](ErrorKind::Full) or as many
    /// asks are unanswered.
    pub fn try_ask(&self, message: M) -> Result<Reply<R>> {
        let Handle { group, index, .. } = &*self.handle;
        let asked = group.ask(*index, &group.letter(message), None);
        let asked = asked.unwrap_or_else(|| Err(self.handle.full()))?;
        Ok(Reply::new(Arc::clone(&self.handle), asked))
    }

    /// Sends a message, and waits for what the handler's first thread returns. A timeout says whether the
    /// message has been sent.
    pub fn ask(&self, message: M, timeout: Duration) -> Result<R> {
        let Handle { group, index, .. } = &*self.handle;
        let (letter, mut left) = (group.letter(message), timeout);
        let asked = group.ask(*index, &letter, None).or_else(|| {
            let began = Instant::now();
            let asked = block(group, timeout, |waker| group.ask(*index, &letter, waker));
            left = timeout.saturating_sub(began.elapsed());
            asked
        });
        let asked = asked.unwrap_or_else(|| Err(self.handle.timed_out(MAKE_ROOM, timeout)))?;
        let reply = Reply::new(Arc::clone(&self.handle), asked).wait_for(left);
        reply.unwrap_or_else(|| Err(self.handle.timed_out("reply", timeout)))
    }

    /// [`ask`](Self::ask) as a future. The message goes as for [`send_async`](Self::send_async), and
    /// dropping the future after that discards only the reply.
    pub fn ask_async(&self, message: M) -> impl Future<Output = Result<R>> + Send + use<M, R> {
        let letter = self.handle.group.letter(message);
        let ask = move |actor: &Arc<Handle>, waker: Option<&Waker>| {
            let asked = actor.group.ask(actor.index, &letter, waker)?;
            Some(asked.map(|asked| Reply::new(Arc::clone(actor), asked)))
        };
        let mut asked = ask(&self.handle, None);
        let reply = future(
            Arc::clone(&self.handle),
            self.handle.only(),
            move |actor, waker| asked.take().or_else(|| ask(actor, Some(waker))),
        );
        async { reply.await?.await }
    }

    /// Waits for the next message that it has sent to [`ActorId::HOST`]. If that is not a `T`, this is an
    /// error and the message stays. Once it has stopped and none is left, that is the error.
    pub fn receive<T: Element>(&self, timeout: Duration) -> Result<Letter<T>> {
        let (actor, codec) = (&self.handle, Codec::of::<T>());
        let letter = block(&actor.group, timeout, |waker| {
            actor.group.receive(actor.only(), &codec, waker)
        });
        letter.unwrap_or_else(|| Err(actor.timed_out("send the host a message", timeout)))
    }

    /// [`receive`](Self::receive) as a future. Dropping it loses no message.
    pub fn receive_async<T: Element>(
        &self,
    ) -> impl Future<Output = Result<Letter<T>>> + Send + use<M, R, T> {
        let codec = Codec::of::<T>();
        future(
            Arc::clone(&self.handle),
            self.handle.only(),
            move |actor, waker| actor.group.receive(actor.only(), &codec, Some(waker)),
        )
    }

    /// Has it handle no more messages for now, and waits until its handler is not running. Its mailbox
    /// still takes them. After a timeout it pauses all the same, when it can.
    pub fn pause(&self, timeout: Duration) -> Result<()> {
        self.handle.group.require_open(self.handle.index)?;
        self.handle.group.pause(self.handle.only(), timeout)
    }

    /// Has it go on after a pause.
    pub fn resume(&self) -> Result<()> {
        self.handle.group.require_open(self.handle.index)?;
        self.handle.group.resume(self.handle.only());
        Ok(())
    }

    /// Closes its mailbox, and waits until its handler is not running. The asks that it has not answered
    /// fail, and what it has not handled is [undelivered](Self::take_undelivered). After a timeout it stops
    /// all the same, when it can. If it has failed, that is the error.
    pub fn stop(&self, timeout: Duration) -> Result<()> {
        self.handle.group.stop(self.handle.only(), timeout)?;
        self.require_no_failure()
    }

    /// Closes its mailbox, waits until it has handled all that is in that, and stops it. After a timeout
    /// it goes on draining, and this may be called again. If it has failed, that is the error.
    pub fn drain(&self, timeout: Duration) -> Result<()> {
        self.handle.group.drain(self.handle.only(), timeout)?;
        self.require_no_failure()
    }

    fn require_no_failure(&self) -> Result<()> {
        match self.status() {
            Status::Failed(error) => Err(error),
            _ => Ok(()),
        }
    }

    /// Takes the messages that it had not begun to handle when it stopped or failed, with each sender's
    /// in order.
    pub fn take_undelivered(&self) -> Result<Vec<Letter<M>>> {
        let Handle { group, index, .. } = &*self.handle;
        if !group.with_post(*index, |post| post.is_over()) {
            let message = format!(
                "{} (`{}`) may yet handle its messages; stop it first",
                self.id(),
                group.name
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        group.collect(*index)?;
        let letters = group.with_post(*index, |post| std::mem::take(&mut post.undelivered));
        Ok(letters
            .iter()
            .map(|letter| group.open_letter(self.id(), letter))
            .collect())
    }
}

impl<M, R> Clone for ActorRef<M, R> {
    fn clone(&self) -> Self {
        let handle = Arc::clone(&self.handle);
        Self { handle, ..*self }
    }
}

impl<M, R> fmt::Debug for ActorRef<M, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ActorRef({}, {})",
            self.handle.group.name,
            self.handle.id().0
        )
    }
}
