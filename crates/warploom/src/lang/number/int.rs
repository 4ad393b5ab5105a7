//! Integers.

use std::hash::Hash;
use std::ops::{
    BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not, Shl, ShlAssign, Shr,
    ShrAssign,
};

use warploom_ir::{BinaryOp, UnaryOp};
use warploom_macros::built_in;

use super::primitives::{binary, unary};
use crate::{Number, device};

/// An integer of up to 64 bits.
///
/// Each method means what the primitive types' of the same name does in a release build. Those
/// that only signed or only unsigned types have are here for both.
///
/// ```
/// # use warploom::prelude::*;
/// #[device]
/// fn gray<T: Int>(n: T) -> T {
///     n ^ (n >> 1)
/// }
///
/// assert_eq!(gray(2_u8), 3);
/// ```
#[built_in(__Ints)]
pub trait Int:
    Number
    + Eq
    + Hash
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
    + ShlAssign<u32>
    + ShrAssign<u32>
{
    /// The signed integer of the same width.
    type Signed: Int;
    /// The unsigned integer of the same width.
    type Unsigned: Int;

    const BITS: u32;

    fn is_negative(self) -> bool {
        self < Self::ZERO
    }

    fn is_positive(self) -> bool {
        self > Self::ZERO
    }

    fn signum(self) -> Self {
        self.min(Self::ONE)
            | if self.is_negative() {
                !Self::ZERO
            } else {
                Self::ZERO
            }
    }

    fn abs(self) -> Self {
        self.wrapping_abs()
    }

    fn unsigned_abs(self) -> Self::Unsigned {
        self.wrapping_abs().cast()
    }

    fn abs_diff(self, other: Self) -> Self::Unsigned {
        self.max(other).wrapping_sub(self.min(other)).cast()
    }

    fn cast_signed(self) -> Self::Signed {
        self.cast()
    }

    fn cast_unsigned(self) -> Self::Unsigned {
        self.cast()
    }

    fn wrapping_abs(self) -> Self {
        if const { Self::__IR_TYPE.is_signed() } {
            unary(UnaryOp::Abs, self)
        } else {
            self
        }
    }

    fn wrapping_neg(self) -> Self {
        unary(UnaryOp::Neg, self)
    }

    fn wrapping_add(self, other: Self) -> Self {
        binary(BinaryOp::Add, self, other)
    }

    fn wrapping_add_signed(self, other: Self::Signed) -> Self {
        self.wrapping_add(other.cast())
    }

    fn wrapping_sub(self, other: Self) -> Self {
        binary(BinaryOp::Sub, self, other)
    }

    fn wrapping_mul(self, other: Self) -> Self {
        binary(BinaryOp::Mul, self, other)
    }

    fn wrapping_shl(self, amount: u32) -> Self {
        binary(BinaryOp::Shl, self, amount.cast())
    }

    fn wrapping_shr(self, amount: u32) -> Self {
        binary(BinaryOp::Shr, self, amount.cast())
    }

    fn wrapping_pow(self, mut exponent: u32) -> Self {
        let (mut power, mut square) = (Self::ONE, self);
        while exponent != 0 {
            if exponent & 1 == 1 {
                power = power.wrapping_mul(square);
            }
            (square, exponent) = (square.wrapping_mul(square), exponent >> 1);
        }
        power
    }

    fn pow(self, exponent: u32) -> Self {
        self.wrapping_pow(exponent)
    }

    fn overflowing_add(self, other: Self) -> (Self, bool) {
        let sum = self.wrapping_add(other);
        (sum, (sum < self) != other.is_negative())
    }

    fn overflowing_sub(self, other: Self) -> (Self, bool) {
        let difference = self.wrapping_sub(other);
        (difference, (difference > self) != other.is_negative())
    }

    fn overflowing_mul(self, other: Self) -> (Self, bool) {
        let (a, b) = (
            self.unsigned_abs().cast::<u64>(),
            other.unsigned_abs().cast::<u64>(),
        );
        let is_negative = self.is_negative() != other.is_negative();
        let limit = Self::MAX.cast::<u64>() + u64::from(is_negative);
        let is_wide = Self::BITS == 64 && upper_product(a, b) != 0;
        (
            self.wrapping_mul(other),
            is_wide || a.wrapping_mul(b) > limit,
        )
    }

    fn checked_add(self, other: Self) -> Option<Self> {
        unless_overflowed(self.overflowing_add(other))
    }

    fn checked_add_signed(self, other: Self::Signed) -> Option<Self> {
        let sum = self.wrapping_add_signed(other);
        unless_overflowed((sum, (sum < self) != other.is_negative()))
    }

    fn checked_sub(self, other: Self) -> Option<Self> {
        unless_overflowed(self.overflowing_sub(other))
    }

    fn checked_mul(self, other: Self) -> Option<Self> {
        unless_overflowed(self.overflowing_mul(other))
    }

    fn checked_neg(self) -> Option<Self> {
        Self::ZERO.checked_sub(self)
    }

    fn checked_div(self, divisor: Self) -> Option<Self> {
        can_divide(self, divisor).then(|| self / divisor)
    }

    fn checked_rem(self, divisor: Self) -> Option<Self> {
        can_divide(self, divisor).then(|| self % divisor)
    }

    fn checked_shl(self, amount: u32) -> Option<Self> {
        (amount < Self::BITS).then_some(self.wrapping_shl(amount))
    }

    fn checked_shr(self, amount: u32) -> Option<Self> {
        (amount < Self::BITS).then_some(self.wrapping_shr(amount))
    }

    fn saturating_add(self, other: Self) -> Self {
        self.checked_add(other)
            .unwrap_or(extreme(other.is_negative()))
    }

    fn saturating_sub(self, other: Self) -> Self {
        self.checked_sub(other)
            .unwrap_or(extreme(!other.is_negative()))
    }

    fn saturating_mul(self, other: Self) -> Self {
        self.checked_mul(other)
            .unwrap_or(extreme(self.is_negative() != other.is_negative()))
    }

    fn div_euclid(self, divisor: Self) -> Self {
        let quotient = self / divisor;
        if (self % divisor).is_negative() {
            quotient - divisor.signum()
        } else {
            quotient
        }
    }

    fn rem_euclid(self, divisor: Self) -> Self {
        let remainder = self % divisor;
        if remainder.is_negative() {
            remainder.wrapping_add(divisor.wrapping_abs())
        } else {
            remainder
        }
    }

    fn div_ceil(self, divisor: Self) -> Self {
        let (quotient, remainder) = (self / divisor, self % divisor);
        let rounds_up = remainder != Self::ZERO && remainder.is_negative() == divisor.is_negative();
        if rounds_up {
            quotient + Self::ONE
        } else {
            quotient
        }
    }

    fn next_multiple_of(self, factor: Self) -> Self {
        self.div_ceil(factor).wrapping_mul(factor)
    }

    fn is_multiple_of(self, factor: Self) -> bool {
        match self.checked_rem(factor) {
            Some(remainder) => remainder == Self::ZERO,
            None => factor != Self::ZERO || self == Self::ZERO,
        }
    }

    fn midpoint(self, other: Self) -> Self {
        let differing = self ^ other;
        let floor = (self & other).wrapping_add(differing >> 1);
        if floor.is_negative() {
            floor + (differing & Self::ONE)
        } else {
            floor
        }
    }

    fn is_power_of_two(self) -> bool {
        self.is_positive() && self.count_ones() == 1
    }

    fn next_power_of_two(self) -> Self {
        if self <= Self::ONE {
            return Self::ONE;
        }
        Self::ONE
            .checked_shl((self - Self::ONE).ilog2() + 1)
            .unwrap_or(Self::ZERO)
    }

    fn ilog2(self) -> u32 {
        Self::BITS - 1 - positive(self).leading_zeros()
    }

    fn ilog10(self) -> u32 {
        let (mut digits, mut rest) = (0, positive(self).cast::<u64>());
        while rest >= 10 {
            (digits, rest) = (digits + 1, rest / 10);
        }
        digits
    }

    fn isqrt(self) -> Self {
        if self.is_negative() {
            panic!("{self} has no square root");
        }
        // Rounding to a float can only make the root too great, and by no more than 1.
        let square = self.cast::<u64>();
        let root = (square as f64).sqrt() as u32 as u64;
        (root - u64::from(root * root > square)).cast()
    }

    fn count_ones(self) -> u32 {
        unary(UnaryOp::CountOnes, self).cast()
    }

    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }

    fn leading_zeros(self) -> u32 {
        unary(UnaryOp::LeadingZeros, self).cast()
    }

    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }

    fn trailing_zeros(self) -> u32 {
        unary(UnaryOp::TrailingZeros, self).cast()
    }

    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }

    fn rotate_left(self, amount: u32) -> Self {
        let bits = self.cast_unsigned();
        (bits.wrapping_shl(amount) | bits.wrapping_shr(amount.wrapping_neg())).cast()
    }

    fn rotate_right(self, amount: u32) -> Self {
        self.rotate_left(amount.wrapping_neg())
    }

    fn swap_bytes(self) -> Self {
        let bits = self.cast_unsigned();
        swap_runs(swap_runs(swap_runs(bits, 32), 16), 8).cast()
    }

    fn reverse_bits(self) -> Self {
        let bits = self.swap_bytes().cast_unsigned();
        swap_runs(swap_runs(swap_runs(bits, 4), 2), 1).cast()
    }
}

#[device]
fn unless_overflowed<T: Int>((value, has_overflowed): (T, bool)) -> Option<T> {
    (!has_overflowed).then_some(value)
}

#[device]
fn extreme<T: Int>(is_low: bool) -> T {
    if is_low { T::MIN } else { T::MAX }
}

#[device]
fn can_divide<T: Int>(dividend: T, divisor: T) -> bool {
    divisor != T::ZERO && !(dividend.is_negative() && dividend == T::MIN && divisor == !T::ZERO)
}

#[device]
fn positive<T: Int>(number: T) -> T {
    if !number.is_positive() {
        panic!("{number} has no logarithm");
    }
    number
}

/// The upper half of a 128-bit product.
#[device]
fn upper_product(a: u64, b: u64) -> u64 {
    const LOW: u64 = u32::MAX as u64;
    let middle = (a >> 32) * (b & LOW) + (((a & LOW) * (b & LOW)) >> 32);
    let other_middle = (a & LOW) * (b >> 32) + (middle & LOW);
    (a >> 32) * (b >> 32) + (middle >> 32) + (other_middle >> 32)
}

/// Swaps each run of `width` bits with its neighbour, in an unsigned integer that has two or more.
#[device]
fn swap_runs<T: Int>(bits: T, width: u32) -> T {
    if width >= T::BITS {
        return bits;
    }
    let lower_runs = T::MAX / ((T::ONE << width) + T::ONE);
    ((bits & lower_runs) << width) | ((bits >> width) & lower_runs)
}

macro_rules! integers {
    ($($signed:ident $unsigned:ident),*) => {$(
        integers!(@one $signed: $signed $unsigned);
        integers!(@one $unsigned: $signed $unsigned);
    )*};
    (@one $ty:ident: $signed:ident $unsigned:ident) => {
        #[device]
        impl Int for $ty {
            type Signed = $signed;
            type Unsigned = $unsigned;

            const BITS: u32 = $ty::BITS;
        }
    };
}

integers!(i8 u8, i16 u16, i32 u32, i64 u64, isize usize);
