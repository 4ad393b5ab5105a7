//! The library functions keep to the bounds in docs/language.md. The reference is `pxfm`, which
//! aims to round correctly.

use warploom::prelude::*;

/// How many values of the type lie between two, with every NaN the same.
fn distance<T: Float>(a: T, b: T) -> u64 {
    let rank = |x: T| {
        let magnitude = i128::from(x.abs().to_bits().cast::<u64>());
        if x.is_sign_negative() {
            -magnitude
        } else {
            magnitude
        }
    };
    match (a.is_nan(), b.is_nan()) {
        (false, false) => rank(a).abs_diff(rank(b)) as u64,
        (true, true) => 0,
        _ => u64::MAX,
    }
}

/// Pairs of edge values, then random ones: near 0, near 1, of moderate size, and of any bits.
fn inputs<T: Float>(count: usize) -> Vec<(T, T)> {
    let (mut random, one) = (fastrand::Rng::with_seed(3), T::ONE);
    let edges = [
        T::ZERO,
        one,
        one + one,
        T::MIN_POSITIVE,
        T::MAX,
        T::INFINITY,
        T::NAN,
    ];
    let mut inputs = super::pairs(&[edges, edges.map(|edge| -edge)].concat());
    let mut draw = || {
        let unit = 2.0 * random.f64() - 1.0;
        match random.u8(..5) {
            0 => unit.cast(),
            1 => (1.0 + unit.powi(9)).cast(),
            2 => (unit * 6.0).cast(),
            3 => (unit * 120.0).cast(),
            // The product makes a NaN quiet. C's `pow` treats a signalling one differently.
            _ => T::from_bits(random.u64(..).cast()) * std::hint::black_box(one),
        }
    };
    inputs.extend(std::iter::repeat_with(|| (draw(), draw())).take(count));
    inputs
}

macro_rules! bounds {
    (|$x:ident, $y:ident| $($name:ident($($other:ident)?) = $reference:ident, [$f32:literal, $f64:literal];)*) => {
        const COUNT: usize = [$($f32),*].len();

        #[kernel]
        fn tabulate<T: Float>(i: usize, inputs: &[(T, T)], out: Out<[[T; COUNT]]>) {
            let ($x, $y) = inputs[i];
            out[i] = [$($x.$name($($other)?)),*];
        }

        /// The name, the greatest error and its input, for each function that breaks its bound.
        fn breaches<T: Float>(ctx: &Context, count: usize) -> Vec<(&'static str, u64, (T, T))> {
            let inputs = inputs::<T>(count);
            let out = ctx.data(vec![[T::ZERO; COUNT]; inputs.len()]);
            ctx.parallel_for(inputs.len(), tabulate(&ctx.data(inputs.clone()), &out)).unwrap();
            let mut worst = [$((stringify!($name), 0, inputs[0])),*];
            for (input, found) in inputs.into_iter().zip(out.to_vec().unwrap()) {
                let ($x, $y) = (input.0.cast::<f64>(), input.1.cast::<f64>());
                let exact = [$(pxfm::$reference($x $(, $other)?)),*];
                for ((worst, found), exact) in worst.iter_mut().zip(found).zip(exact) {
                    let error = distance(found, exact.cast());
                    if error > worst.1 {
                        (worst.1, worst.2) = (error, input);
                    }
                }
            }
            let bounds = [$(if size_of::<T>() == 4 { $f32 } else { $f64 }),*];
            worst.into_iter().zip(bounds).filter(|(worst, bound)| worst.1 > *bound).map(|(worst, _)| worst).collect()
        }
    };
}

bounds! {
    |x, y|
    rsqrt() = f_rsqrt, [2, 1];
    cbrt() = f_cbrt, [1, 1];
    exp() = f_exp, [2, 1];
    exp2() = f_exp2, [2, 1];
    exp_m1() = f_expm1, [1, 1];
    ln() = f_log, [1, 1];
    ln_1p() = f_log1p, [1, 1];
    log2() = f_log2, [1, 1];
    log10() = f_log10, [2, 2];
    powf(y) = f_pow, [4, 2];
    hypot(y) = f_hypot, [3, 2];
    sin() = f_sin, [2, 2];
    cos() = f_cos, [2, 2];
    tan() = f_tan, [4, 2];
    asin() = f_asin, [2, 2];
    acos() = f_acos, [2, 2];
    atan() = f_atan, [2, 2];
    atan2(y) = f_atan2, [3, 2];
    sinh() = f_sinh, [3, 2];
    cosh() = f_cosh, [2, 1];
    tanh() = f_tanh, [2, 2];
    asinh() = f_asinh, [3, 3];
    acosh() = f_acosh, [4, 3];
    atanh() = f_atanh, [3, 2];
    erf() = f_erf, [2, 2];
    erfc() = f_erfc, [4, 5];
}

fn assert_within_bounds(ctx: &Context, count: usize) {
    assert_eq!(breaches::<f32>(ctx, count), []);
    assert_eq!(breaches::<f64>(ctx, count), []);
}

fn errors_are_within_their_bounds(ctx: &Context) {
    assert_within_bounds(ctx, 1000);
}

#[test]
#[ignore = "takes minutes; it runs on the place that `WARPLOOM_PLACE` names"]
fn errors_are_within_their_bounds_on_many_inputs() {
    assert_within_bounds(&Context::new().unwrap(), 300_000);
}

on_every_place!(errors_are_within_their_bounds);
