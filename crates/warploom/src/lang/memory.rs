//! Arrays that are not plain references. Each dereferences to its contents.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::in_kernels_only;
use crate::front::layout::Layout;
use crate::{Atomic, AtomicElement, Element, MemoryScope};

/// A kernel parameter that the kernel overwrites: `Out<[T]>` or `Out<Array<T, N>>`.
///
/// The old contents are not moved to the place, and a failure that they carried is forgotten.
/// Elements that the kernel does not write are unspecified afterwards, so a kernel that writes
/// only some takes `&mut [T]`.
#[derive(Debug)]
pub struct Out<T: ?Sized>(PhantomData<T>);

/// An array that a group's threads share, with unspecified contents at first.
///
/// [`Group::storage`](crate::Group::storage) gives that of a level of the hierarchy, and
/// [`Block::shared`](crate::Block::shared) makes one of a fixed length. For a block's array of a length
/// chosen at launch, take a `Shared<[T]>` parameter, whose argument is that length:
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn reverse(t: Thread, tile: Shared<[u32]>, x: &mut [u32]) {
///     tile[t.rank()] = x[t.rank()];
///     t.block().sync();
///     x[t.rank()] = tile[tile.len() - 1 - t.rank()];
/// }
///
/// let ctx = Context::new()?;
/// let x = ctx.data(vec![1, 2, 3]);
/// ctx.launch(con(3), reverse(3, &x))?;
/// assert_eq!(x.to_vec()?, [3, 2, 1]);
/// # Ok::<(), warploom::Error>(())
/// ```
///
/// An element kernel has no block, so it cannot take one.
#[derive(Debug)]
pub struct Shared<T: ?Sized>(PhantomData<T>);

macro_rules! deref_to_contents {
    ($($name:ident)*) => {$(
        impl<T: ?Sized> Deref for $name<T> {
            type Target = T;

            fn deref(&self) -> &T {
                in_kernels_only()
            }
        }

        impl<T: ?Sized> DerefMut for $name<T> {
            fn deref_mut(&mut self) -> &mut T {
                in_kernels_only()
            }
        }
    )*};
}

deref_to_contents!(Out Shared);

/// A type that shared memory can hold: an [`Element`], or an [`Atomic`] of one.
///
/// It is sealed: only Warploom implements it.
#[diagnostic::on_unimplemented(
    message = "shared memory cannot hold `{Self}`",
    label = "use an `Element` or an `Atomic`",
    note = "for a type of your own, write `#[derive(Clone, Copy, Element)]`"
)]
pub trait SharedElement: Cell {}

/// The private side of [`SharedElement`], which also seals it.
pub trait Cell: 'static {
    /// The scope of its accesses, if they are atomic.
    const __SCOPE: Option<MemoryScope>;

    /// Its scalars.
    fn __cell_layout() -> Layout;
}

#[diagnostic::do_not_recommend]
impl<T: Element> SharedElement for T {}

impl<T: Element> Cell for T {
    const __SCOPE: Option<MemoryScope> = None;

    fn __cell_layout() -> Layout {
        T::__layout()
    }
}

impl<T: AtomicElement> SharedElement for Atomic<T> {}

impl<T: AtomicElement> Cell for Atomic<T> {
    const __SCOPE: Option<MemoryScope> = Some(MemoryScope::Block);

    fn __cell_layout() -> Layout {
        T::__layout()
    }
}
