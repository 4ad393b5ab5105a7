//! The methods of slices and arrays.

use std::slice::{Iter, IterMut, SliceIndex};

use warploom_macros::built_in;

use crate::Element;
use crate::front::lower::{Bounds, Lowered, Lowering, Walk};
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
}

#[built_in(__Arrays)]
impl<T: Element, const N: usize> [T; N] {
    fn map<U: Element>(self, mut f: impl FnMut(T) -> U) -> [U; N] {
        std::array::from_fn(|index| f(self[index]))
    }
}

fn walk(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    Ok(Walk::Elements(cx.view(&arguments[0].pointee())?).into())
}

pub(crate) fn unchecked(cx: &mut Lowering, arguments: &[Val]) -> Lowered<Val> {
    cx.subscript(&arguments[0], &arguments[1], Bounds::Unchecked)
}
