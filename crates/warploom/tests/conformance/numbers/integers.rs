//! The operators and methods of each integer type.

use warploom::prelude::*;

#[device]
fn widen<T: Int>(value: Option<T>) -> Option<i64> {
    value.map(|value| value.cast())
}

macro_rules! edges {
    ($ty:ident) => {
        [
            0,
            1,
            2,
            7,
            33,
            100,
            !0,
            !1,
            !6,
            $ty::MIN,
            $ty::MIN + 1,
            $ty::MAX,
            $ty::MAX / 3,
            1 << ($ty::BITS / 2),
        ]
    };
}

macro_rules! any_integer {
    ($ctx:expr, $ty:ident) => {
        assert_agree!($ctx, $ty => i64, edges!($ty), |a, b| [
            a + b => a.wrapping_add(b),
            a - b => a.wrapping_sub(b),
            a * b => a.wrapping_mul(b),
            a << b => a.wrapping_shl(b as u32),
            a >> b => a.wrapping_shr(b as u32),
            a.pow(b as u32 % 70) => a.wrapping_pow(b as u32 % 70),
            a / 7, a % 2, a & b, a | b, a ^ b, !a, a.wrapping_neg(),
            a < b, a <= b, a == b, a != b, a > b, a >= b, a.cmp(&b),
            a.min(b), a.max(b), a.clamp(2, 40), a.abs_diff(b), a.midpoint(b),
            a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b),
            a.overflowing_add(b).1, a.overflowing_sub(b).1, a.overflowing_mul(b).1,
            a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros(),
            a.leading_ones(), a.trailing_ones(), a.swap_bytes(), a.reverse_bits(),
            a.rotate_left(b as u32), a.rotate_right(b as u32),
            a.max(1).ilog2(), a.max(1).ilog10(), a.max(0).isqrt(),
            a as i8, a as u8, a as i16, a as u32, a as u64,
            (a as f32).to_bits(), (a as f64).to_bits(),
        ]);
        assert_agree!($ctx, $ty => Option<i64>, edges!($ty), |a, b| widen [
            a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_neg(),
            a.checked_div(b), a.checked_rem(b), a.checked_shl(b as u32), a.checked_shr(b as u32),
            a.checked_div(b).map(|_| a.div_euclid(b)),
            a.checked_div(b).map(|_| a.rem_euclid(b)),
        ]);
    };
}

macro_rules! signed {
    ($($test:ident: $ty:ident),*) => {$(
        fn $test(ctx: &Context) {
            any_integer!(ctx, $ty);
            assert_agree!(ctx, $ty => i64, edges!($ty), |a, b| [
                -a => a.wrapping_neg(),
                b.abs() => b.wrapping_abs(),
                a.signum(), a.unsigned_abs(), a.is_negative(), a.is_positive(), a.cast_unsigned(),
            ]);
        }
    )*};
}

macro_rules! unsigned {
    ($($test:ident: $ty:ident),*) => {$(
        fn $test(ctx: &Context) {
            any_integer!(ctx, $ty);
            assert_agree!(ctx, $ty => i64, edges!($ty), |a, b| [
                a.next_power_of_two() => a.checked_next_power_of_two().unwrap_or(0),
                a.div_ceil(b.max(1)), (a / 2).next_multiple_of(b / 2 + 1), a.is_multiple_of(b),
                a.is_power_of_two(), a.wrapping_add_signed(b.cast_signed()),
                a.checked_add_signed(b.cast_signed()).is_some(),
            ]);
        }
    )*};
}

signed!(on_i8: i8, on_i16: i16, on_i32: i32, on_i64: i64);
unsigned!(on_u8: u8, on_u16: u16, on_u32: u32, on_usize: usize);

/// A square root by way of a float is most at risk beside a large square.
fn roots_beside_squares(ctx: &Context) {
    #[device]
    fn root(square: u64) -> u64 {
        square.isqrt()
    }
    let roots = [
        1 << 26,
        94_906_267,
        (1 << 31) + 1,
        3_037_000_499,
        u64::from(u32::MAX),
    ];
    let squares = roots
        .into_iter()
        .flat_map(|r| [r * r - 1, r * r, r * r + 2 * r]);
    assert_maps!(ctx, root, squares, u64 => u64);
}

#[kernel]
fn misuse(_: usize, which: u8, n: i32, out: &mut i32) {
    *out = match which {
        0 => n.ilog2() as i32,
        1 => n.isqrt(),
        2 => 1_i32.clamp(0, n),
        _ => 1_i32.div_euclid(n + 1),
    };
}

fn a_method_faults_where_rust_panics(ctx: &Context) {
    let problems = [
        "-1 has no logarithm",
        "-1 has no square root",
        "cannot clamp from 0 to -1",
        "division by zero",
    ];
    for (which, problem) in (0..).zip(problems) {
        let out = ctx.scalar(0);
        ctx.parallel_for(1, misuse(which, -1, &out)).unwrap();
        let message = out.get().unwrap_err().to_string();
        assert!(
            message.contains(problem) && message.contains(file!()),
            "{message}"
        );
    }
}

/// In generic code the host runs `Int`'s own methods too.
#[test]
fn generic_code_agrees_on_the_host() {
    fn generic<T: Int>(a: T, b: T) -> (Option<T>, T, T, T, u32, f32) {
        (
            a.checked_mul(b),
            a.saturating_sub(b),
            a.reverse_bits(),
            a.midpoint(b),
            a.leading_zeros(),
            a.cast(),
        )
    }
    for (a, b) in super::pairs::<i16>(&edges!(i16)) {
        let expected = (
            a.checked_mul(b),
            a.saturating_sub(b),
            a.reverse_bits(),
            a.midpoint(b),
            a.leading_zeros(),
            f32::from(a),
        );
        assert_eq!(generic(a, b), expected);
    }
}

on_every_place!(
    on_i8,
    on_i16,
    on_i32,
    on_i64,
    on_u8,
    on_u16,
    on_u32,
    on_usize,
    roots_beside_squares,
    a_method_faults_where_rust_panics
);
