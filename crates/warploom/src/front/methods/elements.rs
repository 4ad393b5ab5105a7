//! What every element type has.

use std::marker::PhantomData;

use warploom_ir::{Constant, Type};

use super::scalar;
use crate::Element;
use crate::front::twin::{Called, Callee, Leaf, Probe, Twin};

pub trait __Elements: Element {
    /// Between primitives, `from` is `as`.
    fn __kernel_from<S: Element>(_: S) -> Called<Self, ConvertTo<Self>>
    where
        Self: From<S>,
    {
        Called::NEW
    }

    fn __kernel_default() -> Called<Self, Zero<Self>> {
        Called::NEW
    }
}

impl<T: Element> __Elements for T {}

pub struct ConvertTo<T>(PhantomData<T>);

impl<T: Element> Twin for ConvertTo<T> {
    fn callee() -> Callee {
        Callee::intrinsic(|cx, arguments| {
            let [mut x] = cx.scalars(arguments);
            if cx.builder.kernel.type_of(x) == Type::Bool && T::TYPE.is_float() {
                x = cx.builder.cast(Type::U8, x);
            }
            scalar(cx.builder.cast(T::TYPE, x))
        })
    }
}

pub struct Zero<T>(PhantomData<T>);

impl<T: Element> Twin for Zero<T> {
    fn callee() -> Callee {
        Callee::intrinsic(|_, _| scalar(Constant::zero(T::TYPE)))
    }
}

/// The right side of an `op=`. Its inherent `catch` applies if the source itself names a primitive
/// type, and the trait's to a type parameter or a reference. rustc picks the operator likewise.
pub struct __Operand<T>(pub T);

impl<T: Primitive> __Operand<T> {
    pub fn catch(self, _: Probe<Flag<true>>) -> T {
        self.0
    }
}

pub trait __Overloaded<T> {
    fn catch(self, _: Probe<Flag<false>>) -> T;
}

impl<T> __Overloaded<T> for __Operand<T> {
    fn catch(self, _: Probe<Flag<false>>) -> T {
        self.0
    }
}

pub struct Flag<const VALUE: bool>;

impl<const VALUE: bool> Probe<Flag<VALUE>> {
    pub fn flag(self) -> Leaf {
        Leaf::constant(VALUE)
    }
}

pub trait Primitive {}

impl<T: super::integers::Integer> Primitive for T {}
impl Primitive for bool {}
impl Primitive for f32 {}
impl Primitive for f64 {}
