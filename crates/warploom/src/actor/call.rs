//! A handler with its arguments bound.

use std::fmt;
use std::marker::PhantomData;

use super::device::cycle;
use crate::call::{Binder, Bound};
use crate::front::probe::any;
use crate::front::twin::{Callee, twin_of};
use crate::{Element, Thread};

/// What calling an [`#[actor]`](macro@crate::actor) on the host gives. Its messages are `M`s, its replies
/// are `R`s, and the states of all its actors are a `Data<S>`.
#[must_use = "no actor runs until this is given to `spawn`"]
pub struct ActorCall<M, R, S: ?Sized> {
    pub(super) bound: Bound,
    pub(super) mailbox: usize,
    types: PhantomData<fn(M, &S) -> R>,
}

/// The generic code that goes round a handler. [`cycle`] describes each function.
#[derive(Clone, Copy)]
pub(crate) struct Handler {
    pub begin: fn() -> Callee,
    pub finish: fn() -> Callee,
}

impl<M, R, S: ?Sized> ActorCall<M, R, S> {
    /// Sets how many messages may wait for each actor, from the host and other places, and as many
    /// again from its own place. By default that is 128.
    pub fn mailbox(self, messages: usize) -> Self {
        let mailbox = messages;
        Self { mailbox, ..self }
    }
}

impl Binder<Thread> {
    #[allow(missing_docs, reason = "only `#[actor]` calls it")]
    pub fn finish_actor<M: Element, R: Element, S: ?Sized>(self) -> ActorCall<M, R, S> {
        let handler = || Handler {
            begin: twin_of(|| cycle::begin::<M, R>::__kernel_call(any())),
            finish: twin_of(|| cycle::finish::<R>::__kernel_call(any(), any())),
        };
        ActorCall {
            bound: Bound {
                handler: Some(handler),
                ..self.finish().bound
            },
            mailbox: 128,
            types: PhantomData,
        }
    }
}

impl<M, R, S: ?Sized> Clone for ActorCall<M, R, S> {
    fn clone(&self) -> Self {
        let bound = self.bound.clone();
        Self { bound, ..*self }
    }
}

impl<M, R, S: ?Sized> fmt::Debug for ActorCall<M, R, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ActorCall({})", self.bound.name())
    }
}
