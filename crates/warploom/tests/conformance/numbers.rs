//! Arithmetic on edge values, against what rustc computes.

use warploom::prelude::*;

/// Checks a list of expressions in `a` and `b`, each on every pair of `$edges`. A kernel wraps
/// where a debug build would panic, so the host's side of such an operator is given after `=>`.
macro_rules! assert_agree {
    ($ctx:expr, $ty:ty => $to:ty, $edges:expr, |$a:ident, $b:ident| [$($e:expr $(=> $host:expr)?),* $(,)?]) => {{
        #[kernel]
        fn each(i: usize, left: &[$ty], right: &[$ty], out: Out<[$to]>) {
            let ($a, $b) = (left[i], right[i]);
            let results = [$(($e) as $to),*];
            for (n, result) in results.iter().enumerate() {
                out[i * results.len() + n] = *result;
            }
        }
        let (edges, texts) = ($edges, [$(stringify!($e)),*]);
        let pairs: Vec<($ty, $ty)> = edges.iter().flat_map(|&a| edges.map(|b| (a, b))).collect();
        let (left, right) = pairs.iter().copied().unzip();
        let out = $ctx.data(vec![<$to>::default(); pairs.len() * texts.len()]);
        $ctx.parallel_for(pairs.len(), each(&$ctx.data(left), &$ctx.data(right), &out)).unwrap();
        for (($a, $b), found) in pairs.into_iter().zip(out.to_vec().unwrap().chunks(texts.len())) {
            let expected = [$((assert_agree!(@host $e $(, $host)?)) as $to),*];
            for ((found, expected), text) in found.iter().zip(expected).zip(texts) {
                // By their text, so that NaN equals NaN and 0.0 differs from -0.0.
                let (found, expected) = (format!("{found:?}"), format!("{expected:?}"));
                assert_eq!(found, expected, "{text} on {} {:?}", stringify!($ty), ($a, $b));
            }
        }
    }};
    (@host $e:expr) => { $e };
    (@host $e:expr, $host:expr) => { $host };
}

macro_rules! integers {
    ($ctx:expr, $($ty:ident),*) => {$(
        let edges = [0, 1, 2, 7, 33, !0, !1, $ty::MIN, $ty::MIN + 1, $ty::MAX, $ty::MAX / 3];
        assert_agree!($ctx, $ty => i64, edges, |a, b| [
            a + b => a.wrapping_add(b),
            a - b => a.wrapping_sub(b),
            a * b => a.wrapping_mul(b),
            a << b => a.wrapping_shl(b as u32),
            a >> b => a.wrapping_shr(b as u32),
            if b == 0 || (a == $ty::MIN && b == !0) { 0 } else { a / b },
            if b == 0 || (a == $ty::MIN && b == !0) { 0 } else { a % b },
            a / 7, a % 2, a & b, a | b, a ^ b, !a, a.wrapping_neg(),
            a < b, a <= b, a == b, a != b, a > b, a >= b,
            a.min(b), a.max(b), a.clamp(2, 40), a.saturating_add(b), a.saturating_sub(b),
            a.count_ones(), a.leading_zeros(), a.trailing_zeros(),
            a.rotate_left(b as u32), a.rotate_right(b as u32),
            a as i8, a as u8, a as i16, a as u32, a as u64,
            (a as f32).to_bits(), (a as f64).to_bits(),
        ]);
    )*};
}

fn signed_integers(ctx: &Context) {
    integers!(ctx, i8, i16, i32, i64);
    assert_agree!(ctx, i32 => i32, [i32::MIN, -1, 5], |a, b| [
        -a => a.wrapping_neg(),
        b.abs() => b.wrapping_abs(),
    ]);
}

fn unsigned_integers(ctx: &Context) {
    integers!(ctx, u8, u16, u32, usize);
    assert_agree!(ctx, u32 => u32, [1, 2, 7, u32::MAX], |a, b| [a.div_ceil(b)]);
}

macro_rules! floats {
    ($ctx:expr, $($ty:ident),*) => {$(
        let edges = [
            0.0, -0.0, 0.5, -1.5, 2.5, 0.1, 300.7, -3e9, 1e19, $ty::MIN_POSITIVE / 4.0, $ty::MAX,
            $ty::INFINITY, $ty::NEG_INFINITY, $ty::NAN,
        ];
        assert_agree!($ctx, $ty => f64, edges, |a, b| [
            a + b, a - b, a * b, a / b, a % b, -a, a.abs(), a.sqrt(), a.recip(),
            a.floor(), a.ceil(), a.trunc(), a.round(), a.clamp(-1.0, 2.0), a.mul_add(b, 0.1),
            a.min(b) + 0.0, a.max(b) + 0.0, if b.is_nan() { 0.0 } else { a.copysign(b) },
            a as f32, $ty::from_bits(a.to_bits()),
        ]);
        assert_agree!($ctx, $ty => i64, edges, |a, b| [
            a < b, a <= b, a == b, a != b, a > b, a >= b, a.is_finite(), a.is_infinite(),
            a as i8, a as u8, a as i16, a as u16, a as i32, a as u32, a as i64, a as u64,
        ]);
    )*};
}

fn floats(ctx: &Context) {
    floats!(ctx, f32, f64);
}

#[kernel]
fn products(_i: usize, a: f64, b: f64, out: Out<[f64]>) {
    out[0] = a * a - b;
    let twice_used = a * b;
    out[1] = twice_used - b;
    out[2] = twice_used;
}

fn a_product_fuses_only_into_its_one_use(ctx: &Context) {
    let (a, b) = (1.0 + 2e-9_f64, 1.0 + 4e-9);
    assert_ne!(a.mul_add(a, -b), a * a - b);
    assert_ne!(a.mul_add(b, -b), a * b - b);
    let out = ctx.data(vec![0.0; 3]);
    ctx.parallel_for(1, products(a, b, &out)).unwrap();
    assert_eq!(out.to_vec().unwrap(), [a.mul_add(a, -b), a * b - b, a * b]);
}

#[device]
fn library(x: f64) -> [f64; 7] {
    let narrow = (x as f32).sin().exp() as f64;
    [
        x.exp(),
        x.ln(),
        x.sin(),
        x.cos(),
        x.tanh(),
        x.powf(1.5),
        narrow,
    ]
}

#[kernel]
fn tabulate(i: usize, out: Out<[f64]>) {
    for (n, y) in library(0.1 * (i + 1) as f64).iter().enumerate() {
        out[7 * i + n] = *y;
    }
}

fn library_functions_are_close(ctx: &Context) {
    let out = ctx.data(vec![0.0; 7 * 50]);
    ctx.parallel_for(50, tabulate(&out)).unwrap();
    let expected = (1..=50).flat_map(|i| library(0.1 * f64::from(i)));
    for (n, (found, expected)) in out.to_vec().unwrap().into_iter().zip(expected).enumerate() {
        let epsilon = if n % 7 == 6 {
            f32::EPSILON.into()
        } else {
            f64::EPSILON
        };
        assert!(
            (found - expected).abs() <= 6.0 * epsilon * expected.abs(),
            "{n}"
        );
    }
}

on_every_place!(
    signed_integers,
    unsigned_integers,
    floats,
    a_product_fuses_only_into_its_one_use,
    library_functions_are_close,
);
