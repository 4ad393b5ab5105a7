//! The user's handle to a datum.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::flow::{Datum, FlowHandle};
use crate::{Element, Error, ErrorKind, Result};

/// A cheap, clonable handle to values that kernels use: `Data<[T]>` for an array, `Data<T>` for a
/// scalar. Clones name the same values.
///
/// A read waits for the last task that writes the datum, and not for any submitted later. If that
/// task failed, or computed from data that a failed task wrote, the read returns the failure. The
/// datum is sound again once a task overwrites it, through [`Out`](crate::Out) or
/// [`Reduce`](crate::Reduce).
///
/// A datum keeps its context's place open, so it may outlive the [`Context`](crate::Context).
pub struct Data<T: ?Sized> {
    pub(crate) datum: Arc<Datum>,
    flow: FlowHandle,
    contents: PhantomData<T>,
}

impl<T: ?Sized> Data<T> {
    pub(crate) fn new<E: Element>(flow: &FlowHandle, elements: Vec<E>) -> Self {
        Self {
            datum: Datum::holding(flow.id(), elements),
            flow: flow.clone(),
            contents: PhantomData,
        }
    }

    fn read_into<E: Element>(&self, raw: &mut [E::Raw]) -> Result<()> {
        self.flow.read(&self.datum, bytemuck::cast_slice_mut(raw))
    }
}

impl<T: Element> Data<T> {
    /// Waits for the value and returns it.
    pub fn get(&self) -> Result<T> {
        let mut raw = [bytemuck::Zeroable::zeroed()];
        self.read_into::<T>(&mut raw)?;
        Ok(T::from_raw(raw[0]))
    }
}

impl<T: Element> Data<[T]> {
    /// The number of elements. It never changes, and asking does not wait.
    pub fn len(&self) -> usize {
        self.datum.bytes / size_of::<T>()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the elements and returns a copy of them.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut raw = bytemuck::try_zeroed_vec(self.len()).map_err(|()| {
            let message = format!("the host has no room for a copy of {self:?}");
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        self.read_into::<T>(&mut raw)?;
        Ok(raw.into_iter().map(T::from_raw).collect())
    }
}

impl<T: ?Sized> Clone for Data<T> {
    fn clone(&self) -> Self {
        Self {
            datum: Arc::clone(&self.datum),
            flow: self.flow.clone(),
            contents: PhantomData,
        }
    }
}

impl<T: ?Sized> fmt::Debug for Data<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Data<{}>({} bytes)", type_name::<T>(), self.datum.bytes)
    }
}
