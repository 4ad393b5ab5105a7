//! Every pure operator on every type, against `warploom_ir::eval`, on edge values.

use warploom_ir::{
    Access, BinaryOp, Builder, CompareOp, Constant, Expr, Library, Op, Operand, Type, UnaryOp, eval,
};

use crate::build::{Build, index};
use crate::harness::{Gpu, bytes};

const TYPES: [Type; 13] = {
    use Type::*;
    [
        Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64,
    ]
};

const UNARY: [UnaryOp; 12] = {
    use UnaryOp::*;
    [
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
    ]
};

const LIBRARY: [Library; 23] = {
    use Library::*;
    [
        Rsqrt, Cbrt, Exp, Exp2, ExpM1, Ln, Ln1p, Log2, Log10, Sin, Cos, Tan, Asin, Acos, Atan,
        Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Erf, Erfc,
    ]
};

const BINARY: [BinaryOp; 16] = {
    use BinaryOp::*;
    [
        Add, Sub, Mul, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr, CopySign, Pow, Atan2, Hypot,
    ]
};

/// How far CUDA's maths library and the host's may be apart.
const LIBRARY_ULPS: u64 = 8;

fn edge_values(ty: Type) -> Vec<Constant> {
    let (least, greatest) = (Constant::int_min(ty).bits(), Constant::int_max(ty).bits());
    let integers = [
        0,
        1,
        2,
        7,
        31,
        33,
        64,
        !0,
        !6,
        0x0123_4567_89ab_cdf0,
        0x100_0001,
    ];
    let integers = integers.into_iter().chain([least, least + 1, greatest]);
    let floats = [
        0.0,
        -0.0,
        1.0,
        0.1,
        0.5,
        -2.5,
        0.499_999_999_999_999_94,
        127.5,
        -129.0,
        65_535.9,
        2_147_483_648.0,
        -2_147_483_649.0,
        9.3e18,
        1.9e19,
        1e-40,
        5e-324,
        1e300,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    match ty {
        Type::Bool => vec![false.into(), true.into()],
        Type::F32 => floats.map(|x| Constant::from(x as f32)).into(),
        Type::F64 => floats.map(Constant::from).into(),
        _ => integers.map(|bits| Constant::from_bits(ty, bits)).collect(),
    }
}

/// Each expression on `a` and `b`. `divisor` is `b`, or 1 where a check would refuse `a / b`.
fn expressions(ty: Type, [a, b, divisor]: [Operand; 3], flag: Operand) -> Vec<Expr> {
    let unary = UNARY.into_iter().chain(LIBRARY.map(UnaryOp::Library));
    let unary = unary.filter(|op| op.accepts(ty));
    let mut all: Vec<_> = unary.map(|op| Expr::Unary(op, a)).collect();
    for op in BINARY.into_iter().filter(|op| op.accepts(ty)) {
        let divides = matches!(op, BinaryOp::Div | BinaryOp::Rem);
        all.push(Expr::Binary(op, a, if divides { divisor } else { b }));
    }
    let comparisons = [CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le];
    if !ty.is_half() {
        all.extend(comparisons.map(|op| Expr::Compare(op, a, b)));
    }
    all.push(Expr::Select(flag, a, b));
    all.extend(ty.is_float().then_some(Expr::Fma(a, b, a)));
    for to in TYPES.into_iter().filter(|&to| to != ty && to != Type::Bool) {
        let casts = match ty {
            Type::Bool => to.is_int(),
            _ if ty.is_half() || to.is_half() => ty == Type::F32 || to == Type::F32,
            _ => true,
        };
        all.extend(casts.then_some(Expr::Cast(to, a)));
        let same_bits = to.bits() == ty.bits() && to.is_int() != ty.is_int();
        all.extend(same_bits.then_some(Expr::Bitcast(to, a)));
    }
    let literals = edge_values(ty).into_iter().map(Operand::from);
    all.extend(literals.map(|literal| Expr::Select(flag, literal, a)));
    all
}

fn widen(builder: &mut Builder, value: Operand) -> Operand {
    let bits = match builder.kernel.type_of(value) {
        Type::F16 | Type::BF16 => builder.compute(Expr::Bitcast(Type::U16, value)),
        Type::F32 => builder.compute(Expr::Bitcast(Type::U32, value)),
        Type::F64 => builder.compute(Expr::Bitcast(Type::U64, value)),
        _ => value,
    };
    builder.cast(Type::U64, bits)
}

fn agrees(expr: &Expr, expected: Constant, found: u64) -> bool {
    let as_float = |bits: u64| match expected.ty() {
        Type::F32 => f32::from_bits(bits as u32).into(),
        half if half.is_half() => {
            f32::from_bits(eval::cast(half, Type::F32, &[bits])[0] as u32).into()
        }
        _ => f64::from_bits(bits),
    };
    if found == expected.bits() || expected.ty().is_int() || expected.ty() == Type::Bool {
        return found == expected.bits();
    }
    let (x, y) = (as_float(expected.bits()), as_float(found));
    let is_close = found.abs_diff(expected.bits()) <= LIBRARY_ULPS;
    match expr {
        _ if x.is_nan() => y.is_nan(),
        Expr::Binary(BinaryOp::Min | BinaryOp::Max, ..) => x == y,
        Expr::Binary(op, ..) => op.is_library_call() && is_close,
        Expr::Unary(op, _) => op.is_library_call() && is_close,
        _ => false,
    }
}

fn matches_eval(ty: Type) {
    let values = edge_values(ty);
    let pairs = values
        .iter()
        .flat_map(|&a| values.iter().map(move |&b| (a, b)));
    let cases: Vec<_> = pairs
        .map(|(a, b)| {
            let overflows = ty.is_signed() && a == Constant::int_min(ty) && b.bits() == !0;
            let refused = !ty.is_float() && (b.bits() == 0 || overflows);
            [
                a,
                b,
                if refused {
                    Constant::from_bits(ty, 1)
                } else {
                    b
                },
            ]
        })
        .collect();

    // One thread for each case.
    let mut builder = Builder::new("operators", 1);
    let flag = builder.param("flag", Type::Bool);
    let inputs = ["a", "b", "divisor"].map(|name| builder.buffer(name, ty, Access::Read));
    let results = builder.buffer("results", Type::U64, Access::Overwrite);
    let case = builder.rank();
    let operands = inputs.map(|input| builder.load(input, case));
    let exprs = expressions(ty, operands, flag);
    for (row, &expr) in exprs.iter().enumerate() {
        let result = builder.compute(expr);
        let result = widen(&mut builder, result);
        let position = builder.binary(BinaryOp::Add, index((row * cases.len()) as u64), case);
        builder.push(Op::Store(builder.at(results, position), result, None));
    }
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };

    let [mut a, mut b, mut divisor] =
        [0, 1, 2].map(|column| gpu.upload(&bytes(cases.iter().map(|case| case[column]))));
    let mut results = gpu.allocate::<u64>(exprs.len() * cases.len());
    for flag in [false, true] {
        let arrays = &mut [&mut a, &mut b, &mut divisor, &mut results];
        gpu.launch(&kernel, cases.len() as u64, &[flag.into()], arrays);
        let found = gpu.read::<u64>(&results).unwrap();
        for (column, case) in cases.iter().enumerate() {
            let exprs = expressions(ty, case.map(Operand::from), Operand::constant(flag));
            for (row, expr) in exprs.iter().enumerate() {
                let (expected, found) =
                    (eval::fold(expr).unwrap(), found[row * cases.len() + column]);
                assert!(
                    agrees(expr, expected, found),
                    "{expr:?} is {expected}, not bits {found:#x}"
                );
            }
        }
    }
}

#[test]
fn signed_integers_match_eval() {
    TYPES
        .into_iter()
        .filter(|ty| ty.is_signed())
        .for_each(matches_eval);
}

#[test]
fn unsigned_integers_and_bools_match_eval() {
    let is_unsigned = |ty: &Type| !ty.is_signed() && !ty.is_float() && !ty.is_half();
    TYPES.into_iter().filter(is_unsigned).for_each(matches_eval);
}

#[test]
fn floats_and_halves_match_eval() {
    TYPES
        .into_iter()
        .filter(|ty| ty.is_float() || ty.is_half())
        .for_each(matches_eval);
}

/// Every value of the upper half of an `f32`, with lower halves at and round each kind of tie.
#[test]
fn halves_round_and_widen_like_eval() {
    const TAILS: [u32; 9] = [0, 1, 0x0fff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001];
    let wide =
        (0..1 << 16).flat_map(|head: u32| TAILS.map(|tail| f32::from_bits(head << 16 | tail)));
    let wide: Vec<_> = wide.map(Constant::from).collect();
    for half in [Type::F16, Type::BF16] {
        let narrow: Vec<_> = (0..1 << 16)
            .map(|bits| Constant::from_bits(half, bits))
            .collect();
        for (values, to) in [(&wide, half), (&narrow, Type::F32)] {
            let mut builder = Builder::new("convert", 256);
            let input = builder.buffer("input", values[0].ty(), Access::Read);
            let out = builder.buffer("out", Type::U64, Access::Overwrite);
            let rank = builder.rank();
            let value = builder.load(input, rank);
            let value = builder.cast(to, value);
            let bits = widen(&mut builder, value);
            builder.store(out, rank, bits);
            let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
                continue;
            };
            let mut input = gpu.upload(&bytes(values.iter().copied()));
            let mut out = gpu.allocate::<u64>(values.len());
            gpu.launch(
                &kernel,
                values.len() as u64 / 256,
                &[],
                &mut [&mut input, &mut out],
            );
            for (&value, found) in values.iter().zip(gpu.read::<u64>(&out).unwrap()) {
                let cast = Expr::Cast(to, value.into());
                assert!(
                    agrees(&cast, eval::fold(&cast).unwrap(), found),
                    "{cast:?} gave {found:#x}"
                );
            }
        }
    }
}

#[test]
fn params_and_shuffles_carry_every_type() {
    let mut builder = Builder::new("carry", 2);
    let out = builder.buffer("out", Type::U64, Access::Overwrite);
    let thread = builder.rank();
    let is_source = builder.compare(CompareOp::Eq, thread, index(1));
    let lane = Operand::constant(1u32);
    for (position, ty) in TYPES.into_iter().enumerate() {
        let param = builder.param("x", ty);
        let value = builder.select(is_source, param, Constant::zero(ty).into());
        let shuffled = builder.compute(Expr::Shuffle { value, lane });
        let bits = widen(&mut builder, shuffled);
        let position = builder.binary(BinaryOp::Add, index(2 * position as u64), thread);
        builder.store(out, position, bits);
    }
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    let params = TYPES.map(|ty| ty.wrap(0x8123_4567_89ab_cdef));
    let mut out = gpu.allocate::<[u64; 2]>(params.len());
    gpu.launch(&kernel, 1, &params, &mut [&mut out]);
    assert_eq!(
        gpu.read::<[u64; 2]>(&out).unwrap(),
        params.map(|bits| [bits; 2])
    );
}

#[test]
fn a_multiply_and_an_add_round_twice() {
    let mut builder = Builder::new("unfused", 1);
    let x = builder.buffer("x", Type::F64, Access::ReadWrite);
    let [a, b, c] = [0, 1, 2].map(|i| builder.load(x, index(i)));
    let product = builder.binary(BinaryOp::Mul, a, b);
    let sum = builder.binary(BinaryOp::Add, product, c);
    builder.store(x, index(0), sum);
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    let mut x = gpu.upload(&[0.1, 10.0, -1.0]);
    gpu.launch(&kernel, 1, &[], &mut [&mut x]);
    assert_eq!(gpu.read::<f64>(&x).unwrap()[0], 0.0);
}

#[test]
fn any_byte_but_zero_is_true() {
    let mut builder = Builder::new("negate", 4);
    let flags = builder.buffer("flags", Type::Bool, Access::ReadWrite);
    let thread = builder.rank();
    let flag = builder.load(flags, thread);
    let negated = builder.binary(BinaryOp::Xor, flag, Operand::constant(true));
    builder.store(flags, thread, negated);
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    let mut flags = gpu.upload(&[0u8, 1, 2, 255]);
    gpu.launch(&kernel, 1, &[], &mut [&mut flags]);
    assert_eq!(gpu.read::<u8>(&flags).unwrap(), [1, 0, 0, 0]);
}
