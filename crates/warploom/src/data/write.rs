//! Tasks that overwrite data.
//!
//! Fills and copies are kernels, so a graph can hold them. Where no kernel could, because the data
//! does not fit the device, they are host tasks.

use super::{Contents, Data};
use crate::flow::Task;
use crate::front::MAX_PARAMS;
use crate::plan::Planner;
use crate::space::Sealed;
use crate::{Array, Element, Error, ErrorKind, Out, Partitioner, Result, kernel};

#[kernel]
fn fill<T: Element>(at: [usize; 3], value: T, into: Out<Array<T, 3>>) {
    into[at] = value;
}

#[kernel]
fn copy<T: Element>(at: [usize; 3], from: &Array<T, 3>, into: Out<Array<T, 3>>) {
    into[at] = from[at];
}

impl<T: Element> Data<T> {
    /// Submits a task that gives it a new value.
    pub fn set(&self, value: T) -> Result<()> {
        self.fill(value)
    }
}

/// These tasks run on the place of the context that made the datum, or a grid's first, and join no recording. For that,
/// see [`Context::fill`](crate::Context::fill) and [`Context::copy`](crate::Context::copy).
impl<C: Contents + ?Sized> Data<C> {
    /// Submits a task that gives each element this value.
    pub fn fill(&self, value: C::Element) -> Result<()> {
        self.flow.submit(self.fill_tasks(self.planner(), value)?)
    }

    /// Submits a task that copies in data of the same shape.
    pub fn copy_from(&self, from: &Self) -> Result<()> {
        self.flow.submit(self.copy_tasks(self.planner(), from)?)
    }

    /// Submits a task that gives the elements these values, row by row.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) unless there is one value for each element.
    pub fn write(&self, elements: Vec<C::Element>) -> Result<()> {
        let (given, len) = (elements.len(), self.region.len());
        if given != len {
            let message = format!(
                "cannot write {given} elements through a handle of size {len} to {}",
                self.datum.name
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let write = move |into: &mut [_]| into.copy_from_slice(&elements);
        self.flow.submit(
            self.planner()
                .host("write", self.as_array().output(), write)?,
        )
    }

    fn planner(&self) -> Planner<'_> {
        Planner::new(&self.flow, &self.datum.home, Partitioner::default())
    }

    fn as_array(&self) -> Data<Array<C::Element, 3>> {
        self.seen_as(self.region)
    }

    pub(crate) fn fill_tasks(&self, planner: Planner<'_>, value: C::Element) -> Result<Vec<Task>> {
        let (into, planner) = (self.as_array(), planner.for_copying(&[self.as_part()]));
        if C::Element::__SCALARS > MAX_PARAMS || planner.is_too_large(&[self.as_part()]) {
            return planner.host("fill", into.output(), move |into| into.fill(value));
        }
        planner.elements(&self.region.shape.__indices(), fill(value, &into).bound)
    }

    pub(crate) fn copy_tasks(&self, planner: Planner<'_>, from: &Self) -> Result<Vec<Task>> {
        if from.region.shape != self.region.shape {
            let axes = 3 - C::__EXTENT.axes();
            let message = format!(
                "cannot copy data of shape {:?} to data of shape {:?}",
                &from.region.shape[axes..],
                &self.region.shape[axes..]
            );
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let parts = [from.as_part(), self.as_part()];
        let (from, into) = (from.as_array(), self.as_array());
        let planner = planner.for_copying(&parts);
        if planner.is_too_large(&parts) {
            let data = (from.input(), into.output());
            return planner.host("copy", data, |(from, into)| into.copy_from_slice(from));
        }
        planner.elements(&self.region.shape.__indices(), copy(&from, &into).bound)
    }
}
