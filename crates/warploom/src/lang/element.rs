//! The types that data can hold.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Sub, SubAssign};

use bytemuck::{NoUninit, Pod};
use warploom_ir::{Constant, Type};

use crate::front::plain::Plain;

/// A type that [`Data`](crate::Data) can hold: `bool`, `f32`, `f64`, or an integer of up to 64
/// bits. Use it to bound a generic kernel.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an element of kernel data",
    label = "use `bool`, `f32`, `f64`, or an integer of up to 64 bits"
)]
pub trait Element: Scalar + Copy + Debug + Default + PartialOrd + Send + Sync + 'static {}

/// An [`Element`] with arithmetic: any but `bool`.
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn scale<T: Number>(i: usize, factor: T, x: &mut [T]) {
///     x[i] *= factor;
/// }
/// ```
pub trait Number:
    Element
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
{
}

/// The private side of [`Element`], which also seals it.
pub trait Scalar: Plain + NoUninit {
    /// Its type in the IR.
    const TYPE: Type;
    /// A type of the same size for which any bits are valid, as a device may leave any.
    type Raw: Pod;
    /// The value that kernels would see in those bits.
    fn from_raw(raw: Self::Raw) -> Self;
}

macro_rules! numbers {
    ($($rust:ty => $ty:ident),*) => {$(
        impl Scalar for $rust {
            const TYPE: Type = Type::$ty;
            type Raw = Self;

            fn from_raw(raw: Self) -> Self {
                raw
            }
        }

        impl Element for $rust {}
        impl Number for $rust {}
    )*};
}

numbers! {
    i8 => I8, i16 => I16, i32 => I32, i64 => I64, isize => I64,
    u8 => U8, u16 => U16, u32 => U32, u64 => U64, usize => U64,
    f32 => F32, f64 => F64
}

impl Scalar for bool {
    const TYPE: Type = Type::Bool;
    type Raw = u8;

    fn from_raw(raw: u8) -> Self {
        raw != 0
    }
}

impl Element for bool {}

const _: () = assert!(
    Constant::int_max(Type::U64).bits() == usize::MAX as u64,
    "Warploom needs a 64-bit target"
);
