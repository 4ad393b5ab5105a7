//! A wait, as a future.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, Waker};

use parking_lot::Mutex;

use crate::flow::FlowHandle;
use crate::{Error, ErrorKind, Result, inside};

/// A result that is on its way, for any executor to await.
///
/// It took its turn among the tasks when it was made, so later tasks do not change it. It needs no
/// polling to make progress, and dropping it discards only the result.
///
/// ```
/// # use warploom::prelude::*;
/// async fn total(x: &Data<[u32]>) -> warploom::Result<u32> {
///     x.with_async(|x| x.iter().sum()).await
/// }
/// ```
#[must_use = "dropping it discards the result"]
pub struct Pending<T> {
    slot: Arc<Mutex<Slot<T>>>,
    /// So that its error is not logged as unread while it can still be read.
    _flow: FlowHandle,
}

enum Slot<T> {
    Waiting(Option<Waker>),
    Ready(Result<T>),
    Taken,
}

/// The sending side of a [`Pending`].
pub(crate) struct Promise<T>(Arc<Mutex<Slot<T>>>);

impl<T> Pending<T> {
    /// `start` arranges for the promise to be kept, or fails.
    pub(crate) fn new(flow: &FlowHandle, start: impl FnOnce(Promise<T>) -> Result<()>) -> Self {
        let slot = Arc::new(Mutex::new(Slot::Waiting(None)));
        if let Err(error) = inside::may_wait().and_then(|()| start(Promise(Arc::clone(&slot)))) {
            *slot.lock() = Slot::Ready(Err(error));
        }
        let _flow = flow.clone();
        Self { slot, _flow }
    }
}

impl<T> Promise<T> {
    /// Returns the result's error, which is also that of the task that made it.
    pub fn keep(&self, result: Result<T>) -> Result<()> {
        let outcome = result.as_ref().map(drop).map_err(Error::clone);
        let before = std::mem::replace(&mut *self.0.lock(), Slot::Ready(result));
        if let Slot::Waiting(Some(waker)) = before {
            waker.wake();
        }
        outcome
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Result<T>> {
        let mut slot = self.slot.lock();
        Poll::Ready(match std::mem::replace(&mut *slot, Slot::Taken) {
            Slot::Ready(result) => result.map_err(Error::read),
            Slot::Taken => Err(Error::new(
                ErrorKind::InvalidInput,
                "this future has been awaited",
            )),
            Slot::Waiting(_) => {
                *slot = Slot::Waiting(Some(cx.waker().clone()));
                return inside::may_wait()
                    .map(|()| Poll::Pending)
                    .unwrap_or_else(|e| Poll::Ready(Err(e)));
            }
        })
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}
