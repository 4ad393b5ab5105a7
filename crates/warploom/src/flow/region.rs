//! Which elements of a datum something touches.

use std::ops::Range;

use warploom_hal::Rows;

/// Planes of rows of elements. One with fewer axes has 1s for the outer ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// The first element's index in the datum.
    pub start: usize,
    pub shape: [usize; 3],
    /// The distance from one plane to the next, and from one row to the next.
    pub strides: [usize; 2],
}

impl Region {
    pub fn row(span: Range<usize>) -> Self {
        Self::packed(span.start, [1, 1, span.len()])
    }

    /// Elements with no gaps between them.
    pub fn packed(start: usize, shape: [usize; 3]) -> Self {
        let strides = [shape[1].saturating_mul(shape[2]), shape[2]];
        Self {
            start,
            shape,
            strides,
        }
    }

    /// The part of this within a range on each axis.
    pub fn window(&self, [planes, rows, columns]: [Range<usize>; 3]) -> Self {
        let [plane, row] = self.strides;
        Self {
            start: self.start + planes.start * plane + rows.start * row + columns.start,
            shape: [planes.len(), rows.len(), columns.len()],
            strides: self.strides,
        }
    }

    /// The number of elements, or `usize::MAX` if there are more.
    pub fn len(&self) -> usize {
        self.shape.into_iter().fold(1, usize::saturating_mul)
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// From its first element to its last, with any gaps. It is not empty.
    pub fn span(&self) -> Range<usize> {
        let ([planes, rows, columns], [plane, row]) = (self.shape, self.strides);
        self.start..self.start + (planes - 1) * plane + (rows - 1) * row + columns
    }

    pub fn has_gaps(&self) -> bool {
        !self.is_empty() && self.span().len() != self.len()
    }

    /// Its bytes, in as few rows as can be.
    pub fn rows(&self, element_size: usize) -> Rows {
        if !self.has_gaps() {
            return Rows::one(self.len() * element_size);
        }
        Rows {
            bytes: self.shape[2] * element_size,
            counts: [self.shape[0], self.shape[1]],
            pitches: self.strides.map(|stride| stride * element_size),
        }
    }

    /// Its runs of consecutive elements, in order.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (start, rows) = (self.start, self.rows(1));
        (rows.offsets()).map(move |offset| start + offset..start + offset + rows.bytes)
    }

    /// Whether they share an element. Neither is empty.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.span(), other.span());
        if ours.end <= theirs.start || theirs.end <= ours.start {
            return false;
        }
        let mut theirs = other.runs().peekable();
        self.runs().any(|run| {
            while theirs.next_if(|next| next.end <= run.start).is_some() {}
            theirs.peek().is_some_and(|next| next.start < run.end)
        })
    }
}

/// Whether all of `inner` is within `outer`.
pub(super) fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Sorts spans, each of some owner, and joins those of one owner that overlap.
pub(super) fn join_spans<T>(spans: &mut Vec<(T, Range<usize>)>, owner: impl Fn(&T) -> u64) {
    spans.sort_unstable_by_key(|(of, span)| (owner(of), span.start));
    spans.dedup_by(|(of, span), (of_kept, kept)| {
        let is_joined = owner(of) == owner(of_kept) && span.start < kept.end;
        if is_joined {
            kept.end = kept.end.max(span.end);
        }
        is_joined
    });
}
