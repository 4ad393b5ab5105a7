//! How each scalar is held in WGSL, written as a constant and laid out in memory.

use std::fmt::Debug;

use warploom_ir::{Constant, Type};

/// The WGSL type that holds a `ty`. A narrow integer is extended as by [`Type::wrap`], and a half
/// is held as its bits.
pub(crate) fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::I8 | Type::I16 | Type::I32 => "i32",
        Type::U8 | Type::U16 | Type::U32 | Type::F16 | Type::BF16 => "u32",
        Type::I64 => "i64",
        Type::U64 => "u64",
        Type::F32 => "f32",
        Type::F64 => "f64",
    }
}

/// An expression with the constant's type and bits, which is safe beside any operator.
pub(crate) fn literal(constant: Constant) -> String {
    let bits = constant.bits();
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match constant.ty() {
        Type::Bool => (bits != 0).to_string(),
        // A minus is an operator, and `MIN` has no positive counterpart for it to negate.
        Type::I32 if bits as i32 == i32::MIN => format!("({}i - 1i)", -i32::MAX),
        Type::I64 if bits as i64 == i64::MIN => format!("({}li - 1li)", -i64::MAX),
        Type::I8 | Type::I16 | Type::I32 => signed(bits as i64, "i"),
        Type::I64 => signed(bits as i64, "li"),
        Type::U8 | Type::U16 | Type::U32 => format!("{bits}u"),
        Type::U64 => format!("{bits}lu"),
        Type::F16 | Type::BF16 => format!("{bits:#x}u"),
        Type::F32 if single.is_normal() || bits == 0 => signed(single, "f"),
        Type::F64 if double.is_normal() || bits == 0 => signed(double, "lf"),
        // WGSL cannot spell a NaN or an infinity, and a compiler may turn the rest into 0.0.
        Type::F32 | Type::F64 => hidden_float(constant),
    }
}

fn signed(number: impl Debug, suffix: &str) -> String {
    let text = format!("{number:?}{suffix}");
    if text.starts_with('-') {
        format!("({text})")
    } else {
        text
    }
}

/// A float constant whose value no compiler knows.
pub(super) fn hidden_float(constant: Constant) -> String {
    let (ty, bits) = (constant.ty(), constant.bits());
    let suffix = if ty == Type::F64 { "lu" } else { "u" };
    format!("hidden_{ty}({bits:#x}{suffix})")
}

/// The value's bits as in memory, extended by zeros to a `u32`, or a `u64` if it has 8 bytes.
pub(crate) fn to_bits(ty: Type, value: &str) -> String {
    match ty {
        Type::Bool => format!("u32({value})"),
        Type::I8 => format!("(bitcast<u32>({value}) & 0xffu)"),
        Type::I16 => format!("(bitcast<u32>({value}) & 0xffffu)"),
        Type::I32 | Type::F32 => format!("bitcast<u32>({value})"),
        Type::I64 | Type::F64 => format!("bitcast<u64>({value})"),
        Type::U8 | Type::U16 | Type::U32 | Type::U64 | Type::F16 | Type::BF16 => grouped(value),
    }
}

/// The reverse of [`to_bits`]. It ignores the bits beyond the type's size.
pub(crate) fn from_bits(ty: Type, bits: &str) -> String {
    match ty {
        Type::Bool => format!("(({} & 0xffu) != 0u)", grouped(bits)),
        Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F32 | Type::F64 => {
            wrap(ty, format!("bitcast<{}>({bits})", type_name(ty)))
        }
        _ => wrap(ty, grouped(bits)),
    }
}

/// The low and the high half of a `u64`.
pub(crate) fn halves(wide: String) -> [String; 2] {
    [
        format!("u32({wide} & 0xfffffffflu)"),
        format!("u32({wide} >> 32u)"),
    ]
}

/// The reverse of [`halves`].
pub(crate) fn from_halves(low: &str, high: &str) -> String {
    format!("(u64({low}) | (u64({high}) << 32u))")
}

/// Cuts a value of the WGSL type that holds `ty` to the width of `ty`, and extends it again.
pub(super) fn wrap(ty: Type, value: String) -> String {
    match ty {
        Type::I8 | Type::I16 => format!("wrap_{ty}({value})"),
        Type::U8 => format!("({} & 0xffu)", grouped(&value)),
        Type::U16 | Type::F16 | Type::BF16 => format!("({} & 0xffffu)", grouped(&value)),
        _ => value,
    }
}

/// The expression, in brackets unless it is a plain name or number.
fn grouped(code: &str) -> String {
    if (code.chars()).all(|c| c.is_alphanumeric() || matches!(c, '_' | '.')) {
        code.to_owned()
    } else {
        format!("({code})")
    }
}
