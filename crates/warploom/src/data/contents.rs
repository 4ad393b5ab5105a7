//! What a `Data` can hold.

use std::fmt::Debug;

use crate::call::{Extent, First};
use crate::{Array, Element};

/// What a [`Data`](crate::Data) holds.
///
/// | Contents | `Shape` | `Host` |
/// |---|---|---|
/// | an [`Element`] `T` | `()` | `T` |
/// | `[T]` | `usize` | `[T]` |
/// | [`Array<T, N>`] | `[usize; N]` | `[T]`, row by row |
///
/// It is sealed: only Warploom implements it.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a reference to `{Self}`",
    label = "use an `Element`, or a slice or an `Array` of them",
    note = "for a type of your own, write `#[derive(Clone, Copy, Element)]`"
)]
pub trait Contents: Send + Sync + 'static {
    /// The type of each element.
    type Element: Element;
    /// What gives its size.
    type Shape: Copy + Debug;
    /// What a closure on the host borrows it as.
    type Host: ?Sized;

    /// How a kernel learns its shape. Other crates cannot name the type, which seals the trait.
    #[doc(hidden)]
    const __EXTENT: Extent;

    /// Planes, rows and columns.
    #[doc(hidden)]
    fn __axes(shape: Self::Shape) -> [usize; 3];

    #[doc(hidden)]
    fn __host(elements: &[Self::Element]) -> &Self::Host;

    #[doc(hidden)]
    fn __host_mut(elements: &mut [Self::Element]) -> &mut Self::Host;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Contents for T {
    type Element = T;
    type Shape = ();
    type Host = T;
    const __EXTENT: Extent = Extent::One;

    fn __axes((): ()) -> [usize; 3] {
        [1; 3]
    }

    fn __host(elements: &[T]) -> &T {
        &elements[0]
    }

    fn __host_mut(elements: &mut [T]) -> &mut T {
        &mut elements[0]
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element> Contents for [T] {
    type Element = T;
    type Shape = usize;
    type Host = [T];
    const __EXTENT: Extent = Extent::Slice;

    fn __axes(len: usize) -> [usize; 3] {
        [1, 1, len]
    }

    fn __host(elements: &[T]) -> &[T] {
        elements
    }

    fn __host_mut(elements: &mut [T]) -> &mut [T] {
        elements
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element, const AXES: usize> Contents for Array<T, AXES>
where
    [usize; AXES]: First,
{
    type Element = T;
    type Shape = [usize; AXES];
    type Host = [T];
    const __EXTENT: Extent = Extent::Axes(AXES);

    fn __axes(shape: [usize; AXES]) -> [usize; 3] {
        let mut axes = [1; 3];
        axes[3 - AXES..].copy_from_slice(&shape);
        axes
    }

    fn __host(elements: &[T]) -> &[T] {
        elements
    }

    fn __host_mut(elements: &mut [T]) -> &mut [T] {
        elements
    }
}
