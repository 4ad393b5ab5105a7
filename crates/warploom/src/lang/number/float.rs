//! Floats.

use std::ops::Neg;

use half::{bf16, f16};
use warploom_ir::{BinaryOp, Library, UnaryOp};
use warploom_macros::built_in;

use super::primitives::{binary, fma, library, reinterpret, unary};
use crate::{Int, Number, device};

/// `f32`, `f64`, [`f16`](struct@f16) or [`bf16`].
///
/// Each method means what `f32`'s of the same name does, and `rsqrt`, `erf` and `erfc` are added.
/// The 16-bit types compute each operation in `f32` and round its result.
///
/// ```
/// # use warploom::prelude::*;
/// #[device]
/// fn gelu<T: Float>(x: T) -> T {
///     x * (T::ONE + (x / 2.cast::<T>().sqrt()).erf()) / 2.cast()
/// }
///
/// assert_eq!(gelu(0.0_f32), 0.0);
/// ```
#[built_in(__Floats)]
pub trait Float: Number + Neg<Output = Self> {
    /// The unsigned integer of the same width.
    type Bits: Int;

    const EPSILON: Self;
    const MIN_POSITIVE: Self;
    const INFINITY: Self;
    const NEG_INFINITY: Self;
    const NAN: Self;

    /// `1 / sqrt(self)`.
    fn rsqrt(self) -> Self {
        library(Library::Rsqrt, self)
    }

    /// The error function.
    fn erf(self) -> Self {
        library(Library::Erf, self)
    }

    /// `1 - erf(self)`, with no loss of accuracy where that is small.
    fn erfc(self) -> Self {
        library(Library::Erfc, self)
    }

    fn abs(self) -> Self {
        unary(UnaryOp::Abs, self)
    }

    fn sqrt(self) -> Self {
        unary(UnaryOp::Sqrt, self)
    }

    fn floor(self) -> Self {
        unary(UnaryOp::Floor, self)
    }

    fn ceil(self) -> Self {
        unary(UnaryOp::Ceil, self)
    }

    fn trunc(self) -> Self {
        unary(UnaryOp::Trunc, self)
    }

    fn round(self) -> Self {
        unary(UnaryOp::Round, self)
    }

    fn round_ties_even(self) -> Self {
        unary(UnaryOp::RoundTiesEven, self)
    }

    fn cbrt(self) -> Self {
        library(Library::Cbrt, self)
    }

    fn exp(self) -> Self {
        library(Library::Exp, self)
    }

    fn exp2(self) -> Self {
        library(Library::Exp2, self)
    }

    fn exp_m1(self) -> Self {
        library(Library::ExpM1, self)
    }

    fn ln(self) -> Self {
        library(Library::Ln, self)
    }

    fn ln_1p(self) -> Self {
        library(Library::Ln1p, self)
    }

    fn log2(self) -> Self {
        library(Library::Log2, self)
    }

    fn log10(self) -> Self {
        library(Library::Log10, self)
    }

    fn sin(self) -> Self {
        library(Library::Sin, self)
    }

    fn cos(self) -> Self {
        library(Library::Cos, self)
    }

    fn tan(self) -> Self {
        library(Library::Tan, self)
    }

    fn asin(self) -> Self {
        library(Library::Asin, self)
    }

    fn acos(self) -> Self {
        library(Library::Acos, self)
    }

    fn atan(self) -> Self {
        library(Library::Atan, self)
    }

    fn sinh(self) -> Self {
        library(Library::Sinh, self)
    }

    fn cosh(self) -> Self {
        library(Library::Cosh, self)
    }

    fn tanh(self) -> Self {
        library(Library::Tanh, self)
    }

    fn asinh(self) -> Self {
        library(Library::Asinh, self)
    }

    fn acosh(self) -> Self {
        library(Library::Acosh, self)
    }

    fn atanh(self) -> Self {
        library(Library::Atanh, self)
    }

    fn powf(self, exponent: Self) -> Self {
        binary(BinaryOp::Pow, self, exponent)
    }

    fn atan2(self, x: Self) -> Self {
        binary(BinaryOp::Atan2, self, x)
    }

    fn hypot(self, other: Self) -> Self {
        binary(BinaryOp::Hypot, self, other)
    }

    fn copysign(self, sign: Self) -> Self {
        binary(BinaryOp::CopySign, self, sign)
    }

    fn mul_add(self, factor: Self, term: Self) -> Self {
        fma(self, factor, term)
    }

    fn fract(self) -> Self {
        self - self.trunc()
    }

    fn recip(self) -> Self {
        Self::ONE / self
    }

    fn signum(self) -> Self {
        if self.is_nan() {
            Self::NAN
        } else {
            Self::ONE.copysign(self)
        }
    }

    fn powi(self, exponent: i32) -> Self {
        let (mut power, mut square, mut rest) = (Self::ONE, self, exponent.unsigned_abs());
        while rest != 0 {
            if rest & 1 == 1 {
                power *= square;
            }
            (square, rest) = (square * square, rest >> 1);
        }
        if exponent < 0 { power.recip() } else { power }
    }

    fn log(self, base: Self) -> Self {
        self.ln() / base.ln()
    }

    fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    fn to_degrees(self) -> Self {
        self * (180.0 / std::f64::consts::PI).cast()
    }

    fn to_radians(self) -> Self {
        self * (std::f64::consts::PI.cast::<Self>() / 180_u8.cast())
    }

    fn div_euclid(self, divisor: Self) -> Self {
        let quotient = (self / divisor).trunc();
        match (self % divisor < Self::ZERO, divisor > Self::ZERO) {
            (false, _) => quotient,
            (true, true) => quotient - Self::ONE,
            (true, false) => quotient + Self::ONE,
        }
    }

    fn rem_euclid(self, divisor: Self) -> Self {
        let remainder = self % divisor;
        if remainder < Self::ZERO {
            remainder + divisor.abs()
        } else {
            remainder
        }
    }

    #[allow(clippy::eq_op)]
    fn is_nan(self) -> bool {
        self != self
    }

    fn is_finite(self) -> bool {
        self.abs() < Self::INFINITY
    }

    fn is_infinite(self) -> bool {
        self.abs() == Self::INFINITY
    }

    fn is_normal(self) -> bool {
        self.is_finite() && self.abs() >= Self::MIN_POSITIVE
    }

    fn is_subnormal(self) -> bool {
        self != Self::ZERO && self.abs() < Self::MIN_POSITIVE
    }

    fn is_sign_negative(self) -> bool {
        self.to_bits().leading_zeros() == 0
    }

    fn is_sign_positive(self) -> bool {
        !self.is_sign_negative()
    }

    fn to_bits(self) -> Self::Bits {
        reinterpret(self)
    }

    fn from_bits(bits: Self::Bits) -> Self {
        reinterpret(bits)
    }
}

macro_rules! floats {
    ($($ty:ident: $bits:ty),*) => {$(
        #[device]
        impl Float for $ty {
            type Bits = $bits;

            const EPSILON: Self = $ty::EPSILON;
            const MIN_POSITIVE: Self = $ty::MIN_POSITIVE;
            const INFINITY: Self = $ty::INFINITY;
            const NEG_INFINITY: Self = $ty::NEG_INFINITY;
            const NAN: Self = $ty::NAN;
        }
    )*};
}

floats!(f16: u16, bf16: u16, f32: u32, f64: u64);
