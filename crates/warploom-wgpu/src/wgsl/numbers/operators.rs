//! The WGSL for each pure expression.

use std::num::FpCategory;

use warploom_ir::{
    BinaryOp, CompareOp, Constant, Expr, Kernel, Library, Operand, Type, UnaryOp, eval,
};

use super::casts::{bitcast, cast};
use super::scalars::{hidden_float, literal, to_bits, type_name, wrap};

/// An operand, and the code that gives it.
struct Term {
    code: String,
    constant: Option<Constant>,
}

impl Term {
    /// The code for an operand of float arithmetic. A driver that saw a zero would simplify
    /// `x + 0.0` and `x * 0.0`, which programs write only for their effect on signs and NaNs.
    fn in_arithmetic(&self) -> String {
        match self.constant {
            Some(zero) if zero.bits() == 0 => hidden_float(zero),
            _ => self.code.clone(),
        }
    }

    /// The class of a float, if it is a constant.
    fn class(&self) -> Option<FpCategory> {
        self.constant.map(|constant| match constant.ty() {
            Type::F32 => f32::from_bits(constant.bits() as u32).classify(),
            _ => f64::from_bits(constant.bits()).classify(),
        })
    }
}

/// The code for a pure expression, to follow `let name = `. What `operand` gives may be repeated,
/// and must be safe beside any operator.
pub(crate) fn expression(
    kernel: &Kernel,
    expr: &Expr,
    operand: impl Fn(Operand) -> String,
) -> String {
    // WGSL would evaluate it while compiling, and refuse an overflow.
    if let Some(constant) = fold(expr) {
        return literal(constant);
    }
    let ty = |a| kernel.type_of(a);
    let term = |a| Term {
        code: operand(a),
        constant: a.as_constant(),
    };
    match *expr {
        Expr::Unary(op, a) if ty(a).is_float() => float_unary(op, ty(a), &operand(a)),
        Expr::Unary(op, a) => integer_unary(op, ty(a), &operand(a)),
        Expr::Binary(op, a, b) if ty(a).is_float() => float_binary(op, ty(a), &term(a), &term(b)),
        Expr::Binary(op, a, b) => integer_binary(op, ty(a), &operand(a), &term(b)),
        Expr::Compare(op, a, b) if ty(a).is_float() => float_compare(op, ty(a), term(a), term(b)),
        Expr::Compare(op, a, b) => compare(op, ty(a), &operand(a), &operand(b)),
        Expr::Fma(a, b, c) => {
            let [a, b, c] = [a, b, c].map(|a| term(a).in_arithmetic());
            format!("fma({a}, {b}, {c})")
        }
        Expr::Select(condition, a, b) => {
            let [condition, a, b] = [condition, a, b].map(&operand);
            format!("select({b}, {a}, {condition})")
        }
        Expr::Cast(to, a) => cast(ty(a), to, &operand(a)),
        Expr::Bitcast(to, a) => bitcast(ty(a), to, &operand(a)),
        _ => unreachable!("{expr:?} is not pure"),
    }
}

/// Folds all but library calls, whose last bits must not depend on whether an operand is constant.
fn fold(expr: &Expr) -> Option<Constant> {
    match expr {
        Expr::Unary(op, _) if op.is_library_call() => None,
        Expr::Binary(op, ..) if op.is_library_call() => None,
        _ => eval::fold(expr),
    }
}

/// An operator on an integer or a `Bool`.
fn integer_unary(op: UnaryOp, ty: Type, a: &str) -> String {
    let (held, width, bits) = (type_name(ty), ty.bits(), to_bits(ty, a));
    let count = match (op, width) {
        (UnaryOp::Not, 1) => return format!("!{a}"),
        (UnaryOp::Not, _) => return wrap(ty, format!("~{a}")),
        (UnaryOp::Neg, _) => return wrap(ty, format!("{} - {a}", literal(Constant::zero(ty)))),
        (UnaryOp::Abs, _) => return wrap(ty, format!("abs({a})")),
        (UnaryOp::CountOnes, 64) => format!("count_ones_u64({bits})"),
        (UnaryOp::CountOnes, _) => format!("countOneBits({bits})"),
        (UnaryOp::LeadingZeros, 64) => format!("leading_zeros_u64({bits})"),
        (UnaryOp::LeadingZeros, 32) => format!("countLeadingZeros({bits})"),
        (UnaryOp::LeadingZeros, _) => format!("countLeadingZeros({bits}) - {}u", 32 - width),
        (UnaryOp::TrailingZeros, 64) => format!("trailing_zeros_u64({bits})"),
        (UnaryOp::TrailingZeros, 32) => format!("countTrailingZeros({bits})"),
        (UnaryOp::TrailingZeros, _) => format!("min(countTrailingZeros({bits}), {width}u)"),
        _ => unreachable!("the validator refuses {op:?} on {ty}"),
    };
    format!("{held}({count})")
}

/// An operator on integers or `Bool`s.
fn integer_binary(op: BinaryOp, ty: Type, a: &str, right: &Term) -> String {
    let b = &right.code;
    // naga refuses a divisor that it can see is zero, even through a `let`.
    let plain_divisor = right.constant.is_some_and(|divisor| divisor.bits() != 0);
    let quotient = || match plain_divisor {
        true => format!("{a} / {b}"),
        false => format!("divide_{}({a}, {b})", type_name(ty)),
    };
    match op {
        BinaryOp::Add => wrap(ty, format!("{a} + {b}")),
        BinaryOp::Sub => wrap(ty, format!("{a} - {b}")),
        BinaryOp::Mul => wrap(ty, format!("{a} * {b}")),
        BinaryOp::Div => quotient(),
        BinaryOp::Rem if plain_divisor && !ty.is_signed() => format!("{a} % {b}"),
        // Vulkan leaves the remainder of a negative number undefined.
        BinaryOp::Rem => format!("{a} - {} * {b}", quotient()),
        BinaryOp::Min => format!("min({a}, {b})"),
        BinaryOp::Max => format!("max({a}, {b})"),
        BinaryOp::And => format!("{a} & {b}"),
        BinaryOp::Or => format!("{a} | {b}"),
        BinaryOp::Xor if ty == Type::Bool => format!("{a} != {b}"),
        BinaryOp::Xor => format!("{a} ^ {b}"),
        BinaryOp::Shl => wrap(ty, format!("{a} << {}", shift_amount(ty, right))),
        BinaryOp::Shr => format!("{a} >> {}", shift_amount(ty, right)),
        _ => unreachable!("the validator refuses {op:?} on {ty}"),
    }
}

fn shift_amount(ty: Type, amount: &Term) -> String {
    let mask = ty.bits() - 1;
    match amount.constant {
        Some(constant) => format!("{}u", constant.bits() as u32 & mask),
        None => format!("({} & {mask}u)", cast(ty, Type::U32, &amount.code)),
    }
}

fn float_unary(op: UnaryOp, ty: Type, a: &str) -> String {
    let helper = match op {
        UnaryOp::Sqrt => return format!("sqrt({a})"),
        UnaryOp::Neg => "negate",
        UnaryOp::Abs => "magnitude",
        UnaryOp::Floor => "round_down",
        UnaryOp::Ceil => "round_up",
        UnaryOp::Trunc => "round_inwards",
        UnaryOp::Round => "round_ties_away",
        UnaryOp::RoundTiesEven => "round_ties_even",
        UnaryOp::Library(function) => library_name(function),
        _ => unreachable!("the validator refuses {op:?} on {ty}"),
    };
    format!("{helper}_{ty}({a})")
}

fn library_name(function: Library) -> &'static str {
    match function {
        Library::Rsqrt => "rsqrt",
        Library::Cbrt => "cbrt",
        Library::Exp => "exp",
        Library::Exp2 => "exp2",
        Library::ExpM1 => "exp_m1",
        Library::Ln => "ln",
        Library::Ln1p => "ln_1p",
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

fn float_binary(op: BinaryOp, ty: Type, a: &Term, b: &Term) -> String {
    let native = |sign| format!("{} {sign} {}", a.in_arithmetic(), b.in_arithmetic());
    let helper = |name| format!("{name}_{ty}({}, {})", a.code, b.code);
    match op {
        BinaryOp::Add => native('+'),
        BinaryOp::Sub => native('-'),
        BinaryOp::Mul => native('*'),
        BinaryOp::Div => native('/'),
        BinaryOp::Rem => helper("remainder"),
        BinaryOp::Min => helper("minimum"),
        BinaryOp::Max => helper("maximum"),
        BinaryOp::CopySign => helper("copy_sign"),
        BinaryOp::Pow => helper("powf"),
        BinaryOp::Atan2 => helper("atan2"),
        BinaryOp::Hypot => helper("hypot"),
        _ => unreachable!("the validator refuses {op:?} on {ty}"),
    }
}

/// A comparison that takes no care of NaNs.
fn compare(op: CompareOp, ty: Type, a: &str, b: &str) -> String {
    match op {
        CompareOp::Eq => format!("{a} == {b}"),
        CompareOp::Ne => format!("{a} != {b}"),
        CompareOp::Lt if ty == Type::Bool => format!("!{a} & {b}"),
        CompareOp::Le if ty == Type::Bool => format!("!{a} | {b}"),
        CompareOp::Lt => format!("{a} < {b}"),
        CompareOp::Le => format!("{a} <= {b}"),
    }
}

fn float_compare(op: CompareOp, ty: Type, a: Term, b: Term) -> String {
    // A driver may take a subnormal for zero, which beside a normal number makes no difference.
    let native = [a.class(), b.class()].contains(&Some(FpCategory::Normal));
    let [left, right] = [&a.code, &b.code].map(|code| match native {
        true => code.clone(),
        false => format!("ordinal_{ty}({code})"),
    });
    let mut code = format!("({})", compare(op, ty, &left, &right));
    let mut suspects = vec![a, b];
    suspects.retain(|term| matches!(term.class(), None | Some(FpCategory::Nan)));
    suspects.dedup_by(|a, b| a.code == b.code);
    let joint = if op == CompareOp::Ne { "| " } else { "& !" };
    for suspect in suspects {
        code += &format!(" {joint}is_nan_{ty}({})", suspect.code);
    }
    code
}
