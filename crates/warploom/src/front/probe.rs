//! Catches types from a twin's copy of a function, which never runs, and turns them into leaves.
//!
//! Where a leaf depends on whether a bound holds, an inherent method has the bound and a trait's
//! method of the same name has none: rustc takes the first if it can.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::ops::{self, Overload};
use super::require::{Constructed, Propagates};
use super::twin::{Called, Callee, Fact, Leaf, Twin};
use crate::lang::Reader;
use crate::{Array, Element};

/// A value of any type, for code that never runs.
pub fn any<T>() -> T {
    unreachable!("a twin's copy of a function is never called")
}

/// Takes a [`Called`] apart.
#[allow(missing_docs, reason = "each is that parameter")]
pub trait Call {
    type Result;
    type Twin;
}

impl<R, T> Call for Called<R, T> {
    type Result = R;
    type Twin = T;
}

/// Catches one type.
pub struct Probe<T>(PhantomData<fn(T) -> T>);

/// Catches the types on the two sides of an operator.
pub struct Pair<L: ?Sized, R>(Probe<Box<L>>, Probe<R>);

impl<T> Copy for Probe<T> {}

impl<T> Clone for Probe<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L: ?Sized, R> Copy for Pair<L, R> {}

impl<L: ?Sized, R> Clone for Pair<L, R> {
    fn clone(&self) -> Self {
        *self
    }
}

#[allow(
    missing_docs,
    clippy::new_without_default,
    reason = "only twins call these"
)]
impl<T> Probe<T> {
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn any(self) -> T {
        any()
    }

    pub fn value(self, value: T) -> T {
        value
    }

    /// The result is a projection so that it may be coerced, as the call's own would be.
    pub fn call<C: Call<Twin = T>>(self, _: C) -> C::Result {
        any()
    }

    pub fn made_by(self, _: fn(T)) -> Self {
        self
    }

    pub fn callee(self) -> Leaf
    where
        T: Twin,
    {
        Leaf(Fact::Callee(T::callee))
    }

    pub fn layout(self) -> Leaf
    where
        T: Element,
    {
        Leaf(Fact::Layout(T::__layout()))
    }

    pub fn constructed<const KIND: u8>(self) -> Leaf
    where
        T: Constructed<KIND>,
    {
        Leaf(Fact::Layout(T::layout()))
    }

    pub fn propagated_to<R>(self, _: Probe<R>) -> Leaf
    where
        T: Propagates<R>,
    {
        Leaf(Fact::Callee(T::convert))
    }

    pub fn format(self, format: fn(T) -> String) -> Leaf
    where
        T: Element,
    {
        let format = move |bits: &[u64]| format(T::__read(&mut Reader::new(bits)));
        Leaf(Fact::Format(Arc::new(format)))
    }
}

#[allow(
    missing_docs,
    clippy::new_without_default,
    reason = "only twins call these"
)]
impl<L: ?Sized, R> Pair<L, R> {
    pub fn new() -> Self {
        Self(Probe::new(), Probe::new())
    }

    pub fn left(self, value: L) -> L
    where
        L: Sized,
    {
        value
    }

    pub fn left_place(self, place: &mut L) -> &mut L {
        place
    }

    pub fn right(self, value: R) -> R {
        value
    }

    pub fn overload<Operator>(self) -> Leaf
    where
        L: Overload<Operator, R>,
    {
        Leaf(Fact::Callee(L::__callee))
    }
}

impl<T> Pair<T, T> {
    /// Catches the operand of a unary operator. rustc expects the operand to have the type of the
    /// whole; the projection keeps that guess from becoming a demand.
    pub fn both(self, value: T) -> <T as Itself>::Type {
        value
    }
}

/// Names any type by a projection.
pub trait Itself {
    /// `Self`.
    type Type;
}

impl<T> Itself for T {
    type Type = T;
}

impl<L: ?Sized + Overload<ops::IndexMut, R>, R> Pair<L, R> {
    /// The `index_mut` for these types.
    pub fn index_mut(self) -> Leaf {
        self.overload::<ops::IndexMut>()
    }
}

impl<L: Native, R: Native> Pair<L, R> {
    /// Whether the source itself names primitive types. Only then is `op=` rustc's own.
    pub fn is_primitive(self) -> Leaf {
        Leaf::constant(true)
    }
}

/// A type that is built into Rust. No public trait implies this one.
pub trait Native {}

macro_rules! native {
    ($($ty:ty)*) => {$(impl Native for $ty {})*};
}

native!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);

/// What [`Pair`] gives where the bounds of its own methods fail.
#[allow(missing_docs, reason = "see the inherent methods")]
pub trait __Otherwise: Sized {
    fn index_mut(self) -> Leaf {
        Leaf(Fact::Callee(|| {
            Callee::intrinsic(|cx, _| cx.refuse("this type's `impl IndexMut` needs `#[device]`"))
        }))
    }

    #[allow(clippy::wrong_self_convention)]
    fn is_primitive(self) -> Leaf {
        Leaf::constant(false)
    }
}

impl<L: ?Sized, R> __Otherwise for Pair<L, R> {}

/// What `[]` can apply to.
pub trait __Indexed {
    /// Catches the type of `self`.
    #[allow(clippy::mut_from_ref, reason = "it never runs")]
    fn __indexed<R>(&self, _: Pair<Self, R>) -> &mut Self {
        any()
    }
}

impl<T: Element> __Indexed for T {}
impl<T> __Indexed for [T] {}
impl<T, const AXES: usize> __Indexed for Array<T, AXES> {}

/// Stands before the receiver of each method call. Siblings on it come before those of any trait,
/// as a type's inherent methods do.
pub struct Receiver<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Receiver<T> {
    /// Catches the receiver's type.
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

impl<T: ?Sized> Deref for Receiver<T> {
    type Target = T;

    fn deref(&self) -> &T {
        any()
    }
}

impl<T: ?Sized> DerefMut for Receiver<T> {
    fn deref_mut(&mut self) -> &mut T {
        any()
    }
}
