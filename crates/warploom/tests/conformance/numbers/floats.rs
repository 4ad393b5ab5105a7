//! What `f32` and `f64` compute exactly.

use warploom::prelude::*;

macro_rules! floats {
    ($($test:ident: $ty:ident),*) => {$(
        fn $test(ctx: &Context) {
            let edges = [
                0.0, -0.0, 0.5, -1.5, 2.5, 0.1, 300.7, -3e9, 1e19, $ty::MIN_POSITIVE / 4.0, $ty::MAX,
                $ty::INFINITY, $ty::NEG_INFINITY, $ty::NAN,
            ];
            assert_agree!(ctx, $ty => f64, super::allowed(ctx, &edges), |a, b| [
                a + b, a - b, a * b, a / b, a % b, -a, a.abs(), a.sqrt(), a.recip(), a.signum(),
                a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract(),
                a.clamp(-1.0, 2.0), a.mul_add(b, 0.1), a.div_euclid(b), a.rem_euclid(b),
                a.min(b) + 0.0, a.max(b) + 0.0, if b.is_nan() { 0.0 } else { a.copysign(b) },
                a.powi(b as i32 % 9), a.to_degrees(), a.to_radians(),
                a as f32, $ty::from_bits(a.to_bits()),
            ]);
            assert_agree!(ctx, $ty => i64, edges, |a, b| [
                a < b, a <= b, a == b, a != b, a > b, a >= b,
                a.total_cmp(&b), a.partial_cmp(&b).map_or(9, |order| order as i8),
                a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal(), a.is_subnormal(),
                a.is_sign_negative(), a.is_sign_positive(),
                a as i8, a as u8, a as i16, a as u16, a as i32, a as u32, a as i64, a as u64,
            ]);
        }
    )*};
}

floats!(on_f32: f32, on_f64: f64);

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

on_every_place!(on_f32, on_f64, a_product_fuses_only_into_its_one_use);
