//! The methods of slices and arrays.

use std::array::IntoIter;
use std::cmp::Ordering;
use std::slice::{
    Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, SliceIndex, Windows,
};

use warploom_macros::{built_in, device};

use crate::Element;
use crate::front::lower::{Bounds, Lowered, Lowering, Pieces, Walk};
use crate::front::value::Val;

#[built_in(__Slices)]
impl<T> [T] {
    #[intrinsic(|cx, arguments| Ok(cx.view(&arguments[0].pointee())?.len().into()))]
    fn len(&self) -> usize {}

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[intrinsic(walk)]
    fn iter(&self) -> Iter<'_, T> {}

    #[intrinsic(walk)]
    fn iter_mut(&mut self) -> IterMut<'_, T> {}

    fn chunks(&self, len: usize) -> Chunks<'_, T> {
        pieces(self, self.len().div_ceil(nonzero(len)), len, len)
    }

    fn chunks_mut(&mut self, len: usize) -> ChunksMut<'_, T> {
        pieces(self, self.len().div_ceil(nonzero(len)), len, len)
    }

    fn chunks_exact(&self, len: usize) -> ChunksExact<'_, T> {
        pieces(self, self.len() / nonzero(len), len, len)
    }

    fn chunks_exact_mut(&mut self, len: usize) -> ChunksExactMut<'_, T> {
        pieces(self, self.len() / nonzero(len), len, len)
    }

    fn windows(&self, len: usize) -> Windows<'_, T> {
        pieces(self, self.len().saturating_sub(nonzero(len) - 1), len, 1)
    }

    fn get(&self, index: usize) -> Option<&T> {
        if index < self.len() {
            Some(&self[index])
        } else {
            None
        }
    }

    fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        if index < self.len() {
            Some(&mut self[index])
        } else {
            None
        }
    }

    #[intrinsic(unchecked)]
    fn get_unchecked<I: SliceIndex<[T]>>(&self, index: I) -> &I::Output {}

    #[intrinsic(unchecked)]
    fn get_unchecked_mut<I: SliceIndex<[T]>>(&mut self, index: I) -> &mut I::Output {}

    fn first(&self) -> Option<&T> {
        self.get(0)
    }

    fn last(&self) -> Option<&T> {
        self.get(self.len().wrapping_sub(1))
    }

    fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len().wrapping_sub(1))
    }

    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        (&self[..middle], &self[middle..])
    }

    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
        (&mut self[..middle], &mut self[middle..])
    }

    fn swap(&mut self, a: usize, b: usize)
    where
        T: Element,
    {
        (self[a], self[b]) = (self[b], self[a]);
    }

    fn reverse(&mut self)
    where
        T: Element,
    {
        for index in 0..self.len() / 2 {
            self.swap(index, self.len() - 1 - index);
        }
    }

    fn fill(&mut self, value: T)
    where
        T: Element,
    {
        for element in self {
            *element = value;
        }
    }

    fn copy_from_slice(&mut self, source: &[T])
    where
        T: Element,
    {
        if self.len() != source.len() {
            panic!(
                "cannot copy {} elements to a slice of {}",
                source.len(),
                self.len()
            );
        }
        for index in 0..self.len() {
            self[index] = source[index];
        }
    }

    fn contains(&self, value: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|element| element == value)
    }

    fn partition_point(&self, mut test: impl FnMut(&T) -> bool) -> usize {
        let side = |element: &T| {
            if test(element) {
                Ordering::Less
            } else {
                Ordering::Greater
            }
        };
        self.binary_search_by(side).unwrap_or_else(|index| index)
    }

    fn binary_search(&self, value: &T) -> Result<usize, usize>
    where
        T: Element + Ord,
    {
        self.binary_search_by(|element| element.partial_cmp(value).unwrap_or(Ordering::Equal))
    }

    fn binary_search_by(&self, mut compare: impl FnMut(&T) -> Ordering) -> Result<usize, usize> {
        if self.is_empty() {
            return Err(0);
        }
        // The rounds depend on the length alone, so lanes stay together. Of equal elements it finds the last.
        let (mut start, mut len) = (0, self.len());
        while len > 1 {
            let middle = start + len / 2;
            if compare(&self[middle]).is_le() {
                start = middle;
            }
            len -= len / 2;
        }
        match compare(&self[start]) {
            Ordering::Less => Err(start + 1),
            Ordering::Equal => Ok(start),
            Ordering::Greater => Err(start),
        }
    }
}

#[built_in(__Arrays)]
impl<T: Element, const N: usize> [T; N] {
    fn map<U: Element>(self, mut f: impl FnMut(T) -> U) -> [U; N] {
        std::array::from_fn(|index| f(self[index]))
    }

    #[intrinsic(|cx, arguments| cx.items(&arguments[0]).map(Val::from))]
    fn into_iter(self) -> IntoIter<T, N> {}

    fn as_slice(&self) -> &[T] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }
}

#[device]
#[allow(dead_code, reason = "only its twin is used")]
fn nonzero(len: usize) -> usize {
    if len == 0 {
        panic!("a chunk or a window cannot have a length of 0");
    }
    len
}

/// The iterator `I`, which walks these [`Pieces`].
#[device]
#[intrinsic(|cx, arguments| {
    let whole = cx.view(&arguments[0].pointee())?;
    let [count, len, spacing] = cx.scalars(&arguments[1..])?;
    Ok(Walk::Pieces(Pieces { whole, count, len, spacing }).into())
})]
#[allow(dead_code, reason = "only its twin is used")]
fn pieces<T, I>(whole: &[T], count: usize, len: usize, spacing: usize) -> I {
    crate::lang::in_kernels_only()
}

fn walk(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    Ok(Walk::Elements(cx.view(&arguments[0].pointee())?).into())
}

pub(crate) fn unchecked(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    cx.subscript(&arguments[0], &arguments[1], Bounds::Unchecked)
}
