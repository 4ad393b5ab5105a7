//! The user's handle to a datum.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::call::{Extent, First};
use crate::flow::{Datum, FlowHandle};
use crate::{Array, Element, Error, ErrorKind, Result};

/// A cheap, clonable handle to values that kernels use: `Data<T>` for one, `Data<[T]>` for a row
/// of them, and `Data<Array<T, N>>` for two or three axes. Clones name the same values.
///
/// A read waits for the last task that writes the datum, and not for any submitted later. If that
/// task failed, or computed from data that a failed task wrote, the read returns the failure. The
/// datum is sound again once a task overwrites it, through [`Out`](crate::Out) or
/// [`Reduce`](crate::Reduce).
///
/// A datum keeps its context's place open, so it may outlive the [`Context`](crate::Context).
pub struct Data<T: ?Sized> {
    pub(crate) datum: Arc<Datum>,
    /// The length of each axis, and then 1s.
    pub(crate) shape: [usize; 3],
    flow: FlowHandle,
    contents: PhantomData<T>,
}

/// What a `Data` holds.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a reference to `{Self}`",
    label = "use an `Element`, or a slice or an `Array` of them",
    note = "for a type of your own, write `#[derive(Clone, Copy, Element)]`"
)]
pub trait Contents {
    /// The type of each element.
    type Element: Element;
    /// How a kernel learns its shape.
    const EXTENT: Extent;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Contents for T {
    type Element = T;
    const EXTENT: Extent = Extent::One;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Contents for [T] {
    type Element = T;
    const EXTENT: Extent = Extent::Slice;
}

#[diagnostic::do_not_recommend]
impl<T: Element, const AXES: usize> Contents for Array<T, AXES>
where
    [usize; AXES]: First,
{
    type Element = T;
    const EXTENT: Extent = Extent::Axes(AXES);
}

impl<T: ?Sized> Data<T> {
    pub(crate) fn new<E: Element>(flow: &FlowHandle, elements: Vec<E>) -> Self {
        Self {
            shape: [elements.len(), 1, 1],
            datum: Datum::holding(flow.id(), E::__encode(elements)),
            flow: flow.clone(),
            contents: PhantomData,
        }
    }

    fn count(&self) -> usize {
        self.shape
            .iter()
            .fold(1, |count, &len| count.saturating_mul(len))
    }

    fn read<E: Element>(&self) -> Result<Vec<E>> {
        E::__decode(self.count(), &|bytes| self.flow.read(&self.datum, bytes))
    }

    /// Another handle to the same datum.
    fn seen_as<U: ?Sized>(&self, shape: [usize; 3]) -> Data<U> {
        Data {
            datum: Arc::clone(&self.datum),
            shape,
            flow: self.flow.clone(),
            contents: PhantomData,
        }
    }
}

impl<T: Element> Data<T> {
    /// Waits for the value and returns it.
    pub fn get(&self) -> Result<T> {
        Ok(self.read()?[0])
    }
}

impl<T: Element> Data<[T]> {
    /// The number of elements. It never changes, and asking does not wait.
    pub fn len(&self) -> usize {
        self.count()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the elements and returns a copy of them.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.read()
    }

    /// A handle to the same elements, row by row, as an [`Array`] with two or three axes.
    pub fn reshape<const AXES: usize>(&self, shape: [usize; AXES]) -> Result<Data<Array<T, AXES>>>
    where
        Array<T, AXES>: Contents,
    {
        let array = self.seen_as(std::array::from_fn(|axis| *shape.get(axis).unwrap_or(&1)));
        if array.count() != self.len() {
            let message = format!(
                "cannot see {} elements as an array of shape {shape:?}",
                self.len()
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        Ok(array)
    }
}

impl<T: Element, const AXES: usize> Data<Array<T, AXES>> {
    /// The length of each axis. It never changes, and asking does not wait.
    pub fn shape(&self) -> [usize; AXES] {
        std::array::from_fn(|axis| self.shape[axis])
    }

    /// Waits for the elements and returns a copy of them, row by row.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.read()
    }

    /// A handle to the same elements, row by row, as a slice.
    pub fn flatten(&self) -> Data<[T]> {
        self.seen_as([self.count(), 1, 1])
    }
}

impl<T: ?Sized> Clone for Data<T> {
    fn clone(&self) -> Self {
        self.seen_as(self.shape)
    }
}

impl<T: ?Sized> fmt::Debug for Data<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Data<{}>({} bytes)", type_name::<T>(), self.datum.bytes)
    }
}
