//! Casts of halves and library functions give the bits that `eval` gives.

use warploom_ir::*;

use crate::harness::{optimised, runners};
use crate::writing::*;

/// A word's low bits as a float or a half.
fn from_word(b: &mut Builder, ty: Type, word: Operand) -> Operand {
    let bits = b.cast(unsigned(ty), word);
    b.compute(Expr::Bitcast(ty, bits))
}

fn unsigned(ty: Type) -> Type {
    match ty.size() {
        2 => Type::U16,
        4 => Type::U32,
        _ => Type::U64,
    }
}

/// Computes each expression of each input, and of the one after it. A NaN's bits count only in
/// casts.
fn assert_as_eval(ty: Type, inputs: &[u64], exprs: &[impl Fn(Operand, Operand) -> Expr]) {
    let mut b = Builder::new("numbers", 32);
    let (from, to, rank) = (b.buffer(), b.buffer(), b.rank());
    let (len, next) = (inputs.len() as u64, b.binary(BinaryOp::Add, rank, word(1)));
    let [x, y] = [rank, next].map(|index| {
        let index = b.modulo(index, len);
        let bits = b.load(at(from, index));
        from_word(&mut b, ty, bits)
    });
    let row = b.binary(BinaryOp::Mul, rank, word(exprs.len() as u64));
    for (column, expr) in (0..).zip(exprs) {
        let result = b.compute(expr(x, y));
        let bits = b.compute(Expr::Bitcast(unsigned(b.kernel.type_of(result)), result));
        let (bits, index) = (
            b.cast(Type::U64, bits),
            b.binary(BinaryOp::Add, row, word(column)),
        );
        b.store(at(to, index), bits);
    }

    let blocks = len.div_ceil(32);
    let buffers = [inputs.to_vec(), vec![0; blocks as usize * 32 * exprs.len()]];
    for runner in runners(&optimised(b), &[1]) {
        let out = runner.run(blocks, &[], &buffers).unwrap();
        for (rank, row) in out[1].chunks(exprs.len()).enumerate() {
            let input = |index: usize| Constant::from_bits(ty, inputs[index % inputs.len()]).into();
            for (expr, &found) in exprs.iter().zip(row) {
                let expr = expr(input(rank), input(rank + 1));
                let expected = eval::fold(&expr).unwrap();
                let is_nan = |bits| eval::compare(CompareOp::Ne, ty, &[bits], &[bits]) == [1];
                let both_nan = || is_nan(found) && is_nan(expected.bits());
                assert!(
                    found == expected.bits() || (!matches!(expr, Expr::Cast(..)) && both_nan()),
                    "{}: {expr:?} gave {found:#x}, not {expected:x?}",
                    runner.name
                );
            }
        }
    }
}

#[test]
fn every_half_widens() {
    let all: Vec<_> = (0..1 << 16).collect();
    for ty in [Type::F16, Type::BF16] {
        assert_as_eval(ty, &all, &[|x, _| Expr::Cast(Type::F32, x)]);
    }
}

#[test]
fn floats_narrow_on_each_side_of_every_tie() {
    let around = |tie: u32| [tie.wrapping_sub(1), tie, tie + 1].map(u64::from);
    let inputs: Vec<_> = (0..1 << 20).flat_map(|high| around(high << 12)).collect();
    let casts = [Type::F16, Type::BF16].map(|to| move |x, _| Expr::Cast(to, x));
    assert_as_eval(Type::F32, &inputs, &casts);
}

#[test]
fn library_functions() {
    use Library::*;
    let functions = [
        Rsqrt, Cbrt, Exp, Exp2, ExpM1, Ln, Ln1p, Log2, Log10, Sin, Cos, Tan, Asin, Acos, Atan,
        Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Erf, Erfc,
    ];
    let unary = functions.map(UnaryOp::Library).into_iter();
    let unary: Vec<_> = (unary.chain([UnaryOp::Round, UnaryOp::RoundTiesEven]))
        .map(|op| move |x, _| Expr::Unary(op, x))
        .collect();
    let binary = [BinaryOp::Pow, BinaryOp::Atan2, BinaryOp::Hypot];
    let binary = binary.map(|op| move |x, y| Expr::Binary(op, x, y));

    let edges = [-0.0, f64::INFINITY, f64::NAN, 1e-310, 1e-40, 1e30, -1e300];
    let doubles: Vec<_> = (-80..80)
        .map(|n| f64::from(n) / 16.0)
        .chain(edges)
        .collect();
    for ty in [Type::F32, Type::F64] {
        let convert = |double: &f64| eval::cast(Type::F64, ty, &[double.to_bits()])[0];
        let inputs: Vec<_> = doubles.iter().map(convert).collect();
        assert_as_eval(ty, &inputs, &unary);
        assert_as_eval(ty, &inputs, &binary);
    }
}
