//! Reading data on the host.

use std::sync::Arc;

use super::elements::Elements;
use super::{Contents, Data};
use crate::flow::{Side, Span, Task, Work, caught};
use crate::{Array, Element, Pending, Result};
use parking_lot::Mutex;

impl<C: Contents + ?Sized> Data<C> {
    /// Waits for the values and lends them to `borrow`, with no copy if they are adjacent numbers.
    /// Tasks that write them are held until it returns, so it may neither wait nor submit.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// let x = Context::new()?.data(vec![1, 2, 3]);
    /// assert_eq!(x.with(|x| x.iter().sum::<i32>())?, 6);
    /// # Ok::<(), warploom::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The failure of the task that wrote the values, or of one that it depended on.
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if nothing has written them, or if the caller is
    /// a closure that may not wait.
    pub fn with<R>(&self, borrow: impl FnOnce(&C::Host) -> R) -> Result<R> {
        self.read(|elements| Ok(borrow(C::__host(elements.get()))))
    }

    /// [`with`](Self::with) as a future. `borrow` runs on a host thread.
    pub fn with_async<R: Send + 'static>(
        &self,
        borrow: impl FnOnce(&C::Host) -> R + Send + 'static,
    ) -> Pending<R> {
        self.read_async(|elements| Ok(borrow(C::__host(elements.get()))))
    }

    fn reading(&self, work: Work) -> Task {
        Task::reading(self.as_part(), work)
    }

    fn read<R>(&self, take: impl FnOnce(Elements<C::Element>) -> Result<R>) -> Result<R> {
        // SAFETY: the span is this data's, lent for reading until `take` returns.
        let take = |spans: &[Span]| take(unsafe { Elements::of(&spans[0], self.region.len()) }?);
        self.flow.lend(&self.reading(Work::Loan(Side::Host)), take)
    }

    fn read_async<R: Send + 'static>(
        &self,
        take: impl FnOnce(Elements<C::Element>) -> Result<R> + Send + 'static,
    ) -> Pending<R> {
        let (take, len) = (Mutex::new(Some(take)), self.region.len());
        Pending::new(&self.flow, |promise| {
            let body = move |spans: Result<&[Span]>| {
                let take = take.lock().take().expect("it is not in a recording");
                // SAFETY: the span is this data's, and the task reads it until `take` returns.
                let elements = spans.and_then(|spans| unsafe { Elements::of(&spans[0], len) });
                promise.keep(caught("read", || take(elements?)))
            };
            self.flow
                .submit(vec![self.reading(Work::Host(Arc::new(body)))])
        })
    }
}

impl<T: Element> Data<T> {
    /// Waits for the value and returns it.
    ///
    /// # Errors
    ///
    /// As for [`with`](Self::with).
    pub fn get(&self) -> Result<T> {
        self.with(|&value| value)
    }

    /// [`get`](Self::get) as a future.
    pub fn get_async(&self) -> Pending<T> {
        self.with_async(|&value| value)
    }
}

impl<T: Element> Data<[T]> {
    /// Waits for the elements and returns a copy of them.
    ///
    /// # Errors
    ///
    /// As for [`with`](Self::with).
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.read(Elements::into_vec)
    }

    /// [`to_vec`](Self::to_vec) as a future.
    pub fn to_vec_async(&self) -> Pending<Vec<T>> {
        self.read_async(Elements::into_vec)
    }
}

impl<T: Element, const AXES: usize> Data<Array<T, AXES>> {
    /// Waits for the elements and returns a copy of them, row by row.
    ///
    /// # Errors
    ///
    /// As for [`with`](Self::with).
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.seen_as::<[T]>(self.region).to_vec()
    }

    /// [`to_vec`](Self::to_vec) as a future.
    pub fn to_vec_async(&self) -> Pending<Vec<T>> {
        self.seen_as::<[T]>(self.region).to_vec_async()
    }
}
