//! The operators, and the types that each accepts.

use crate::Type;

/// An operator whose result has its operand's type. Each is the Rust method of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the Rust method of that name")]
pub enum UnaryOp {
    Neg,
    Not,
    Abs,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Round,
    RoundTiesEven,
    Library(Library),
}

/// A function of one float whose last bits differ between places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the method of that name")]
pub enum Library {
    Rsqrt,
    Cbrt,
    Exp,
    Exp2,
    ExpM1,
    Ln,
    Ln1p,
    Log2,
    Log10,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Erfc,
}

impl UnaryOp {
    /// Whether the operator is defined on `ty`.
    pub fn accepts(self, ty: Type) -> bool {
        match self {
            Self::Neg => ty.is_int() || ty.is_float(),
            Self::Not => ty.is_int() || ty == Type::Bool,
            Self::Abs => ty.is_float() || ty.is_signed(),
            Self::CountOnes | Self::LeadingZeros | Self::TrailingZeros => ty.is_int(),
            _ => ty.is_float(),
        }
    }

    /// Whether each place computes this with a maths library of its own.
    pub fn is_library_call(self) -> bool {
        matches!(self, Self::Library(_))
    }
}

/// An operator whose operands and result have one type. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the Rust operator or method")]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// For integers, a check rules out a zero divisor and `MIN / -1` first. No pass moves a
    /// division above its check, unless the divisor is a harmless constant.
    Div,
    /// Guarded like `Div`. On floats it is C's `fmod`.
    Rem,
    /// On floats, a NaN loses to a number, and zeros of either sign are a tie.
    Min,
    /// Treats NaN and zeros as `Min` does.
    Max,
    And,
    Or,
    Xor,
    /// Shifts by the right operand modulo the width.
    Shl,
    /// Shifts by the right operand modulo the width; arithmetic if signed.
    Shr,
    CopySign,
    // The rest are library functions.
    /// `powf`.
    Pow,
    Atan2,
    Hypot,
}

impl BinaryOp {
    /// Whether the operator is defined on `ty`.
    pub fn accepts(self, ty: Type) -> bool {
        match self {
            Self::And | Self::Or | Self::Xor => ty.is_int() || ty == Type::Bool,
            Self::Shl | Self::Shr => ty.is_int(),
            Self::CopySign | Self::Pow | Self::Atan2 | Self::Hypot => ty.is_float(),
            _ => ty.is_int() || ty.is_float(),
        }
    }

    /// Whether each place computes this with a maths library of its own.
    pub fn is_library_call(self) -> bool {
        matches!(self, Self::Pow | Self::Atan2 | Self::Hypot)
    }
}

/// A comparison of two scalars of one type. With a NaN only `Ne` holds.
///
/// `a > b` is written `b < a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the Rust operator")]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
}

/// What an atomic read-modify-write does to the value in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the `BinaryOp` of that name")]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// Replaces the value.
    Swap,
}

impl AtomicOp {
    /// The operator that gives the new value from the old one and the operand; none for `Swap`.
    pub fn binary(self) -> Option<BinaryOp> {
        match self {
            Self::Add => Some(BinaryOp::Add),
            Self::Min => Some(BinaryOp::Min),
            Self::Max => Some(BinaryOp::Max),
            Self::And => Some(BinaryOp::And),
            Self::Or => Some(BinaryOp::Or),
            Self::Xor => Some(BinaryOp::Xor),
            Self::Swap => None,
        }
    }
}

/// How an atomic access or a fence orders the accesses round it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is Rust's ordering of that name")]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

/// The threads for which an access is atomic, and among which an ordering holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MemoryScope {
    /// This thread alone.
    Thread,
    /// The threads of this block.
    Block,
    /// The threads of this device.
    Device,
    /// The threads of every device, and the host.
    System,
}

/// What an atomic access or a fence promises, and to whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomicity {
    /// The promise.
    pub order: MemoryOrder,
    /// To whom it is made.
    pub scope: MemoryScope,
}

impl From<MemoryOrder> for Atomicity {
    fn from(order: MemoryOrder) -> Self {
        let scope = MemoryScope::Device;
        Self { order, scope }
    }
}
