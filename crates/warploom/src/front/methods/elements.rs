//! Methods of elements and numbers that no trait of ours can declare, since a standard trait does.

use std::cmp::Ordering;

use half::{bf16, f16};
use warploom_ir::Type;
use warploom_macros::built_in;

use crate::front::ops::{self, Overload};
use crate::{Element, Float, Int};

#[built_in(__Elements)]
impl<T: Element> T {
    fn clone(&self) -> T {
        *self
    }

    fn from<S>(value: S) -> T
    where
        T: From<S>,
    {
        From::from(value)
    }

    fn into<U: From<T>>(self) -> U {
        From::from(self)
    }
}

#[built_in(__References)]
impl<'r, T: Element> &'r T {
    fn into<U: From<&'r T>>(self) -> U {
        From::from(self)
    }
}

#[built_in(__Bools)]
impl bool {
    fn then<T: Element>(self, make: impl FnOnce() -> T) -> Option<T> {
        if self { Some(make()) } else { None }
    }

    fn then_some<T: Element>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

#[built_in(__Comparables)]
impl<T: Element + PartialOrd> T {
    #[intrinsic(|cx, sides| cx.call(<T as Overload<ops::PartialOrd>>::__callee(), sides.to_vec()))]
    fn partial_cmp(&self, other: &T) -> Option<Ordering> {}
}

#[built_in(__Integers)]
impl<I: Int> I {
    fn cmp(&self, other: &I) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

#[built_in(__Reals)]
impl<F: Float> F {
    fn total_cmp(&self, other: &F) -> Ordering {
        let key = |x: F| {
            let bits = x.to_bits();
            if x.is_sign_negative() {
                !bits
            } else {
                bits | !(<F::Bits>::MAX >> 1)
            }
        };
        key(*self).cmp(&key(*other))
    }
}

/// `f16` or `bf16`.
pub trait Half: Float {}

impl Half for f16 {}
impl Half for bf16 {}

#[built_in(__Halves)]
impl<H: Half> H {
    fn to_f32(self) -> f32 {
        self.cast()
    }

    fn to_f64(self) -> f64 {
        self.cast()
    }

    fn from_f32(value: f32) -> H {
        value.cast()
    }

    fn from_f64(value: f64) -> H {
        // `half` rounds a `bf16` from the upper word alone.
        if const { matches!(H::__IR_TYPE, Type::BF16) } && !value.is_nan() {
            f64::from_bits(value.to_bits() >> 32 << 32).cast()
        } else {
            value.cast()
        }
    }
}

#[built_in(__Orderings)]
impl Ordering {
    fn is_lt(self) -> bool {
        self == Ordering::Less
    }

    fn is_le(self) -> bool {
        self != Ordering::Greater
    }

    fn is_eq(self) -> bool {
        self == Ordering::Equal
    }

    fn is_ne(self) -> bool {
        self != Ordering::Equal
    }

    fn is_ge(self) -> bool {
        self != Ordering::Less
    }

    fn is_gt(self) -> bool {
        self == Ordering::Greater
    }

    fn reverse(self) -> Ordering {
        0.cmp(&(self as i8))
    }

    fn then(self, next: Ordering) -> Ordering {
        if self.is_eq() { next } else { self }
    }
}
