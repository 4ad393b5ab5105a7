//! Rust's `as`, and bitcasts.

use warploom_ir::{Constant, Type};

use super::scalars::{from_bits, literal, to_bits, type_name, wrap};

/// `a as to`, on an operand of type `from`.
pub(super) fn cast(from: Type, to: Type, a: &str) -> String {
    if from.is_half() {
        format!("widen_{from}({a})")
    } else if to.is_half() {
        format!("narrow_{to}({a})")
    } else if from.is_float() && to.is_float() {
        format!("convert_{from}_{to}({a})")
    } else if to.is_float() || from == Type::Bool {
        format!("{}({a})", type_name(to))
    } else if from.is_float() {
        saturate(from, to, a)
    } else {
        resize(from, to, a)
    }
}

/// The bits of `a`, of type `from`, as a `to`.
pub(super) fn bitcast(from: Type, to: Type, a: &str) -> String {
    from_bits(to, &to_bits(from, a))
}

fn saturate(from: Type, to: Type, a: &str) -> String {
    let held = format!("as_{}_{from}({a})", type_name(to));
    if to.size() >= 4 {
        return held;
    }
    let [least, greatest] = [Constant::int_min(to), Constant::int_max(to)].map(literal);
    format!("clamp({held}, {least}, {greatest})")
}

fn resize(from: Type, to: Type, a: &str) -> String {
    // Width and signedness change in separate steps, since the shading languages disagree on
    // whose sign decides how a value is extended.
    let resized = match (from.is_signed(), to.size() == 8) {
        (true, true) => "i64",
        (true, false) => "i32",
        (false, true) => "u64",
        (false, false) => "u32",
    };
    let mut value = a.to_owned();
    if resized != type_name(from) {
        value = format!("{resized}({value})");
    }
    if resized != type_name(to) {
        value = format!("bitcast<{}>({value})", type_name(to));
    }
    wrap(to, value)
}
