//! The library functions keep to the bounds in docs/language.md. The reference is `pxfm`, which
//! aims to round correctly.

use std::f64::consts::FRAC_PI_2;

use warploom_ir::{BinaryOp, Constant, Expr, Library, Type, UnaryOp};

use super::device::Device;
use super::program::{Program, float_bits, float_value, pairs};

#[derive(Clone, Copy)]
enum Function {
    Unary(Library, fn(f64) -> f64),
    Binary(BinaryOp, fn(f64, f64) -> f64),
}

/// Each function with its reference, and its bounds for `f32` and `f64`.
const FUNCTIONS: [(Function, [u64; 2]); 26] = {
    use Function::{Binary, Unary};
    use Library::*;
    [
        (Unary(Rsqrt, pxfm::f_rsqrt), [2, 1]),
        (Unary(Cbrt, pxfm::f_cbrt), [1, 1]),
        (Unary(Exp, pxfm::f_exp), [2, 1]),
        (Unary(Exp2, pxfm::f_exp2), [2, 1]),
        (Unary(ExpM1, pxfm::f_expm1), [1, 1]),
        (Unary(Ln, pxfm::f_log), [1, 1]),
        (Unary(Ln1p, pxfm::f_log1p), [1, 1]),
        (Unary(Log2, pxfm::f_log2), [1, 1]),
        (Unary(Log10, pxfm::f_log10), [2, 2]),
        (Unary(Sin, pxfm::f_sin), [2, 2]),
        (Unary(Cos, pxfm::f_cos), [2, 2]),
        (Unary(Tan, pxfm::f_tan), [4, 2]),
        (Unary(Asin, pxfm::f_asin), [2, 2]),
        (Unary(Acos, pxfm::f_acos), [2, 2]),
        (Unary(Atan, pxfm::f_atan), [2, 2]),
        (Unary(Sinh, pxfm::f_sinh), [3, 2]),
        (Unary(Cosh, pxfm::f_cosh), [2, 1]),
        (Unary(Tanh, pxfm::f_tanh), [2, 2]),
        (Unary(Asinh, pxfm::f_asinh), [3, 3]),
        (Unary(Acosh, pxfm::f_acosh), [4, 3]),
        (Unary(Atanh, pxfm::f_atanh), [3, 2]),
        (Unary(Erf, pxfm::f_erf), [2, 2]),
        (Unary(Erfc, pxfm::f_erfc), [4, 5]),
        (Binary(BinaryOp::Pow, pxfm::f_pow), [4, 2]),
        (Binary(BinaryOp::Atan2, pxfm::f_atan2), [3, 2]),
        (Binary(BinaryOp::Hypot, pxfm::f_hypot), [3, 2]),
    ]
};

fn value(ty: Type, bits: u64) -> f64 {
    float_value(Constant::from_bits(ty, bits)).unwrap()
}

/// How many floats lie between two. Every NaN is the same, and a wrong sign is as bad as can be.
fn distance(ty: Type, a: u64, b: u64) -> u64 {
    let (x, y) = (value(ty, a), value(ty, b));
    match (x.is_nan(), y.is_nan()) {
        (true, true) => 0,
        (false, false) if x.is_sign_negative() == y.is_sign_negative() => a.abs_diff(b),
        _ => u64::MAX,
    }
}

/// Pairs of edge values, then random ones from where each function is hardest.
fn inputs(ty: Type, count: usize) -> Vec<[u64; 2]> {
    // An `f32` and an `f64` that are extremely close to multiples of pi/2.
    let hard_angles = [
        16367173.0 * 2_f64.powi(72),
        6381956970095103.0 * 2_f64.powi(797),
    ];
    let values = [0.0, 0.5, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN];
    let [one, infinity] = [1.0, f64::INFINITY].map(|x| float_bits(ty, x));
    let least_normal = 1 << infinity.trailing_zeros();
    let edges = values
        .into_iter()
        .chain(hard_angles)
        .map(|x| float_bits(ty, x));
    let edges = edges.chain([1, least_normal, one - 1, one + 1, infinity - 1]);
    let edges = edges.flat_map(|bits| [bits, bits | 1 << (ty.bits() - 1)]);
    let mut inputs = pairs(&edges.collect::<Vec<_>>());

    let ln_max = value(ty, infinity - 1).ln();
    let mut random = fastrand::Rng::with_seed(2);
    let mut draw = || {
        let unit = 2.0 * random.f64() - 1.0;
        match random.u8(..9) {
            0 => unit,
            1 => 1.0 + unit.powi(9),
            2 => unit * 6.0,
            3 => unit * 30.0,
            4 => unit * 1.2 * ln_max,
            5 => unit * 2_f64.powi(random.i32(-60..60)),
            6 => f64::from(random.i32(..) >> random.u32(..32)) * FRAC_PI_2,
            7 => (unit * 40.0).round(),
            // The product makes a NaN quiet. C's `pow` treats a signalling one differently.
            _ => value(ty, random.u64(..)) * std::hint::black_box(1.0),
        }
    };
    inputs.extend((0..count).map(|index| {
        let x = draw();
        // Powers near overflow and underflow magnify the error of the logarithm most.
        let y = if index % 4 == 0 {
            draw() % 1.1 * ln_max / x.abs().ln()
        } else {
            draw()
        };
        [x, y].map(|x| float_bits(ty, x))
    }));
    inputs
}

/// Prints each function's greatest error, and checks it against its bound.
fn assert_within_bounds(ty: Type, count: usize) {
    let Some(device) = Device::get().filter(|device| device.has(ty)) else {
        return;
    };
    let mut program = Program::new(ty);
    let [a, b, _] = program.operands;
    program
        .exprs
        .extend(FUNCTIONS.map(|(function, _)| match function {
            Function::Unary(function, _) => Expr::Unary(UnaryOp::Library(function), a),
            Function::Binary(op, _) => Expr::Binary(op, a, b),
        }));
    let inputs = inputs(ty, count);
    let found = program.run(device, &inputs);
    let mut breaches = Vec::new();
    for (column, (function, bounds)) in FUNCTIONS.into_iter().enumerate() {
        let errors = inputs.iter().zip(&found).map(|(input, row)| {
            let [x, y] = input.map(|bits| value(ty, bits));
            let exact = match function {
                Function::Unary(_, reference) => reference(x),
                Function::Binary(_, reference) => reference(x, y),
            };
            (distance(ty, row[column], float_bits(ty, exact)), x, y)
        });
        let (error, x, y) = errors.max_by_key(|&(error, ..)| error).unwrap();
        let report = format!("{ty} {:?}: {error} at {x:e}, {y:e}", program.exprs[column]);
        println!("{report}");
        if error > bounds[usize::from(ty == Type::F64)] {
            breaches.push(report);
        }
    }
    assert!(breaches.is_empty(), "{breaches:#?}");
}

#[test]
fn f32_errors_are_within_their_bounds() {
    assert_within_bounds(Type::F32, 3000);
}

#[test]
fn f64_errors_are_within_their_bounds() {
    assert_within_bounds(Type::F64, 3000);
}

/// The operands are constants, so the driver sees all that it could simplify.
#[test]
fn whole_results_are_exact() {
    for ty in [Type::F32, Type::F64] {
        let Some(device) = Device::get().filter(|device| device.has(ty)) else {
            return;
        };
        let constant = |x| Constant::from_bits(ty, float_bits(ty, x)).into();
        let unary = |function, x| Expr::Unary(UnaryOp::Library(function), constant(x));
        let binary = |op, x, y| Expr::Binary(op, constant(x), constant(y));
        let cases = [
            (unary(Library::Exp, 0.0), 1.0),
            (unary(Library::Exp2, 10.0), 1024.0),
            (unary(Library::Ln, 1.0), 0.0),
            (unary(Library::Log2, 0.125), -3.0),
            (unary(Library::Log10, 1000.0), 3.0),
            (unary(Library::Cbrt, -27.0), -3.0),
            (unary(Library::Cos, 0.0), 1.0),
            (binary(BinaryOp::Pow, 10.0, 6.0), 1e6),
            (binary(BinaryOp::Pow, -3.0, 5.0), -243.0),
            (binary(BinaryOp::Pow, 49.0, 0.5), 7.0),
            (binary(BinaryOp::Hypot, 5.0, -12.0), 13.0),
        ];
        let mut program = Program::new(ty);
        program.exprs.extend(cases.map(|(expr, _)| expr));
        let exact = cases.map(|(_, exact)| float_bits(ty, exact));
        assert_eq!(program.run(device, &[[0; 2]]), [exact]);
    }
}

#[test]
#[ignore = "a measurement; `--nocapture` shows it"]
fn errors_are_within_their_bounds_on_many_inputs() {
    assert_within_bounds(Type::F32, 300_000);
    assert_within_bounds(Type::F64, 300_000);
}
