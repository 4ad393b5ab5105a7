//! Scalar types and their constants.

use std::fmt;

use half::{bf16, f16};

/// The type of a scalar. Rust's `usize` and `isize` are `U64` and `I64`.
///
/// `F16` and `BF16` have no arithmetic. They are moved, cast to and from `F32`, and bitcast to and
/// from `U16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the Rust type of that name")]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
}

impl Type {
    /// The size in memory, which is also the alignment. A `Bool` is a byte, true unless zero.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// The number of bits that hold the value.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            _ => self.size() as u32 * 8,
        }
    }

    /// Whether this is `F32` or `F64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is `F16` or `BF16`.
    pub const fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::BF16)
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// Whether this is an integer, signed or not.
    pub const fn is_int(self) -> bool {
        !self.is_float() && !self.is_half() && !matches!(self, Self::Bool)
    }

    /// Cuts `bits` to this type's width, then extends them by sign if signed, else by zeros.
    #[inline]
    pub const fn wrap(self, bits: u64) -> u64 {
        let spare = 64 - self.bits();
        if self.is_signed() {
            ((bits << spare) as i64 >> spare) as u64
        } else {
            bits << spare >> spare
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A scalar known when the kernel is built. Floats compare by their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    ty: Type,
    bits: u64,
}

impl Constant {
    /// The constant of type `ty` with these low bits.
    pub const fn from_bits(ty: Type, bits: u64) -> Self {
        let bits = ty.wrap(bits);
        Self { ty, bits }
    }

    /// Zero, or `false`.
    pub const fn zero(ty: Type) -> Self {
        Self::from_bits(ty, 0)
    }

    /// The least value of an integer type.
    pub const fn int_min(ty: Type) -> Self {
        Self::from_bits(ty, (ty.is_signed() as u64) << (ty.bits() - 1))
    }

    /// The greatest value of an integer type.
    pub const fn int_max(ty: Type) -> Self {
        Self::from_bits(ty, !Self::int_min(ty).bits)
    }

    /// The constant's type.
    pub const fn ty(self) -> Type {
        self.ty
    }

    /// The constant's bits, extended to 64 by [`Type::wrap`].
    pub const fn bits(self) -> u64 {
        self.bits
    }
}

macro_rules! constant_from {
    ($($rust:ty => $ty:ident, $bits:expr;)*) => {$(
        impl From<$rust> for Constant {
            fn from(value: $rust) -> Self {
                Self::from_bits(Type::$ty, $bits(value) as u64)
            }
        }
    )*};
}

constant_from! {
    bool => Bool, u8::from;
    i8 => I8, i64::from;
    i16 => I16, i64::from;
    i32 => I32, i64::from;
    i64 => I64, i64::from;
    isize => I64, isize::from;
    u8 => U8, u64::from;
    u16 => U16, u64::from;
    u32 => U32, u64::from;
    u64 => U64, u64::from;
    usize => U64, usize::from;
    f16 => F16, f16::to_bits;
    bf16 => BF16, bf16::to_bits;
    f32 => F32, f32::to_bits;
    f64 => F64, f64::to_bits;
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Type::Bool => write!(f, "{}", self.bits != 0),
            Type::F16 => write!(f, "{:?}", f16::from_bits(self.bits as u16)),
            Type::BF16 => write!(f, "{:?}", bf16::from_bits(self.bits as u16)),
            Type::F32 => write!(f, "{:?}", f32::from_bits(self.bits as u32)),
            Type::F64 => write!(f, "{:?}", f64::from_bits(self.bits)),
            ty if ty.is_signed() => write!(f, "{}", self.bits as i64),
            _ => write!(f, "{}", self.bits),
        }
    }
}
