//! Every operator but the library's, on every type, against `eval`.

use warploom_ir::{BinaryOp, CompareOp, Constant, Expr, Operand, Type, UnaryOp, eval};

use super::device::Device;
use super::program::{Program, float_bits, float_value, pairs};

const TYPES: [Type; 13] = {
    use Type::*;
    [
        Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64,
    ]
};

fn unary_exprs(device: &Device, ty: Type, a: Operand) -> Vec<Expr> {
    use UnaryOp::*;
    let ops = [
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
    ];
    let ops = ops.into_iter().filter(|op| op.accepts(ty));
    let mut exprs: Vec<_> = ops.map(|op| Expr::Unary(op, a)).collect();
    for to in TYPES.into_iter().filter(|&to| device.has(to)) {
        let casts = match ty {
            Type::Bool => to.is_int(),
            _ if ty.is_half() => to == Type::F32,
            _ if to.is_half() => ty == Type::F32,
            _ => to != Type::Bool && to != ty,
        };
        exprs.extend(casts.then_some(Expr::Cast(to, a)));
        let bitcasts = to.bits() == ty.bits() && to.is_int() != ty.is_int();
        exprs.extend(bitcasts.then_some(Expr::Bitcast(to, a)));
    }
    exprs
}

fn binary_exprs(ty: Type, [a, b, condition]: [Operand; 3]) -> Vec<Expr> {
    use BinaryOp::*;
    let ops = [
        Add, Sub, Mul, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr, CopySign,
    ];
    let ops = ops.into_iter().filter(|op| op.accepts(ty));
    let mut exprs: Vec<_> = ops.map(|op| Expr::Binary(op, a, b)).collect();
    if !ty.is_half() {
        let ops = [CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le];
        exprs.extend(ops.map(|op| Expr::Compare(op, a, b)));
    }
    exprs.extend(ty.is_float().then_some(Expr::Fma(a, a, b)));
    exprs.push(Expr::Select(condition, a, b));
    exprs
}

/// Values at which something changes. The first few are also tried as constant operands.
fn edges(ty: Type) -> Vec<u64> {
    let sign = 1 << (ty.bits() - 1);
    if !ty.is_float() {
        return vec![
            0,
            sign,
            u64::MAX,
            67,
            1,
            2,
            7,
            8,
            31,
            32,
            63,
            sign - 1,
            sign + 1,
            1 << 32,
            0x100_0001,
            0x8000_0080_0000_0001,
            -7_i64 as u64,
        ];
    }
    let values = [
        0.0,
        f64::NAN,
        f64::INFINITY,
        2.5,
        0.1,
        0.5,
        1.0,
        1.5,
        128.0,
        256.0,
        65504.0,
        65520.0,
    ];
    let powers = [-150, -149, -126, -25, -24, -14, 23, 31, 32, 52, 63, 64, 128]
        .map(|power| 2_f64.powi(power));
    let values = values.iter().chain(&powers).map(|&x| float_bits(ty, x));
    let below = values.clone().skip(2).map(|bits| bits.saturating_sub(1));
    let magnitudes = values.chain(below).chain([1, 0x1234]);
    magnitudes.flat_map(|bits| [bits, bits | sign]).collect()
}

/// Pairs of edges, then random pairs. Bits beyond the type's size are arbitrary.
fn inputs(ty: Type) -> Vec<[u64; 2]> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = || match random.u8(..3) {
        0 => random.u64(..),
        _ if ty.is_float() => float_bits(
            ty,
            f64::from(random.i16(..)) * 2_f64.powi(random.i32(-40..20)),
        ),
        _ => (random.i64(..) >> random.u32(..64)) as u64,
    };
    let mut inputs = pairs(&edges(ty));
    inputs.extend((0..1000).map(|_| [draw(), draw()]));
    inputs
}

/// Whether `found` is a right value for an expression of constants.
fn is_right(expr: &Expr, found: u64) -> bool {
    let exact = eval::fold(expr).unwrap();
    if found == exact.bits() {
        return true;
    }
    let ty = exact.ty();
    let floats = float_value(exact).zip(float_value(Constant::from_bits(ty, found)));
    match (*expr, floats) {
        // A check comes before each division.
        (Expr::Binary(BinaryOp::Div | BinaryOp::Rem, a, b), None) => {
            let constant = |bits| Operand::from(Constant::from_bits(ty, bits));
            b == constant(0)
                || (ty.is_signed() && a == Constant::int_min(ty).into() && b == constant(u64::MAX))
        }
        (_, None) => false,
        (Expr::Select(..) | Expr::Bitcast(..), _) => false,
        (_, Some((exact, found))) if exact.is_nan() && found.is_nan() => true,
        (Expr::Binary(BinaryOp::Min | BinaryOp::Max, ..), Some((exact, found))) => exact == found,
        (
            Expr::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div, ..)
            | Expr::Unary(UnaryOp::Sqrt, _)
            | Expr::Fma(..),
            _,
        ) => is_loosely_right(expr, exact, found),
        _ => false,
    }
}

/// Plain arithmetic is the driver's, and WGSL promises only that it is close, on normal numbers.
fn is_loosely_right(expr: &Expr, exact: Constant, found: u64) -> bool {
    let is_moderate = |x: Constant| (1e-18..1e18).contains(&float_value(x).unwrap().abs());
    let mut promised = is_moderate(exact);
    expr.for_each_operand(|a| promised &= a.as_constant().is_some_and(is_moderate));
    let is_close = |exact: Constant| exact.bits().abs_diff(found) <= 4;
    !promised || is_close(exact) || unfused(expr).is_some_and(is_close)
}

/// The value of an `Fma` of constants, if it is rounded twice.
fn unfused(expr: &Expr) -> Option<Constant> {
    let Expr::Fma(a, b, c) = *expr else {
        return None;
    };
    let product = eval::fold(&Expr::Binary(BinaryOp::Mul, a, b))?;
    eval::fold(&Expr::Binary(BinaryOp::Add, product.into(), c))
}

fn assert_agrees(device: &Device, program: &Program, inputs: &[[u64; 2]]) {
    let mut wrong = vec![None; program.exprs.len()];
    for (&input, row) in inputs.iter().zip(program.run(device, inputs)) {
        for ((&expr, found), wrong) in program.exprs.iter().zip(row).zip(&mut wrong) {
            let case = program.substitute(expr, input);
            if wrong.is_none() && !is_right(&case, found) {
                *wrong = Some(format!("{expr:x?} gave {found:#x} for {input:x?}\n"));
            }
        }
    }
    let wrong: String = wrong.into_iter().flatten().collect();
    assert!(wrong.is_empty(), "{wrong}");
}

fn check(ty: Type) {
    let Some(device) = Device::get().filter(|device| device.has(ty)) else {
        return;
    };
    let mut program = Program::new(ty);
    let [a, b, condition] = program.operands;
    let constants = edges(ty)
        .into_iter()
        .map(|bits| Operand::from(Constant::from_bits(ty, bits)));
    let mut operands = vec![(a, b), (a, a)];
    for constant in constants.clone().take(if ty.is_float() { 8 } else { 4 }) {
        operands.extend([(a, constant), (constant, b)]);
    }
    let exprs = &mut program.exprs;
    exprs.extend(unary_exprs(device, ty, a));
    exprs.extend(
        operands
            .into_iter()
            .flat_map(|(a, b)| binary_exprs(ty, [a, b, condition])),
    );
    exprs.extend(
        constants
            .clone()
            .map(|constant| Expr::Select(condition, constant, a)),
    );
    let extreme = constants.clone().nth(1).unwrap();
    exprs.extend(binary_exprs(ty, [extreme, extreme, condition]));
    assert_agrees(device, &program, &inputs(ty));
}

macro_rules! on_each_type {
    ($($test:ident: $ty:ident),*) => {$(
        #[test]
        fn $test() {
            check(Type::$ty);
        }
    )*};
}

on_each_type! {
    on_bool: Bool, on_i8: I8, on_i16: I16, on_i32: I32, on_i64: I64,
    on_u8: U8, on_u16: U16, on_u32: U32, on_u64: U64,
    on_f16: F16, on_bf16: BF16, on_f32: F32, on_f64: F64
}
