//! Tuples, arrays, enums, references, generics, and names.

use warploom::prelude::*;

#[device]
fn sort_pair(low: &mut u32, high: &mut u32) {
    if *low > *high {
        (*low, *high) = (*high, *low);
    }
}

#[device]
fn total(values: &[u32]) -> u32 {
    let mut sum = 0;
    for (position, value) in values.iter().enumerate() {
        sum += value * (position as u32 + 1);
    }
    sum
}

#[device]
fn arrays_and_borrows(n: u32) -> u32 {
    const PRIMES: [u32; 4] = [2, 3, 5, 7];
    let mut counts = [0; 5];
    for k in 0..n % 13 {
        counts[(k * n % 5) as usize] += PRIMES[k as usize % 4];
    }
    for count in counts[1..].iter_mut() {
        *count += 1;
    }
    let mut pair = (counts[0], counts[n as usize % 5]);
    let (low, high) = &mut pair;
    sort_pair(low, high);
    let before = *low;
    *low += 100;
    let mut grid = [[1, 2], [3, 4]];
    grid[n as usize % 2][n as usize / 2 % 2] = before;
    let [[a, b], [_, d]] = grid;
    total(&counts) + total(&counts[2..=3]) + pair.0 * 3 + pair.1 + a + 2 * b + 3 * d
}

#[device]
fn half(n: u32) -> Option<u32> {
    if n & 1 == 1 { None } else { Some(n / 2) }
}

#[device]
fn checked(n: u32) -> Result<u32, (u8, bool)> {
    let Some(halved) = half(n) else {
        return Err((n as u8, n > 50));
    };
    Ok(halved)
}

#[device]
#[expect(clippy::needless_late_init)]
fn enums(n: u32) -> u32 {
    let (mut rest, mut best) = (n + 1, None);
    while let Some(next) = half(rest) {
        if let Some(earlier) = &mut best {
            *earlier += next;
        } else {
            best = Some(next);
        }
        rest = next;
    }
    let verdict;
    match checked(n) {
        Ok(0) => verdict = 1,
        Ok(halved) => verdict = halved,
        Err((low, true)) => verdict = low as u32 * 2,
        Err(_) => verdict = 3,
    }
    best.unwrap_or(1000) + verdict + u32::from(checked(n / 3).is_ok()) + half(2 * n).unwrap()
}

#[device]
fn power<T: Number, const N: usize>(base: T) -> T {
    let mut product = base;
    for _ in 1..N {
        product *= base;
    }
    product
}

#[device]
fn generics(n: u32) -> f64 {
    power::<u32, 3>(n) as f64 + power::<_, 2>(n as f64 + 0.5)
}

#[device]
#[expect(clippy::unnecessary_cast)]
fn inferred_literals(k: u32) -> u64 {
    let shifted = 1 << k;
    let big = 4_000_000_000 as u64;
    let (small, flags) = (-128_i8, !0 as u16);
    let shadow = k;
    let shadow = shadow as u64 * 2;
    shifted + big + (small as u8) as u64 + flags as u64 + shadow + (!5 as f32).abs() as u64
}

macro_rules! hygienic {
    ($name:ident, $x:ident, $body:expr) => {
        #[device]
        fn $name($x: u32) -> u32 {
            let x = 1000;
            assert!(2 * $body == 2 * $x + 6);
            x + $body * 2
        }
    };
}

hygienic!(from_a_macro, x, x + 3);

#[device]
fn next(counter: &mut usize) -> usize {
    *counter += 1;
    *counter - 1
}

#[device]
fn add_crosswise<'a, T: Number + 'a>(to: &'a mut [T; 2], from: &'a [T; 2]) -> bool {
    let mut counter = 0;
    to[next(&mut counter)] += from[next(&mut counter)];
    let (first, zero) = (&to[0], &T::default());
    first > zero
}

#[device]
#[allow(clippy::op_ref)]
fn evaluation_order(n: usize) -> usize {
    let (mut pair, mut counter) = ([n, 10 * n], 0);
    pair[next(&mut counter)] += [100, 200][next(&mut counter)];
    let (addends, mut turn) = ([30, 40], 0);
    pair[next(&mut turn)] += &addends[next(&mut turn)];
    let positive = add_crosswise(&mut pair, &[1000, 2000]);
    let borrowed = &mut counter;
    let sum = borrowed.wrapping_add(7 * next(borrowed)) + counter.wrapping_mul(next(&mut counter));
    let seen = match counter {
        _ if next(&mut counter) > n => 0,
        later => later,
    };
    pair[0] + 3 * pair[1] + usize::from(positive) + usize::max(sum, seen) + 5 * seen
}

type Real = f32;

#[device]
#[allow(clippy::useless_conversion, clippy::excessive_precision)]
fn inferred_conversions(n: u8) -> u32 {
    let ones = !0;
    let rounded_once = 1.000_000_178_813_934_326_171_874_99 as Real;
    u8::from(ones >> n) as u32 + rounded_once.to_bits()
}

fn values_are_rusts(ctx: &Context) {
    assert_maps!(ctx, arrays_and_borrows, 0..200, u32 => u32);
    assert_maps!(ctx, enums, 0..200, u32 => u32);
    assert_maps!(ctx, generics, 0..100, u32 => f64);
    assert_maps!(ctx, inferred_literals, 0..63, u32 => u64);
    assert_maps!(ctx, from_a_macro, 0..3, u32 => u32);
    assert_eq!(from_a_macro(7), 1020);
    assert_maps!(ctx, evaluation_order, 0..9, usize => usize);
    assert_maps!(ctx, inferred_conversions, 0..8, u8 => u32);
}

#[kernel]
fn affine<T: Number>(i: usize, (a, b): (T, T), on: Option<[bool; 2]>, last: &T, x: &mut [T]) {
    if on.unwrap_or([true; 2])[i % 2] {
        x[i] = a * x[i] + b - *last;
    }
}

fn arguments_of_each_form_arrive(ctx: &Context) {
    let (bytes, floats) = (
        ctx.data(vec![1_i8, 2, 3]),
        ctx.data(vec![1.0_f32, 2.0, 3.0]),
    );
    ctx.parallel_for(3, affine((-2, 1), None, &ctx.scalar(5), &bytes))
        .unwrap();
    let odd = Some([false, true]);
    ctx.parallel_for(3, affine((0.5, 4.0), odd, &ctx.scalar(1.0), &floats))
        .unwrap();
    assert_eq!(bytes.to_vec().unwrap(), [-6, -8, -10]);
    assert_eq!(floats.to_vec().unwrap(), [1.0, 4.0, 3.0]);
}

on_every_place!(values_are_rusts, arguments_of_each_form_arrive,);
