//! The host's handle to a group of actors.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use warploom_hal::{Buffer, Direction, HostMemory};

use super::ActorRef;
use super::codec::Codec;
use super::group::Group;
use super::office::{copy, failure};
use super::postmaster::Tenancy;
use super::wait::{block, future};
use crate::actor::Letter;
use crate::flow::Initial;
use crate::{Contents, Data, Element, Error, ErrorKind, Result};

/// The actors of one [`spawn`](crate::Context::spawn), whose states are a `Data<S>`. It is a slice of
/// their [`ActorRef`]s, and is as cheap to clone and to drop.
///
/// Its methods are those of an `ActorRef`, for all the actors at once. They pass over any that have
/// stopped or failed.
pub struct Actors<M, R, S: ?Sized> {
    actors: Arc<[ActorRef<M, R>]>,
    states: PhantomData<fn(&S)>,
}

impl<M: Element, R: Element, S: Contents + ?Sized> Actors<M, R, S> {
    pub(super) fn new(group: Arc<Group>, tenancy: &Arc<Tenancy>) -> Self {
        Self {
            actors: group
                .all()
                .map(|index| ActorRef::new(&group, index, tenancy))
                .collect(),
            states: PhantomData,
        }
    }

    fn group(&self) -> &Group {
        &self.actors[0].handle.group
    }

    fn timed_out(&self, what: &str, timeout: Duration) -> Error {
        let message = format!(
            "the actors of `{}` did not {what} within {timeout:?}",
            self.group().name
        );
        Error::new(ErrorKind::Timeout, message)
    }

    /// Sends a message to each actor, once all have room. After a timeout it has been sent to none.
    ///
    /// Only in the handler of such a message may the group meet at a barrier. A handler that has one runs
    /// when all the actors have come to the message and none is paused, and a fault then stops them all.
    pub fn broadcast(&self, message: M, timeout: Duration) -> Result<()> {
        let (group, letter) = (self.group(), self.group().letter(message));
        let sent = block(group, timeout, |waker| group.broadcast(&letter, waker));
        sent.unwrap_or_else(|| Err(self.timed_out("all make room in their mailboxes", timeout)))
    }

    /// [`broadcast`](Self::broadcast) as a future, which sends as [`ActorRef::send_async`] does.
    pub fn broadcast_async(
        &self,
        message: M,
    ) -> impl Future<Output = Result<()>> + Send + use<M, R, S> {
        let (group, letter) = (self.group(), self.group().letter(message));
        let mut sent = group.broadcast(&letter, None);
        future(
            Arc::clone(&self[0].handle),
            group.all(),
            move |first, waker| {
                sent.take()
                    .or_else(|| first.group.broadcast(&letter, Some(waker)))
            },
        )
    }

    /// [`ActorRef::receive`], from any of them.
    pub fn receive<T: Element>(&self, timeout: Duration) -> Result<Letter<T>> {
        let (group, codec) = (self.group(), Codec::of::<T>());
        let letter = block(group, timeout, |waker| {
            group.receive(group.all(), &codec, waker)
        });
        letter.unwrap_or_else(|| Err(self.timed_out("send the host a message", timeout)))
    }

    /// [`receive`](Self::receive) as a future.
    pub fn receive_async<T: Element>(
        &self,
    ) -> impl Future<Output = Result<Letter<T>>> + Send + use<M, R, S, T> {
        let codec = Codec::of::<T>();
        future(
            Arc::clone(&self[0].handle),
            self.group().all(),
            move |first, waker| first.group.receive(first.group.all(), &codec, Some(waker)),
        )
    }

    /// [`ActorRef::pause`], for all of them.
    pub fn pause(&self, timeout: Duration) -> Result<()> {
        self.group().pause(self.group().all(), timeout)
    }

    /// [`ActorRef::resume`], for all of them.
    pub fn resume(&self) {
        self.group().resume(self.group().all());
    }

    /// [`ActorRef::stop`], for all of them.
    pub fn stop(&self, timeout: Duration) -> Result<()> {
        self.group().stop(self.group().all(), timeout)
    }

    /// [`ActorRef::drain`], for all of them. All their mailboxes close first, to each other too.
    pub fn drain(&self, timeout: Duration) -> Result<()> {
        self.group().drain(self.group().all(), timeout)
    }

    /// A copy of their states, for tasks or the host, from a moment at which no handler was running. It
    /// does not wait for messages that they have yet to begin. That of an actor which has failed is as its
    /// handler left it.
    #[track_caller]
    pub fn state(&self, timeout: Duration) -> Result<Data<S>> {
        let group = self.group();
        let (site, states) = (&group.site, &group.states);
        let bytes = Buffer::new(HostMemory::zeroed(states.bytes).map_err(failure(site))?);
        group.while_parked(timeout, || {
            // SAFETY: the copy is new and of the same size, and no launch is using the states.
            unsafe { copy(site, Direction::Download, &bytes, &states.buffer) }
                .map_err(failure(site))
        })?;
        Ok(Data::new(
            &group.system.flow,
            site,
            states.shape,
            Initial::Copied(bytes),
        ))
    }

    /// Waits for `states`, and gives the actors a copy of them at a moment when no handler is running.
    pub fn set_state(&self, states: &Data<S>, timeout: Duration) -> Result<()> {
        let (group, part) = (self.group(), states.as_part());
        let (site, own) = (&group.site, &group.states);
        if states.region.shape != own.shape {
            let [given, shape] =
                [&states.region.shape, &own.shape].map(|shape| &shape[3 - S::__EXTENT.axes()..]);
            let message = format!(
                "the states of `{}` have the shape {shape:?}, not {given:?}",
                group.name
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let bytes = Buffer::new(part.datum.flow.copy_out(&part)?);
        group.while_parked(timeout, || {
            // SAFETY: as in `state`.
            unsafe { copy(site, Direction::Upload, &bytes, &own.buffer) }.map_err(failure(site))
        })
    }
}

impl<M, R, S: ?Sized> Deref for Actors<M, R, S> {
    type Target = [ActorRef<M, R>];

    fn deref(&self) -> &Self::Target {
        &self.actors
    }
}

impl<'a, M, R, S: ?Sized> IntoIterator for &'a Actors<M, R, S> {
    type Item = &'a ActorRef<M, R>;
    type IntoIter = std::slice::Iter<'a, ActorRef<M, R>>;

    fn into_iter(self) -> Self::IntoIter {
        self.actors.iter()
    }
}

impl<M, R, S: ?Sized> Clone for Actors<M, R, S> {
    fn clone(&self) -> Self {
        let actors = Arc::clone(&self.actors);
        Self { actors, ..*self }
    }
}

impl<M, R, S: ?Sized> fmt::Debug for Actors<M, R, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let group = &self.actors[0].handle.group;
        write!(f, "Actors({}, {:?})", group.name, group.ids())
    }
}
