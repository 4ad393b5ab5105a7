//! C++ for each expression, with the meaning that [`warploom_ir::eval`] gives it.
//!
//! Each result initialises a variable of its own type, and that conversion wraps an integer.

use warploom_ir::{BinaryOp, CompareOp, Constant, Expr, Library, Operand, Type, UnaryOp};

use super::atomics::Cell;
use super::names::{Names, literal, unsigned};

pub(super) fn expression(names: Names<'_>, expr: &Expr) -> String {
    let ty = names.kernel.result_of(expr);
    let text = |operand| names.operand(operand);
    match *expr {
        Expr::Unary(op, a) if ty.is_float() => float_unary(op, ty, &text(a)),
        Expr::Unary(op, a) => integer_unary(op, ty, &text(a)),
        Expr::Binary(op, a, b) if ty.is_float() => float_binary(op, ty, &text(a), &text(b)),
        Expr::Binary(op, a, b) => integer_binary(op, ty, &text(a), &text(b)),
        Expr::Compare(op, a, b) => format!("{} {} {}", text(a), comparison(op), text(b)),
        Expr::Fma(a, b, c) => maths("fma", ty, &[&text(a), &text(b), &text(c)]),
        Expr::Select(condition, a, b) => format!("{} ? {} : {}", text(condition), text(a), text(b)),
        Expr::Cast(_, a) => cast(names.kernel.type_of(a), ty, &text(a)),
        Expr::Bitcast(_, a) => format!("bitcast<{ty}>({})", text(a)),
        Expr::Read(local) => names.local(local),
        Expr::Load(at, None) if ty == Type::Bool => format!("{} != 0", names.element(at)),
        Expr::Load(at, None) => names.element(at),
        Expr::Load(at, Some(_)) => format!("load_relaxed(&{})", names.element(at)),
        Expr::Atomic {
            op,
            address,
            value,
            order,
        } => Cell::at(names, address, order).modify(op, &text(value)),
        Expr::CompareExchange {
            address,
            expected,
            new,
            order,
        } => Cell::at(names, address, order).compare_exchange(&text(expected), &text(new)),
        Expr::Ballot(vote) => format!("__ballot_sync(active, {})", text(vote)),
        Expr::Shuffle { value, lane } => {
            let value = if ty.size() < 4 {
                format!("u32({})", text(value))
            } else {
                text(value)
            };
            format!("shuffle(active, {value}, {})", text(lane))
        }
    }
}

/// The bits of an operand, as a `u64`.
pub(super) fn bits(names: Names<'_>, operand: Operand) -> String {
    let text = names.operand(operand);
    match names.kernel.type_of(operand) {
        Type::U64 => text,
        ty if ty.is_float() => format!("bitcast<{}>({text})", unsigned(ty)),
        _ => format!("u64({text})"),
    }
}

fn cast(from: Type, to: Type, a: &str) -> String {
    if from.is_half() || to.is_half() {
        format!("{to}_from_{from}({a})")
    } else if from.is_float() && to.is_int() {
        let [least, greatest] = [Constant::int_min(to), Constant::int_max(to)].map(literal);
        format!("saturate({a}, {least}, {greatest})")
    } else {
        format!("{to}({a})")
    }
}

fn comparison(op: CompareOp) -> &'static str {
    match op {
        CompareOp::Eq => "==",
        CompareOp::Ne => "!=",
        CompareOp::Lt => "<",
        CompareOp::Le => "<=",
    }
}

/// A call to C's maths library.
pub(super) fn maths(function: &str, ty: Type, arguments: &[&str]) -> String {
    let suffix = if ty == Type::F32 { "f" } else { "" };
    format!("{function}{suffix}({})", arguments.join(", "))
}

fn float_unary(op: UnaryOp, ty: Type, a: &str) -> String {
    let function = match op {
        UnaryOp::Neg => return format!("-{a}"),
        UnaryOp::Abs => "fabs",
        UnaryOp::Sqrt => "sqrt",
        UnaryOp::Floor => "floor",
        UnaryOp::Ceil => "ceil",
        UnaryOp::Trunc => "trunc",
        UnaryOp::Round => "round",
        UnaryOp::RoundTiesEven => "rint",
        UnaryOp::Library(function) => library(function),
        _ => unreachable!("the validator refuses {op:?} on {ty}"),
    };
    maths(function, ty, &[a])
}

fn library(function: Library) -> &'static str {
    match function {
        Library::Rsqrt => "rsqrt",
        Library::Cbrt => "cbrt",
        Library::Exp => "exp",
        Library::Exp2 => "exp2",
        Library::ExpM1 => "expm1",
        Library::Ln => "log",
        Library::Ln1p => "log1p",
        Library::Log2 => "log2",
        Library::Log10 => "log10",
        Library::Sin => "sin",
        Library::Cos => "cos",
        Library::Tan => "tan",
        Library::Asin => "asin",
        Library::Acos => "acos",
        Library::Atan => "atan",
        Library::Sinh => "sinh",
        Library::Cosh => "cosh",
        Library::Tanh => "tanh",
        Library::Asinh => "asinh",
        Library::Acosh => "acosh",
        Library::Atanh => "atanh",
        Library::Erf => "erf",
        Library::Erfc => "erfc",
    }
}

fn float_binary(op: BinaryOp, ty: Type, a: &str, b: &str) -> String {
    match op {
        BinaryOp::Add => format!("{a} + {b}"),
        BinaryOp::Sub => format!("{a} - {b}"),
        BinaryOp::Mul => format!("{a} * {b}"),
        BinaryOp::Div => format!("{a} / {b}"),
        BinaryOp::Rem => maths("fmod", ty, &[a, b]),
        BinaryOp::Min => maths("fmin", ty, &[a, b]),
        BinaryOp::Max => maths("fmax", ty, &[a, b]),
        BinaryOp::CopySign => maths("copysign", ty, &[a, b]),
        BinaryOp::Pow => maths("pow", ty, &[a, b]),
        BinaryOp::Atan2 => maths("atan2", ty, &[a, b]),
        BinaryOp::Hypot => maths("hypot", ty, &[a, b]),
        _ => unreachable!("the validator refuses {op:?} on {ty}"),
    }
}

/// `a` in a type whose arithmetic wraps. C++ would promote a narrow one to a signed `int`.
fn wrapping(ty: Type, a: &str) -> String {
    match ty {
        Type::U32 | Type::U64 => a.to_owned(),
        Type::I64 => format!("u64({a})"),
        _ => format!("u32({a})"),
    }
}

fn integer_unary(op: UnaryOp, ty: Type, a: &str) -> String {
    let (word, width) = (wrapping(ty, a), ty.bits());
    let zero_extended = format!("{}({a})", unsigned(ty));
    match (op, width) {
        (UnaryOp::Not, 1) => format!("!{a}"),
        (UnaryOp::Not, _) => format!("~{a}"),
        (UnaryOp::Neg, _) => format!("0 - {word}"),
        (UnaryOp::Abs, _) => format!("{a} < 0 ? 0 - {word} : {word}"),
        (UnaryOp::CountOnes, 64) => format!("__popcll({a})"),
        (UnaryOp::CountOnes, _) => format!("__popc({zero_extended})"),
        (UnaryOp::LeadingZeros, 64) => format!("__clzll({a})"),
        (UnaryOp::LeadingZeros, 32) => format!("__clz({a})"),
        (UnaryOp::LeadingZeros, _) => format!("__clz({zero_extended}) - {}", 32 - width),
        (UnaryOp::TrailingZeros, 64) => format!("__clzll(__brevll({a}))"),
        (UnaryOp::TrailingZeros, 32) => format!("__clz(__brev({a}))"),
        (UnaryOp::TrailingZeros, _) => format!("__clz(__brev({word} | 1u << {width}))"),
        _ => unreachable!("the validator refuses {op:?} on {ty}"),
    }
}

fn integer_binary(op: BinaryOp, ty: Type, a: &str, b: &str) -> String {
    let (left, right) = (wrapping(ty, a), wrapping(ty, b));
    match op {
        BinaryOp::Add => format!("{left} + {right}"),
        BinaryOp::Sub => format!("{left} - {right}"),
        BinaryOp::Mul => format!("{left} * {right}"),
        // A check has ruled out the two cases that C++ leaves undefined.
        BinaryOp::Div => format!("{a} / {b}"),
        BinaryOp::Rem => format!("{a} % {b}"),
        BinaryOp::Min => format!("{a} < {b} ? {a} : {b}"),
        BinaryOp::Max => format!("{a} < {b} ? {b} : {a}"),
        BinaryOp::And => format!("{a} & {b}"),
        BinaryOp::Or => format!("{a} | {b}"),
        BinaryOp::Xor => format!("{a} ^ {b}"),
        BinaryOp::Shl => format!("{left} << ({b} & {})", ty.bits() - 1),
        BinaryOp::Shr => format!("{a} >> ({b} & {})", ty.bits() - 1),
        _ => unreachable!("the validator refuses {op:?} on {ty}"),
    }
}
