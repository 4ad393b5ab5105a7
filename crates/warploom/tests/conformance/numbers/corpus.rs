//! Whole `#[device]` functions, in a kernel and as rustc builds them, on edge values.

use std::cmp::Ordering;

use warploom::prelude::*;

const WORDS: [u64; 14] = [
    0,
    1,
    2,
    3,
    10,
    63,
    64,
    255,
    0x8000_0000,
    0xffff_ffff,
    1 << 32,
    1 << 63,
    u64::MAX - 1,
    u64::MAX,
];
const SIGNED: [i32; 9] = [0, 1, -1, 2, -7, 1900, 2024, i32::MIN, i32::MAX];
const REALS: [f32; 12] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.1,
    2.5,
    -1e-40,
    1e30,
    f32::MAX,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

#[device]
fn gcd(mut a: u64, mut b: u64) -> u64 {
    if a == 0 || b == 0 {
        return a | b;
    }
    let shift = (a | b).trailing_zeros();
    a >>= a.trailing_zeros();
    loop {
        b >>= b.trailing_zeros();
        if a > b {
            std::mem::swap(&mut a, &mut b);
        }
        b -= a;
        if b == 0 {
            break a << shift;
        }
    }
}

#[device]
fn modular_power(base: u64, exponent: u64) -> u64 {
    const PRIME: u64 = 4_294_967_291;
    let step = |power: u64, bit: u32| {
        let square = power * power % PRIME;
        if exponent >> bit & 1 == 1 {
            square * (base % PRIME) % PRIME
        } else {
            square
        }
    };
    (0..u64::BITS).rev().fold(1, step)
}

const CRC_TABLE: [u32; 256] = {
    let (mut table, mut n) = ([0; 256], 0);
    while n < 256 * 8 {
        let crc = if n % 8 == 0 {
            n as u32 / 8
        } else {
            table[n / 8]
        };
        table[n / 8] = (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
        n += 1;
    }
    table
};

#[device]
fn crc32(a: u64, b: u64) -> u64 {
    let mut crc = !0_u32;
    for word in [a, b] {
        for shift in (0..64).step_by(8) {
            crc = CRC_TABLE[usize::from(crc as u8 ^ (word >> shift) as u8)] ^ (crc >> 8);
        }
    }
    (!crc).into()
}

#[device]
fn morton(x: u64, y: u64) -> u64 {
    let spread = |v: u64| (0..32).map(|bit| (v >> bit & 1) << (2 * bit)).sum::<u64>();
    spread(x) | spread(y) << 1
}

#[device]
fn collatz_steps(start: u64, limit: u64) -> Option<u64> {
    let mut n = start.checked_sub(1)? + 1;
    for steps in 0..limit.min(300) {
        n = match n % 2 {
            _ if n == 1 => return Some(steps),
            0 => n / 2,
            _ => n.checked_mul(3)?.checked_add(1)?,
        };
    }
    None
}

/// The decimal digits of both numbers, sorted by insertion, then searched for `a`'s last.
#[device]
fn rank_of_digit(a: u64, b: u64) -> u64 {
    let (mut digits, mut len) = ([0_u8; 40], 0);
    for mut rest in [a, b] {
        while rest > 0 {
            digits[len] = (rest % 10) as u8;
            let mut at = len;
            while at > 0 && digits[at - 1] > digits[at] {
                digits.swap(at - 1, at);
                at -= 1;
            }
            (rest, len) = (rest / 10, len + 1);
        }
    }
    let (sorted, mut low, mut high) = (&digits[..len], 0, len);
    while low < high {
        let middle = low.midpoint(high);
        match sorted[middle].cmp(&((a % 10) as u8)) {
            Ordering::Less => low = middle + 1,
            Ordering::Equal | Ordering::Greater => high = middle,
        }
    }
    (low * 100 + len) as u64
}

#[device]
fn days_in_month(year: i32, month: i32) -> i64 {
    match (month.rem_euclid(12) + 1, year % 4, year % 100, year % 400) {
        (2, _, _, 0) => 29,
        (2, 0, century, _) if century != 0 => 29,
        (2, ..) => 28,
        (4 | 6 | 9 | 11, ..) => 30,
        _ => 31,
    }
}

#[device]
fn zigzag_length(a: i32, b: i32) -> i64 {
    let difference = a.wrapping_sub(b);
    let (mut coded, mut bytes) = (((difference << 1) ^ (difference >> 31)) as u32, 1);
    while coded >= 0x80 {
        (coded, bytes) = (coded >> 7, bytes + 1);
    }
    bytes * i64::from(difference.signum())
}

#[device]
fn fixed_point_product(a: i32, b: i32) -> i64 {
    let exact = i64::from(a) * i64::from(b);
    ((exact + (1 << 15)) >> 16).clamp(i16::MIN.into(), i16::MAX.into()) as i16 as u8 as i64
}

#[derive(Clone, Copy, Debug, Default, Element)]
enum Roots {
    #[default]
    None,
    One(f32),
    Two {
        low: f32,
        high: f32,
    },
}

/// Of `x² + bx + c`.
#[device]
fn roots(b: f32, c: f32) -> Roots {
    let discriminant = b.mul_add(b, -4.0 * c);
    match discriminant.partial_cmp(&0.0) {
        None | Some(Ordering::Less) => Roots::None,
        Some(Ordering::Equal) => Roots::One(b / -2.0),
        Some(Ordering::Greater) => {
            let far = (b + discriminant.sqrt().copysign(b)) / -2.0;
            let (low, high) = if far < c / far {
                (far, c / far)
            } else {
                (c / far, far)
            };
            Roots::Two { low, high }
        }
    }
}

#[device]
fn compensated_sum(a: f32, b: f32) -> f64 {
    let (mut sum, mut lost) = (0.0_f32, 0.0);
    for &term in [a, b, 1e-3, -a].iter().rev() {
        let next = sum + term;
        lost += if sum.abs() >= term.abs() {
            (sum - next) + term
        } else {
            (term - next) + sum
        };
        sum = next;
    }
    f64::from(sum) + f64::from(lost)
}

#[device]
fn escape_time(re: f32, im: f32) -> f64 {
    let (mut x, mut y) = (0.0_f32, 0.0_f32);
    let escaped = 'search: {
        for round in 1..=20_u8 {
            (x, y) = (x.mul_add(x, y.mul_add(-y, re)), (x + x).mul_add(y, im));
            if x.mul_add(x, y * y) > 4.0 {
                break 'search round;
            }
        }
        0
    };
    escaped.into()
}

#[device]
fn quantise(x: f32, scale: f32) -> f64 {
    let level = (x / scale).round_ties_even();
    f64::from(level as i8) + f64::from(level as u16) / 65536.0 + f64::from(u8::from(level.is_nan()))
}

fn on_words(ctx: &Context) {
    assert_agree!(ctx, u64 => u64, WORDS, |a, b| [
        gcd(a, b), modular_power(a, b), crc32(a, b), morton(a, b), rank_of_digit(a, b),
        collatz_steps(a, b).map_or(u64::MAX, |steps| steps),
    ]);
}

fn on_signed_integers(ctx: &Context) {
    assert_agree!(ctx, i32 => i64, SIGNED, |a, b| [days_in_month(a, b), zigzag_length(a, b), fixed_point_product(a, b)]);
}

fn on_floats(ctx: &Context) {
    let reals = super::allowed(ctx, &REALS);
    assert_agree!(ctx, f32 => Roots, reals, |a, b| super::same [roots(a, b)]);
    assert_agree!(ctx, f32 => f64, reals, |a, b| [escape_time(a, b), quantise(a, b)]);
}

fn on_sums_that_must_not_be_regrouped(ctx: &Context) {
    ctx.require(warploom::Capability::StrictFloats).unwrap();
    assert_agree!(ctx, f32 => f64, REALS, |a, b| [compensated_sum(a, b)]);
}

on_every_place!(
    on_words,
    on_signed_integers,
    on_floats,
    on_sums_that_must_not_be_regrouped
);
