//! The traits that bound generic arithmetic.
//!
//! Their methods are kernel code over a few [`primitives`], and are also what kernels run for the
//! standard method of the same name on a concrete type.

mod float;
mod int;
pub(crate) mod primitives;

use std::fmt::{Debug, Display};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Rem, RemAssign, Sub, SubAssign};

use half::{bf16, f16};
use warploom_ir::BinaryOp;
use warploom_macros::built_in;

pub use float::{__Floats, Float};
pub use int::{__Ints, Int};

use crate::front::ops::Primitive;
use crate::{Element, device};
use primitives::{binary, convert};

/// An integer or a float. Besides the items here, it has `min`, `max` and `clamp`.
///
/// It is sealed, and so are [`Int`] and [`Float`]: only Warploom implements them.
///
/// ```
/// # use warploom::prelude::*;
/// #[kernel]
/// fn ramp<T: Number>(i: usize, step: T, x: &mut [T]) {
///     x[i] = (step * i.cast()).max(T::ONE);
/// }
/// ```
#[device]
pub trait Number:
    Ordered
    + Debug
    + Display
    + Default
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
{
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;

    /// Converts as `as` does. To or from `f16` and `bf16`, it goes by way of `f32`.
    #[must_use]
    fn cast<U: Number>(self) -> U {
        convert(self)
    }
}

/// The methods that [`Number`] cannot declare itself, since with it in scope they would clash with
/// those of `Ord`. Users cannot name this trait, so it also seals that one.
#[built_in(__OrderedNumbers)]
pub trait Ordered: Element + Primitive + PartialOrd {
    /// The lesser of two numbers. A NaN loses to a number.
    fn min(self, other: Self) -> Self {
        binary(BinaryOp::Min, self, other)
    }

    /// The greater of two numbers. A NaN loses to a number.
    fn max(self, other: Self) -> Self {
        binary(BinaryOp::Max, self, other)
    }

    /// The nearest number from `least` to `greatest`. A NaN stays one.
    fn clamp(self, least: Self, greatest: Self) -> Self {
        primitives::check_clamp(least, greatest);
        if self < least {
            least
        } else if self > greatest {
            greatest
        } else {
            self
        }
    }
}

macro_rules! numbers {
    ($($ty:ident)* = $zero:expr, $one:expr) => {$(
        #[device]
        impl Ordered for $ty {}

        #[device]
        impl Number for $ty {
            const ZERO: Self = $zero;
            const ONE: Self = $one;
            const MIN: Self = $ty::MIN;
            const MAX: Self = $ty::MAX;
        }
    )*};
}

numbers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize = 0, 1);
numbers!(f32 f64 = 0.0, 1.0);
numbers!(f16 bf16 = Self::ZERO, Self::ONE);
