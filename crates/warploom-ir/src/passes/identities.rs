//! Algebra on one pure expression. Nothing here changes a float's rounding, sign or NaN-ness.

use crate::{BinaryOp, CompareOp, Constant, Expr, Input, Kernel, Operand, WARP, eval};

/// An operand that always equals `expr`, if one is known.
pub(super) fn reduce(kernel: &Kernel, expr: &Expr) -> Option<Operand> {
    if let Some(constant) = eval::fold(expr) {
        return Some(constant.into());
    }
    match *expr {
        Expr::Select(Operand::Constant(condition), a, b) => {
            Some(if condition.bits() == 0 { b } else { a })
        }
        Expr::Select(_, a, b) if a == b => Some(a),
        Expr::Select(condition, a, b) if (a, b) == (truth(true), truth(false)) => Some(condition),
        Expr::Binary(op, a, b) if !kernel.type_of(a).is_float() => integer(op, a, b),
        Expr::Compare(CompareOp::Lt, Operand::Input(input), Operand::Constant(bound)) => {
            let count = match input {
                Input::ThreadRank => kernel.block_size as usize,
                Input::Lane => WARP,
                Input::Warp => kernel.warps(),
                _ => return None,
            };
            (count as u64 <= bound.bits()).then(|| truth(true))
        }
        _ => None,
    }
}

/// The form of `expr` that later passes look for.
pub(super) fn canonical(expr: Expr) -> Expr {
    match expr {
        Expr::Select(condition, a, b) if b == truth(false) => {
            Expr::Binary(BinaryOp::And, condition, a)
        }
        Expr::Select(condition, a, b) if a == truth(true) => {
            Expr::Binary(BinaryOp::Or, condition, b)
        }
        Expr::Binary(op, a @ Operand::Constant(constant), b)
            if !constant.ty().is_float() && commutes(op) =>
        {
            Expr::Binary(op, b, a)
        }
        _ => expr,
    }
}

fn truth(value: bool) -> Operand {
    Operand::constant(value)
}

fn commutes(op: BinaryOp) -> bool {
    use BinaryOp::{Add, And, Mul, Or, Xor};
    matches!(op, Add | Mul | And | Or | Xor)
}

fn integer(op: BinaryOp, a: Operand, b: Operand) -> Option<Operand> {
    use BinaryOp::{Add, And, Div, Mul, Or, Rem, Shl, Shr, Sub, Xor};
    let constant = b.as_constant()?;
    let all_ones = constant == Constant::from_bits(constant.ty(), u64::MAX);
    let splits_rank = a == Input::ThreadRank.into() && b == Operand::constant(WARP);
    match (op, constant.bits()) {
        (Add | Sub | Or | Xor | Shl | Shr, 0) | (Mul | Div, 1) => Some(a),
        (Mul | And, 0) => Some(b),
        (And, _) if all_ones => Some(a),
        (Or, _) if all_ones => Some(b),
        (Div, _) if splits_rank => Some(Input::Warp.into()),
        (Rem, _) if splits_rank => Some(Input::Lane.into()),
        _ => None,
    }
}

/// Whether `expr` is cheap, and harmless to compute for a thread that would not have reached it.
pub(super) fn can_speculate(expr: &Expr) -> bool {
    match *expr {
        Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => false,
        Expr::Binary(op, ..) => !op.is_library_call(),
        Expr::Unary(op, _) => !op.is_library_call(),
        Expr::Read(_) => true,
        _ => expr.is_pure(),
    }
}
