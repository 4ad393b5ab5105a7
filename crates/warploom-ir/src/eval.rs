//! The meaning of each pure expression, shared by constant folding and the interpreter.
//!
//! Every function works on `N` lanes of bits in the form that [`Type::wrap`] gives, and chooses
//! its operation once, outside the loop over lanes.

use std::array::from_fn;

use half::{bf16, f16};

use crate::{BinaryOp, CompareOp, Constant, Expr, Library, Operand, Type, UnaryOp};

/// Runs `$body` with `$float` naming the Rust type of the float type `$ty`.
macro_rules! for_float {
    ($ty:expr, $float:ident => $body:expr) => {
        if $ty == Type::F32 {
            type $float = f32;
            $body
        } else {
            type $float = f64;
            $body
        }
    };
}

/// A float held in a lane.
trait Lane: Copy {
    fn unpack(bits: u64) -> Self;
    fn pack(self) -> u64;

    fn map<const N: usize>(a: &[u64; N], f: impl Fn(Self) -> Self) -> [u64; N] {
        from_fn(|i| f(Self::unpack(a[i])).pack())
    }

    fn zip<const N: usize>(a: &[u64; N], b: &[u64; N], f: impl Fn(Self, Self) -> Self) -> [u64; N] {
        from_fn(|i| f(Self::unpack(a[i]), Self::unpack(b[i])).pack())
    }
}

impl Lane for f32 {
    fn unpack(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }

    fn pack(self) -> u64 {
        self.to_bits().into()
    }
}

impl Lane for f64 {
    fn unpack(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    fn pack(self) -> u64 {
        self.to_bits()
    }
}

/// A float type's library functions, as the CPU computes them.
pub trait HostLibrary: Sized {
    /// The code for a function.
    fn library(function: Library) -> fn(Self) -> Self;
}

macro_rules! host_library {
    ($($float:ty),*) => {$(
        impl HostLibrary for $float {
            fn library(function: Library) -> fn(Self) -> Self {
                type Libm = libm::Libm<$float>;
                match function {
                    Library::Rsqrt => |x| x.sqrt().recip(),
                    // Rust's may be glibc's, which can err by 3 in the last place.
                    Library::Cbrt => Libm::cbrt,
                    Library::Exp => Self::exp,
                    Library::Exp2 => Self::exp2,
                    Library::ExpM1 => Self::exp_m1,
                    Library::Ln => Self::ln,
                    Library::Ln1p => Self::ln_1p,
                    Library::Log2 => Self::log2,
                    Library::Log10 => Self::log10,
                    Library::Sin => Self::sin,
                    Library::Cos => Self::cos,
                    Library::Tan => Self::tan,
                    Library::Asin => Self::asin,
                    Library::Acos => Self::acos,
                    Library::Atan => Self::atan,
                    Library::Sinh => Self::sinh,
                    Library::Cosh => Self::cosh,
                    Library::Tanh => Self::tanh,
                    // Rust's own formulas for these three lose many bits near their poles.
                    Library::Asinh => Libm::asinh,
                    Library::Acosh => |x| if x < 1.0 { Self::NAN } else { Libm::acosh(x) },
                    Library::Atanh => Libm::atanh,
                    Library::Erf => Libm::erf,
                    Library::Erfc => Libm::erfc,
                }
            }
        }
    )*};
}

host_library!(f32, f64);

/// Collects the lanes that `lane` computes, each wrapped to `ty`.
fn wrapped<const N: usize>(ty: Type, lane: impl Fn(usize) -> u64) -> [u64; N] {
    let mask = u64::MAX >> (64 - ty.bits());
    let sign = Constant::int_min(ty).bits() & mask;
    from_fn(|i| ((lane(i) & mask) ^ sign).wrapping_sub(sign))
}

/// `op a` on operands of type `ty`.
pub fn unary<const N: usize>(op: UnaryOp, ty: Type, a: &[u64; N]) -> [u64; N] {
    if ty.is_float() {
        return for_float!(ty, F => match op {
            UnaryOp::Neg => F::map(a, |x| -x),
            UnaryOp::Abs => F::map(a, F::abs),
            UnaryOp::Sqrt => F::map(a, F::sqrt),
            UnaryOp::Floor => F::map(a, F::floor),
            UnaryOp::Ceil => F::map(a, F::ceil),
            UnaryOp::Trunc => F::map(a, F::trunc),
            UnaryOp::Round => F::map(a, F::round),
            UnaryOp::RoundTiesEven => F::map(a, F::round_ties_even),
            UnaryOp::Library(function) => F::map(a, F::library(function)),
            _ => unreachable!("the validator refuses {op:?} on {ty}"),
        });
    }
    let (width, spare) = (ty.bits(), 64 - ty.bits());
    match op {
        UnaryOp::Neg => wrapped(ty, |i| a[i].wrapping_neg()),
        UnaryOp::Not => wrapped(ty, |i| !a[i]),
        UnaryOp::Abs => wrapped(ty, |i| (a[i] as i64).unsigned_abs()),
        UnaryOp::CountOnes => a.map(|x| (x << spare).count_ones().into()),
        UnaryOp::LeadingZeros => a.map(|x| (x << spare).leading_zeros().min(width).into()),
        UnaryOp::TrailingZeros => a.map(|x| x.trailing_zeros().min(width).into()),
        _ => unreachable!("the validator refuses {op:?} on {ty}"),
    }
}

/// `a op b` on operands of type `ty`. An integer division by zero gives 0.
pub fn binary<const N: usize>(op: BinaryOp, ty: Type, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
    if ty.is_float() {
        return for_float!(ty, F => match op {
            BinaryOp::Add => F::zip(a, b, |x, y| x + y),
            BinaryOp::Sub => F::zip(a, b, |x, y| x - y),
            BinaryOp::Mul => F::zip(a, b, |x, y| x * y),
            BinaryOp::Div => F::zip(a, b, |x, y| x / y),
            BinaryOp::Rem => F::zip(a, b, |x, y| x % y),
            BinaryOp::Min => F::zip(a, b, F::min),
            BinaryOp::Max => F::zip(a, b, F::max),
            BinaryOp::CopySign => F::zip(a, b, F::copysign),
            BinaryOp::Pow => F::zip(a, b, F::powf),
            BinaryOp::Atan2 => F::zip(a, b, F::atan2),
            BinaryOp::Hypot => F::zip(a, b, F::hypot),
            _ => unreachable!("the validator refuses {op:?} on {ty}"),
        });
    }
    let amount = |i: usize| b[i] & u64::from(ty.bits() - 1);
    let signed = |f: fn(i64, i64) -> i64| wrapped(ty, |i| f(a[i] as i64, b[i] as i64) as u64);
    match (op, ty.is_signed()) {
        (BinaryOp::Add, _) => wrapped(ty, |i| a[i].wrapping_add(b[i])),
        (BinaryOp::Sub, _) => wrapped(ty, |i| a[i].wrapping_sub(b[i])),
        (BinaryOp::Mul, _) => wrapped(ty, |i| a[i].wrapping_mul(b[i])),
        (BinaryOp::Div, false) => from_fn(|i| a[i].checked_div(b[i]).unwrap_or(0)),
        (BinaryOp::Rem, false) => from_fn(|i| a[i].checked_rem(b[i]).unwrap_or(0)),
        (BinaryOp::Div, true) => signed(|x, y| x.checked_div(y).unwrap_or(0)),
        (BinaryOp::Rem, true) => signed(|x, y| x.checked_rem(y).unwrap_or(0)),
        (BinaryOp::Min, false) => from_fn(|i| a[i].min(b[i])),
        (BinaryOp::Max, false) => from_fn(|i| a[i].max(b[i])),
        (BinaryOp::Min, true) => signed(i64::min),
        (BinaryOp::Max, true) => signed(i64::max),
        (BinaryOp::And, _) => from_fn(|i| a[i] & b[i]),
        (BinaryOp::Or, _) => from_fn(|i| a[i] | b[i]),
        (BinaryOp::Xor, _) => from_fn(|i| a[i] ^ b[i]),
        (BinaryOp::Shl, _) => wrapped(ty, |i| a[i] << amount(i)),
        (BinaryOp::Shr, false) => from_fn(|i| a[i] >> amount(i)),
        (BinaryOp::Shr, true) => from_fn(|i| (a[i] as i64 >> amount(i)) as u64),
        _ => unreachable!("the validator refuses {op:?} on {ty}"),
    }
}

/// `a op b` on operands of type `ty`, as 0 or 1.
pub fn compare<const N: usize>(op: CompareOp, ty: Type, a: &[u64; N], b: &[u64; N]) -> [u64; N] {
    fn by<T: PartialOrd, const N: usize>(
        op: CompareOp,
        a: &[u64; N],
        b: &[u64; N],
        key: impl Fn(u64) -> T,
    ) -> [u64; N] {
        match op {
            CompareOp::Eq => from_fn(|i| (key(a[i]) == key(b[i])).into()),
            CompareOp::Ne => from_fn(|i| (key(a[i]) != key(b[i])).into()),
            CompareOp::Lt => from_fn(|i| (key(a[i]) < key(b[i])).into()),
            CompareOp::Le => from_fn(|i| (key(a[i]) <= key(b[i])).into()),
        }
    }
    if ty.is_float() {
        for_float!(ty, F => by(op, a, b, F::unpack))
    } else if ty.is_signed() {
        by(op, a, b, |x| x as i64)
    } else {
        by(op, a, b, |x| x)
    }
}

/// `a * b + c` on floats of type `ty`, rounded once.
pub fn fma<const N: usize>(ty: Type, a: &[u64; N], b: &[u64; N], c: &[u64; N]) -> [u64; N] {
    for_float!(ty, F => from_fn(|i| {
        F::unpack(a[i]).mul_add(F::unpack(b[i]), F::unpack(c[i])).pack()
    }))
}

/// `if condition { a } else { b }`.
pub fn select<const N: usize>(condition: &[u64; N], a: &[u64; N], b: &[u64; N]) -> [u64; N] {
    from_fn(|i| if condition[i] != 0 { a[i] } else { b[i] })
}

/// `a as to`, on operands of type `from`.
#[allow(
    clippy::unnecessary_cast,
    reason = "one expansion casts a type to itself"
)]
pub fn cast<const N: usize>(from: Type, to: Type, a: &[u64; N]) -> [u64; N] {
    match (from, to) {
        (Type::F16, _) => return a.map(|x| f16::from_bits(x as u16).to_f32().pack()),
        (Type::BF16, _) => return a.map(|x| bf16::from_bits(x as u16).to_f32().pack()),
        (_, Type::F16) => return a.map(|x| f16::from_f32(f32::unpack(x)).to_bits().into()),
        (_, Type::BF16) => return a.map(|x| bf16::from_f32(f32::unpack(x)).to_bits().into()),
        _ => {}
    }
    let (least, greatest) = (Constant::int_min(to).bits(), Constant::int_max(to).bits());
    match (from.is_float(), to.is_float()) {
        (false, false) => wrapped(to, |i| a[i]),
        (false, true) if from.is_signed() => for_float!(to, F => a.map(|x| (x as i64 as F).pack())),
        (false, true) => for_float!(to, F => a.map(|x| (x as F).pack())),
        (true, true) => for_float!(from, F => for_float!(to, T => {
            a.map(|x| (F::unpack(x) as T).pack())
        })),
        (true, false) if to.is_signed() => for_float!(from, F => {
            a.map(|x| (F::unpack(x) as i64).clamp(least as i64, greatest as i64) as u64)
        }),
        (true, false) => for_float!(from, F => a.map(|x| (F::unpack(x) as u64).min(greatest))),
    }
}

/// The bits of `a` as values of type `to`.
pub fn bitcast<const N: usize>(to: Type, a: &[u64; N]) -> [u64; N] {
    wrapped(to, |i| a[i])
}

/// The value of a pure expression whose operands are all constants.
pub fn fold(expr: &Expr) -> Option<Constant> {
    let lane = |operand: Operand| operand.as_constant().map(|c| [c.bits()]);
    let ty = |operand: Operand| operand.as_constant().map(Constant::ty);
    let (ty, [bits]) = match *expr {
        Expr::Unary(op, a) => (ty(a)?, unary(op, ty(a)?, &lane(a)?)),
        Expr::Binary(op, a, b) => (ty(a)?, binary(op, ty(a)?, &lane(a)?, &lane(b)?)),
        Expr::Compare(op, a, b) => (Type::Bool, compare(op, ty(a)?, &lane(a)?, &lane(b)?)),
        Expr::Fma(a, b, c) => (ty(a)?, fma(ty(a)?, &lane(a)?, &lane(b)?, &lane(c)?)),
        Expr::Select(c, a, b) => (ty(a)?, select(&lane(c)?, &lane(a)?, &lane(b)?)),
        Expr::Cast(to, a) => (to, cast(ty(a)?, to, &lane(a)?)),
        Expr::Bitcast(to, a) => (to, lane(a)?),
        _ => return None,
    };
    Some(Constant::from_bits(ty, bits))
}
