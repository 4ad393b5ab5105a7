//! Declared access, for tasks that have no kernel signature to tell it.

use std::fmt;
use std::marker::PhantomData;
use std::slice::Iter;

use warploom_ir::Access;

use super::elements::Elements;
use super::{Contents, Data};
use crate::Result;
use crate::flow::{Part, Span, Use};

/// The data of a task, each with what the task does to it: an [`Input`], an [`InOut`] or an
/// [`Output`], or a tuple or a `Vec` of these.
///
/// | Made by | `Borrowed`, for a slice | `Pointers` |
/// |---|---|---|
/// | [`data.input()`](Data::input) | `&[T]` | `*const T` |
/// | [`data.in_out()`](Data::in_out) | `&mut [T]` | `*mut T` |
/// | [`data.output()`](Data::output) | `&mut [T]` | `*mut T` |
///
/// It is sealed: only Warploom implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what the task does to its data",
    label = "write `data.input()`, `data.in_out()` or `data.output()`, or a tuple or a `Vec` of them"
)]
pub trait Dependencies: Send + Sync + 'static {
    /// What a host task is given.
    type Borrowed<'a>;
    /// What foreign code is given: the device address of each first element.
    type Pointers;

    #[doc(hidden)]
    type __Staged;

    /// Other crates cannot name `Use`, which seals the trait.
    #[doc(hidden)]
    fn __uses(&self, uses: &mut Vec<Use>);

    /// # Safety
    ///
    /// `spans` has one for each use, in the host's memory, and the flow keeps conflicting work off
    /// them while the result lives.
    #[doc(hidden)]
    unsafe fn __stage(&self, spans: &mut Iter<'_, Span>) -> Result<Self::__Staged>;

    #[doc(hidden)]
    fn __borrow(staged: &mut Self::__Staged) -> Self::Borrowed<'_>;

    #[doc(hidden)]
    fn __store(staged: Self::__Staged);

    #[doc(hidden)]
    fn __pointers(&self, addresses: &mut Iter<'_, u64>) -> Self::Pointers;
}

const ONE_EACH: &str = "there is one for each use";

macro_rules! accesses {
    ($($(#[$doc:meta])* $name:ident, $method:ident: $access:ident, $pointer:tt, $host:ident($get:ident), $store:expr, [$($mut:tt)?];)*) => {$(
        $(#[$doc])*
        #[must_use = "it declares nothing until it is given to a task"]
        pub struct $name<C: ?Sized> {
            part: Part,
            len: usize,
            contents: PhantomData<C>,
        }

        impl<C: Contents + ?Sized> Data<C> {
            $(#[$doc])*
            pub fn $method(&self) -> $name<C> {
                $name { part: self.as_part(), len: self.region.len(), contents: PhantomData }
            }
        }

        impl<C: ?Sized> Clone for $name<C> {
            fn clone(&self) -> Self {
                Self { part: self.part.clone(), ..*self }
            }
        }

        impl<C: ?Sized> fmt::Debug for $name<C> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({})", stringify!($name), self.part.datum.name)
            }
        }

        impl<C: Contents + ?Sized> Dependencies for $name<C> {
            type Borrowed<'a> = &'a $($mut)? C::Host;
            type Pointers = *$pointer C::Element;
            type __Staged = Elements<C::Element>;

            fn __uses(&self, uses: &mut Vec<Use>) {
                uses.push(Use { part: self.part.clone(), access: Access::$access, parameter: "" });
            }

            unsafe fn __stage(&self, spans: &mut Iter<'_, Span>) -> Result<Self::__Staged> {
                // SAFETY: the span is this use's, and only a use that writes gives `&mut`.
                unsafe { Elements::of(spans.next().expect(ONE_EACH), self.len) }
            }

            fn __borrow(staged: &mut Self::__Staged) -> Self::Borrowed<'_> {
                C::$host(staged.$get())
            }

            fn __store(staged: Self::__Staged) {
                $store(staged);
            }

            fn __pointers(&self, addresses: &mut Iter<'_, u64>) -> Self::Pointers {
                *addresses.next().expect(ONE_EACH) as usize as Self::Pointers
            }
        }
    )*};
}

accesses! {
    /// Data that a task only reads. See [`Dependencies`].
    Input, input: Read, const, __host(get), drop, [];
    /// Data that a task reads and may change. See [`Dependencies`].
    InOut, in_out: ReadWrite, mut, __host_mut(get_mut), Elements::store, [mut];
    /// Data that a task overwrites. Its old contents are not fetched, and elements that the task does
    /// not write are unspecified. See [`Dependencies`].
    Output, output: Overwrite, mut, __host_mut(get_mut), Elements::store, [mut];
}

macro_rules! tuples {
    ($(($($part:ident $n:tt)*))*) => {$(
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "for the empty tuple")]
        impl<$($part: Dependencies),*> Dependencies for ($($part,)*) {
            type Borrowed<'a> = ($($part::Borrowed<'a>,)*);
            type Pointers = ($($part::Pointers,)*);
            type __Staged = ($($part::__Staged,)*);

            fn __uses(&self, uses: &mut Vec<Use>) {
                $(self.$n.__uses(uses);)*
            }

            unsafe fn __stage(&self, spans: &mut Iter<'_, Span>) -> Result<Self::__Staged> {
                // SAFETY: the spans are in the order of the uses.
                Ok(unsafe { ($(self.$n.__stage(spans)?,)*) })
            }

            fn __borrow(staged: &mut Self::__Staged) -> Self::Borrowed<'_> {
                ($($part::__borrow(&mut staged.$n),)*)
            }

            fn __store(staged: Self::__Staged) {
                $($part::__store(staged.$n);)*
            }

            fn __pointers(&self, addresses: &mut Iter<'_, u64>) -> Self::Pointers {
                ($(self.$n.__pointers(addresses),)*)
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5) (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

impl<D: Dependencies> Dependencies for Vec<D> {
    type Borrowed<'a> = Vec<D::Borrowed<'a>>;
    type Pointers = Vec<D::Pointers>;
    type __Staged = Vec<D::__Staged>;

    fn __uses(&self, uses: &mut Vec<Use>) {
        self.iter().for_each(|each| each.__uses(uses));
    }

    unsafe fn __stage(&self, spans: &mut Iter<'_, Span>) -> Result<Self::__Staged> {
        // SAFETY: the spans are in the order of the uses.
        self.iter()
            .map(|each| unsafe { each.__stage(spans) })
            .collect()
    }

    fn __borrow(staged: &mut Self::__Staged) -> Self::Borrowed<'_> {
        staged.iter_mut().map(D::__borrow).collect()
    }

    fn __store(staged: Self::__Staged) {
        staged.into_iter().for_each(D::__store);
    }

    fn __pointers(&self, addresses: &mut Iter<'_, u64>) -> Self::Pointers {
        self.iter().map(|each| each.__pointers(addresses)).collect()
    }
}
