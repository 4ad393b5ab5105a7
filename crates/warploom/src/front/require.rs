//! Bounds that refuse what the front end would get wrong, and identity functions that apply them.
//!
//! A `KIND` parameter only keeps implementations from overlapping; rustc infers it.

use super::layout::Layout;
use super::ops::{self, Overload};
use super::probe::any;
use super::twin::Callee;
use crate::Element;
use crate::lang::option_layout;

/// For the value of an assignment.
pub fn assignable<T: Assignable>(value: T) -> T {
    value
}

/// For a `*x` whose value is used: it is read there and then, so it cannot be a reborrow.
pub fn copy<T: Copy>(value: T) -> T {
    value
}

/// For what a `for` walks.
pub fn iterable<T: Iterable<KIND>, const KIND: u8>(value: T) -> T {
    value
}

/// For a value in a message. It gives what the host will format.
pub fn shown<T: Shown<KIND>, const KIND: u8>(_: T) -> T::Value {
    any()
}

/// What a variable can be given at run time.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot assign a value of type `{Self}`",
    label = "not an `Element`",
    note = "for a type of your own, write `#[derive(Clone, Copy, Element)]`; bound a type \
            parameter by `Element`",
    note = "a reference stays as it was bound; keep an index in the variable, or write a new `let`"
)]
pub trait Assignable {}

#[diagnostic::do_not_recommend]
impl<T: Element> Assignable for T {}

/// A struct or an enum that kernel code can build.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot make a `{Self}`",
    label = "not an `Element`",
    note = "for a type of your own, write `#[derive(Clone, Copy, Element)]`; bound a type \
            parameter by `Element`"
)]
pub trait Constructed<const KIND: u8> {
    /// Its scalars.
    fn layout() -> Layout;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Constructed<0> for T {
    fn layout() -> Layout {
        T::__layout()
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> Constructed<1> for Option<&T> {
    fn layout() -> Layout {
        option_layout(Layout::Reference)
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> Constructed<1> for Option<&mut T> {
    fn layout() -> Layout {
        option_layout(Layout::Reference)
    }
}

/// What `?` applies to, in a body whose result is an `R`.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot use `?` on a `{Self}` to return a `{R}`",
    label = "put `#[device]` on the `impl From`, or write a `match`"
)]
pub trait Propagates<R> {
    /// The function that converts the error.
    fn convert() -> Callee;
}

#[diagnostic::do_not_recommend]
impl<T, U> Propagates<Option<U>> for Option<T> {
    fn convert() -> Callee {
        ops::From::identity()
    }
}

#[diagnostic::do_not_recommend]
impl<T, E, U, F: Overload<ops::From, E>> Propagates<Result<U, F>> for Result<T, E> {
    fn convert() -> Callee {
        F::__callee()
    }
}

/// What a `for` can walk. Kernel code can make no iterator that the front end does not know.
#[diagnostic::on_unimplemented(
    message = "a `for` in kernel code cannot walk a `{Self}`",
    label = "use a range, a slice, an array, or an iterator over one"
)]
pub trait Iterable<const KIND: u8> {}

/// An element, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot print a `{Self}`",
    label = "print elements one by one, and put text in the format string"
)]
pub trait Shown<const KIND: u8> {
    /// The element.
    type Value: Element;
}

macro_rules! implement {
    ($([$($generics:tt)*] $trait:ident<$kind:literal> for $ty:ty { $($body:tt)* })*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $trait<$kind> for $ty { $($body)* }
    )*};
}

implement! {
    [I: Iterator] Iterable<0> for I {}
    [T] Iterable<1> for &[T] {}
    [T] Iterable<1> for &mut [T] {}
    [T, const N: usize] Iterable<1> for [T; N] {}
    [T, const N: usize] Iterable<1> for &[T; N] {}
    [T, const N: usize] Iterable<1> for &mut [T; N] {}

    [T: Element] Shown<0> for T { type Value = T; }
    [T: Element] Shown<1> for &T { type Value = T; }
    [T: Element] Shown<1> for &mut T { type Value = T; }
    [T: Element] Shown<2> for &&T { type Value = T; }
}

/// Nothing implements this. It is the bound that fails when a method has no sibling.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot call this method",
    label = "not available in kernels",
    note = "for a method of your own, put `#[device]` on its `impl` block, and on its trait",
    note = "Warploom's docs/language.md lists the standard methods that kernels have"
)]
pub trait HasThisMethodInKernels {}

/// rustc cannot choose an implementation for a type with `Deref`. The front end would not see the
/// dereferences that rustc inserts for one.
pub trait AnElementCannotImplementDeref<Which> {
    /// Needs the choice to be made.
    fn check() {}
}

impl<T> AnElementCannotImplementDeref<()> for T {}
impl<T: std::ops::Deref> AnElementCannotImplementDeref<bool> for T {}
