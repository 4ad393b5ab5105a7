//! Other handles to a datum's elements: some of them, or in another shape.

use std::fmt::Debug;
use std::ops::{Bound, Range, RangeBounds};

use super::{Contents, Data};
use crate::flow::{Initial, Region};
use crate::{Array, Element, Error, ErrorKind, Result};

fn refuse<T>(message: String) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidInput, message))
}

/// A range on each of three axes, from those on the last ones.
fn brick(ranges: &[Range<usize>]) -> [Range<usize>; 3] {
    let mut brick = [0..1, 0..1, 0..1];
    brick[3 - ranges.len()..].clone_from_slice(ranges);
    brick
}

impl<C: Contents + ?Sized> Data<C> {
    /// The part within a range on each of the last axes, unless one is out of range.
    #[track_caller]
    fn window(&self, ranges: &[Range<usize>]) -> Option<Self> {
        let brick = brick(ranges);
        let fits =
            |(range, len): (&Range<usize>, usize)| range.start <= range.end && range.end <= len;
        brick
            .iter()
            .zip(self.region.shape)
            .all(fits)
            .then_some(())?;
        if brick.iter().any(Range::is_empty) {
            // It shares no element with anything.
            let shape = brick.map(|range| range.len());
            return Some(Self::new(
                &self.flow,
                &self.datum.home,
                shape,
                Initial::Unspecified,
            ));
        }
        Some(self.seen_as(self.region.window(brick)))
    }

    fn out_of_range<T>(&self, part: impl Debug, shape: impl Debug) -> Result<T> {
        let name = &self.datum.name;
        refuse(format!(
            "{part:?} is out of range for a handle of size {shape:?} to {name}"
        ))
    }
}

impl<T: Element> Data<[T]> {
    /// A handle to a range of the elements. It is data like any other, and may be used beside the
    /// whole: tasks are ordered where their parts overlap, and only there.
    ///
    /// ```
    /// # use warploom::prelude::*;
    /// let ctx = Context::new()?;
    /// let x = ctx.data(vec![0; 5]);
    /// x.part(..2)?.fill(1)?;
    /// x.part(3..)?.fill(2)?; // does not wait for the first fill
    /// assert_eq!(x.to_vec()?, [1, 1, 0, 2, 2]);
    /// # Ok::<(), warploom::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) if the range is backwards, or ends beyond the elements.
    #[track_caller]
    pub fn part(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        let range = start..end;
        let part = self.window(std::slice::from_ref(&range));
        part.map_or_else(|| self.out_of_range(range, self.len()), Ok)
    }

    /// A handle to one of the elements, as a [part](Self::part) that is a scalar.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) if there is no such element.
    pub fn at(&self, index: usize) -> Result<Data<T>> {
        if index >= self.len() {
            return self.out_of_range(index, self.len());
        }
        Ok(self.seen_as(self.region.window([0..1, 0..1, index..index + 1])))
    }

    /// A handle to the same elements, row by row, as an [`Array`] with two or three axes.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) if the shape has another number of elements.
    pub fn reshape<const AXES: usize>(&self, shape: [usize; AXES]) -> Result<Data<Array<T, AXES>>>
    where
        Array<T, AXES>: Contents<Shape = [usize; AXES]>,
    {
        let region = Region::packed(self.region.start, Array::<T, AXES>::__axes(shape));
        if region.len() != self.len() {
            let len = self.len();
            return refuse(format!(
                "cannot see {len} elements as an array of shape {shape:?}"
            ));
        }
        Ok(self.seen_as(region))
    }
}

impl<T: Element, const AXES: usize> Data<Array<T, AXES>>
where
    Array<T, AXES>: Contents,
{
    /// A handle to the elements within a range on each axis, such as a tile of a matrix. Tasks are
    /// ordered where their parts overlap, and only there.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) if a range is backwards, or ends beyond its axis.
    #[track_caller]
    pub fn part(&self, ranges: [Range<usize>; AXES]) -> Result<Self> {
        let part = self.window(&ranges);
        part.map_or_else(|| self.out_of_range(ranges, self.shape()), Ok)
    }

    /// A handle to one of the elements, as a [part](Self::part) that is a scalar.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) if there is no such element.
    pub fn at(&self, index: [usize; AXES]) -> Result<Data<T>> {
        if index.iter().zip(self.shape()).any(|(&i, len)| i >= len) {
            return self.out_of_range(index, self.shape());
        }
        Ok(self.seen_as(self.region.window(brick(&index.map(|i| i..i + 1)))))
    }

    /// A handle to the same elements, row by row, as a slice.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) if it is a part with gaps between its rows.
    pub fn flatten(&self) -> Result<Data<[T]>> {
        if self.region.has_gaps() {
            return refuse(format!(
                "cannot see a {:?} part of {} as a slice, since its rows are not adjacent",
                self.shape(),
                self.datum.name
            ));
        }
        Ok(self.seen_as(Region::packed(self.region.start, [1, 1, self.region.len()])))
    }
}
