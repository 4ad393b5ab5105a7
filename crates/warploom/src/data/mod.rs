//! The user's handle to a datum, or to a part of one.

mod contents;
mod dependencies;
mod elements;
mod parts;
mod read;
mod write;

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use crate::flow::{Datum, FlowHandle, Initial, Origin, Part, Region, Site, Size};
use crate::{Array, Element, Error, ErrorKind, Result};
pub use contents::Contents;
pub use dependencies::{Dependencies, InOut, Input, Output};

/// A cheap, clonable handle to values that tasks use: `Data<T>` for one, `Data<[T]>` for a row of
/// them, and `Data<Array<T, N>>` for two or three axes. Clones name the same values. They have a
/// replica in each memory that needs one, and move when a task needs them.
///
/// A read waits for the last task that writes the values, or the graph that holds it, and no more. If
/// that task failed, or computed from data that a failed task wrote, the read returns the failure. The
/// values are sound again once a task overwrites them.
///
/// A datum keeps its context's places open, so it may outlive the [`Context`](crate::Context).
///
/// ```
/// # use warploom::prelude::*;
/// let ctx = Context::new()?;
/// let x: Data<[u8]> = ctx.data(vec![1, 2, 3, 4]);
/// let last: Data<u8> = x.at(3)?;
/// let square: Data<Array<u8, 2>> = x.reshape([2, 2])?;
/// last.set(9)?;
/// assert_eq!(square.part([0..2, 1..2])?.to_vec()?, [2, 9]);
/// # Ok::<(), warploom::Error>(())
/// ```
pub struct Data<T: ?Sized> {
    datum: Arc<Datum>,
    /// If it is empty the datum is weightless, and this is only a shape.
    pub(crate) region: Region,
    pub(crate) is_replicated: bool,
    flow: FlowHandle,
    contents: PhantomData<T>,
}

impl<C: Contents + ?Sized> Data<C> {
    /// The shape has been [counted](count).
    #[track_caller]
    pub(crate) fn new(
        flow: &FlowHandle,
        home: &Arc<Site>,
        shape: [usize; 3],
        initial: Initial,
    ) -> Self {
        let region = Region::packed(0, shape);
        let size = Size::new(region.len(), element_size::<C::Element>());
        Self::sized(flow, home, region, size, initial)
    }

    #[track_caller]
    pub(crate) fn sized(
        flow: &FlowHandle,
        home: &Arc<Site>,
        region: Region,
        size: Size,
        initial: Initial,
    ) -> Self {
        let origin = Origin::User(Location::caller());
        Self::of(flow, Datum::new(flow, home, size, origin, initial), region)
    }

    pub(crate) fn datum(&self) -> &Arc<Datum> {
        &self.datum
    }

    pub(crate) fn of(flow: &FlowHandle, datum: Arc<Datum>, region: Region) -> Self {
        Self {
            datum,
            region,
            is_replicated: false,
            flow: flow.clone(),
            contents: PhantomData,
        }
    }
}

pub(crate) fn element_size<T: Element>() -> usize {
    T::__layout().element().size()
}

/// The bytes of data with this shape, if there can be such.
pub(crate) fn count<C: Contents + ?Sized>(shape: C::Shape) -> Result<usize> {
    let len = Region::packed(0, C::__axes(shape)).len();
    let bytes = len.checked_mul(element_size::<C::Element>());
    bytes
        .filter(|&bytes| isize::try_from(bytes).is_ok())
        .ok_or_else(|| {
            let message =
                format!("cannot make data of shape {shape:?}: that is 2^63 bytes or more");
            Error::new(ErrorKind::OutOfMemory, message)
        })
}

impl<T: ?Sized> Data<T> {
    /// Names the whole datum, for errors, pictures and timelines.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        *self.datum.name.given.lock() = Some(name.into());
        self
    }

    /// A handle that gives each device of a grid a copy of its own to read. Otherwise they share one
    /// range, whose pages are divided among them. It changes nothing for a task that writes.
    #[must_use]
    pub fn replicated(&self) -> Self {
        Self {
            is_replicated: true,
            ..self.clone()
        }
    }

    /// What the flow knows it as.
    pub(crate) fn as_part(&self) -> Part {
        let datum = Arc::clone(&self.datum);
        match self.region.is_empty() {
            true => Part::whole(datum),
            false => Part {
                datum,
                region: self.region,
            },
        }
    }

    /// Another handle to the same datum.
    fn seen_as<U: ?Sized>(&self, region: Region) -> Data<U> {
        Data {
            datum: Arc::clone(&self.datum),
            region,
            is_replicated: self.is_replicated,
            flow: self.flow.clone(),
            contents: PhantomData,
        }
    }
}

impl<T: Element> Data<[T]> {
    /// The number of elements. It never changes, and asking does not wait.
    #[must_use]
    pub fn len(&self) -> usize {
        self.region.len()
    }

    /// Whether there are no elements.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T: Element, const AXES: usize> Data<Array<T, AXES>> {
    /// The length of each axis. It never changes, and asking does not wait.
    #[must_use]
    pub fn shape(&self) -> [usize; AXES] {
        std::array::from_fn(|axis| self.region.shape[3 - AXES + axis])
    }

    /// How many elements lie between neighbours on each axis, in every memory. Foreign code needs
    /// these for a [part](Self::part), which keeps those of the whole.
    #[must_use]
    pub fn strides(&self) -> [usize; AXES] {
        let [plane, row] = self.region.strides;
        std::array::from_fn(|axis| [plane, row, 1][3 - AXES + axis])
    }
}

impl<T: ?Sized> Clone for Data<T> {
    fn clone(&self) -> Self {
        self.seen_as(self.region)
    }
}

impl<T: ?Sized> fmt::Debug for Data<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Data<{}>({} bytes)",
            type_name::<T>(),
            self.as_part().bytes()
        )
    }
}
