//! Arrays that are not plain slices. Each dereferences to one.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::{Scalar, in_kernels_only};
use crate::front::Cell;
use crate::{Atomic, AtomicElement, Element};

/// A kernel parameter that the kernel overwrites: `Out<[T]>`.
///
/// The old contents are not moved to the place, and a failure that they carried is forgotten.
/// Elements that the kernel does not write are unspecified afterwards, so a kernel that writes
/// only some takes `&mut [T]`.
#[derive(Debug)]
pub struct Out<T: ?Sized>(PhantomData<T>);

/// An array in a block's shared memory, from [`Block::shared`](crate::Block::shared).
#[derive(Debug)]
pub struct Shared<T, const N: usize>(PhantomData<T>);

macro_rules! deref_to_slice {
    ([$($generics:tt)*] $ty:ty) => {
        impl<$($generics)*> Deref for $ty {
            type Target = [T];

            fn deref(&self) -> &[T] {
                in_kernels_only()
            }
        }

        impl<$($generics)*> DerefMut for $ty {
            fn deref_mut(&mut self) -> &mut [T] {
                in_kernels_only()
            }
        }
    };
}

deref_to_slice!([T] Out<[T]>);
deref_to_slice!([T, const N: usize] Shared<T, N>);

/// A type that shared memory can hold: an [`Element`], or an [`Atomic`] of one.
pub trait SharedElement: Stored {}

/// The private side of [`SharedElement`], which also seals it.
pub trait Stored {
    /// The type in memory.
    const TYPE: warploom_ir::Type;
    /// How kernels access it.
    const CELL: Cell;
}

impl<T: Element> SharedElement for T {}

impl<T: Element> Stored for T {
    const TYPE: warploom_ir::Type = <T as Scalar>::TYPE;
    const CELL: Cell = Cell::Plain;
}

impl<T: AtomicElement> SharedElement for Atomic<T> {}

impl<T: AtomicElement> Stored for Atomic<T> {
    const TYPE: warploom_ir::Type = <T as Scalar>::TYPE;
    const CELL: Cell = Cell::Atomic;
}
