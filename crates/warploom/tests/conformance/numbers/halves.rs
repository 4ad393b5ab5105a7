//! `f16` and `bf16`, against the `half` crate.

use warploom::prelude::*;
use warploom::{bf16, f16};

macro_rules! halves {
    ($($arithmetic:ident, $conversions:ident: $ty:ident;)*) => {$(
        fn $arithmetic(ctx: &Context) {
            let edges = [
                $ty::ZERO, $ty::NEG_ZERO, $ty::ONE, $ty::PI, $ty::from_f32(-0.1), $ty::from_f32(257.0),
                $ty::MIN_POSITIVE_SUBNORMAL, $ty::MIN_POSITIVE, $ty::MAX, $ty::NEG_INFINITY, $ty::NAN,
            ];
            assert_agree!(ctx, $ty => $ty, super::allowed(ctx, &edges), |a, b| super::same [
                a + b, a - b, a * b, a / b, a % b, -a, a * b + a, a.signum(),
                a.min(b) + $ty::ZERO, a.max(b) + $ty::ZERO, a.clamp(-$ty::ONE, $ty::PI),
                { let mut c = a; c *= b; c }, [a, b, a].iter().sum::<$ty>(),
                a.sqrt() => $ty::from_f32(a.to_f32().sqrt()),
                a.round() => $ty::from_f32(a.to_f32().round()),
                (a.cast::<i32>() / 3).cast::<$ty>() => $ty::from_f32((a.to_f32() as i32 / 3) as f32),
                $ty::from_f64(a.to_f64()), $ty::from(a.to_bits() as u8),
            ]);
            assert_agree!(ctx, $ty => i64, edges, |a, b| [
                a < b, a <= b, a == b, a != b, a.total_cmp(&b), a.to_bits(),
                a.is_nan(), a.is_finite(), a.is_normal(), a.is_sign_negative(),
            ]);
        }

        /// Every value, and the floats at and beside the midpoint between it and the next.
        fn $conversions(ctx: &Context) {
            #[device]
            fn round_trips(bits: u16) -> (u32, [u16; 3]) {
                let [low, high] = [bits, bits.wrapping_add(1)].map(|bits| $ty::from_bits(bits));
                if low.is_nan() || high.is_nan() {
                    return (u32::from(f32::from(low).is_nan()), [0; 3]);
                }
                let middle = ((low.to_f64() + high.to_f64()) / 2.0) as f32;
                let beside = [-1, 0, 1].map(|step| f32::from_bits(middle.to_bits().wrapping_add_signed(step)));
                let narrow = |x: f32| if x.is_nan() { 0 } else { $ty::from_f32(x).to_bits() };
                (low.to_f32().to_bits(), beside.map(narrow))
            }
            assert_maps!(ctx, round_trips, 0..=u16::MAX, u16 => (u32, [u16; 3]));
        }
    )*};
}

halves! {
    f16_arithmetic, f16_conversions: f16;
    bf16_arithmetic, bf16_conversions: bf16;
}

#[kernel]
fn normalise<T: Float>(i: usize, scale: T, x: &mut [T], greatest: Reduce<T, Max>) {
    x[i] = (x[i] * scale).abs().sqrt();
    greatest.push(x[i]);
}

fn a_generic_kernel_takes_every_float(ctx: &Context) {
    fn check<T: Float>(ctx: &Context) {
        let x = ctx.data([-2, 8, 18].map(|n: i32| n.cast::<T>()).into());
        let greatest = ctx.scalar(T::ZERO);
        ctx.parallel_for(3, normalise(2.cast(), &x, &greatest))
            .unwrap();
        let found: Vec<f64> = x.to_vec().unwrap().into_iter().map(T::cast).collect();
        assert_eq!(
            (found, greatest.get().unwrap().cast()),
            (vec![2.0, 4.0, 6.0], 6.0)
        );
    }
    check::<f16>(ctx);
    check::<bf16>(ctx);
    check::<f32>(ctx);
    check::<f64>(ctx);
}

on_every_place!(
    f16_arithmetic,
    f16_conversions,
    bf16_arithmetic,
    bf16_conversions,
    a_generic_kernel_takes_every_float
);
