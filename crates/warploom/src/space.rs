//! The indices that an element kernel runs over.

use std::ops::Range;

use crate::call::First;

/// The indices of a [`parallel_for`](crate::Context::parallel_for), for a kernel whose first
/// parameter is an `I`. Each axis is a length or a range: `n`, `1..n`, `[rows, columns]` or
/// `[1..rows - 1, 1..columns - 1]`.
///
/// It is sealed: only Warploom implements it.
#[diagnostic::on_unimplemented(
    message = "this kernel cannot run over `{Self}`",
    label = "give a `usize` or a `start..end`, or an array with one for each axis",
    note = "a kernel that takes a `Thread` runs with `launch`"
)]
pub trait IndexSpace<I>: Sealed {}

/// The private side of [`IndexSpace`].
pub trait Sealed {
    /// The indices, with their type erased.
    fn __indices(self) -> Indices;
}

/// A box of indices.
#[derive(Clone, Debug)]
pub struct Indices {
    axes: usize,
    extent: [usize; 3],
    origin: Option<[usize; 3]>,
    /// If the outermost axis is runs with gaps between: the length of each, and the distance to the next.
    pub(crate) dealt: Option<[usize; 2]>,
}

impl Indices {
    pub(crate) fn extent(&self) -> &[usize] {
        &self.extent[..self.axes]
    }

    /// Those at these offsets on the outermost axis.
    pub(crate) fn outer_part(&self, offsets: Range<usize>) -> Self {
        let (mut extent, mut origin) = (self.extent, self.origin.unwrap_or_default());
        (extent[0], origin[0]) = (offsets.len(), origin[0] + offsets.start);
        Self {
            extent,
            origin: Some(origin),
            ..*self
        }
    }

    /// The first index on each axis, if they were given as ranges.
    pub(crate) fn origin(&self) -> Option<&[usize]> {
        self.origin.as_ref().map(|origin| &origin[..self.axes])
    }
}

impl IndexSpace<usize> for usize {}
impl IndexSpace<usize> for Range<usize> {}
impl<const N: usize> IndexSpace<[usize; N]> for [usize; N] where [usize; N]: First {}
impl<const N: usize> IndexSpace<[usize; N]> for [Range<usize>; N] where [usize; N]: First {}

impl Sealed for usize {
    fn __indices(self) -> Indices {
        [self].__indices()
    }
}

impl Sealed for Range<usize> {
    fn __indices(self) -> Indices {
        [self].__indices()
    }
}

impl<const N: usize> Sealed for [usize; N] {
    fn __indices(self) -> Indices {
        let extent = std::array::from_fn(|axis| *self.get(axis).unwrap_or(&1));
        Indices {
            axes: N,
            extent,
            origin: None,
            dealt: None,
        }
    }
}

impl<const N: usize> Sealed for [Range<usize>; N] {
    fn __indices(self) -> Indices {
        let origin = Some(std::array::from_fn(|axis| {
            self.get(axis).map_or(0, |range| range.start)
        }));
        Indices {
            origin,
            ..self.map(|range| range.len()).__indices()
        }
    }
}
