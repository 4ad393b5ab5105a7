//! Iterators and their adaptors.

use warploom::f16;
use warploom::prelude::*;

use super::mix;

#[device]
fn digest(items: impl Iterator<Item = u32>) -> u32 {
    let mut sum = 0;
    items.for_each(|item| mix(&mut sum, item));
    sum
}

#[device]
fn ranges_at_their_limits(n: u32) -> [u32; 7] {
    let (few, step) = (n as usize % 5, n as usize % 7 + 1);
    let (low, high) = (-128 + (n % 3) as i8, 255 - (n % 2) as u8);
    [
        digest((low..=127).step_by(40 * step).map(|x| x as u32)),
        digest((250..=high).rev().skip(few).map(|x| x.into())),
        digest((0..n).step_by(step).rev().take(few)),
        digest((0..n).rev().step_by(step).skip(few).rev()),
        digest((n..).skip(few).step_by(step).take(3)),
        digest(
            (i64::MIN..i64::MAX)
                .step_by(usize::MAX / step)
                .map(|x| (x >> 40) as u32),
        ),
        digest((n..40).take(few).skip(2)),
    ]
}

#[device]
fn adaptors_in_combination(n: u32) -> [u32; 6] {
    let mut values = [n, 3, n / 2, 8, n % 7, 1];
    let part = &values[n as usize % 3..];
    let mut seen = 0;
    let pair = |(a, b): (usize, u32)| 100 * a as u32 + b;
    let mut digests = [
        digest(part.iter().copied().enumerate().rev().skip(1).map(pair)),
        digest(part.iter().rev().cloned().enumerate().step_by(2).map(pair)),
        digest(
            part.iter()
                .filter(|&&x| x > 2)
                .copied()
                .enumerate()
                .map(pair),
        ),
        digest(
            part.iter()
                .zip(1..n % 9)
                .rev()
                .map(|(&a, b)| a * b)
                .filter(|x| *x != 8),
        ),
        digest(
            part.iter()
                .zip([5, 6, 7])
                .zip(&values)
                .map(move |((a, b), c)| {
                    seen += a;
                    seen + b * c
                }),
        ),
        0,
    ];
    for (value, k) in values.iter_mut().skip(1).zip((0..n % 5).rev()) {
        *value += k;
    }
    digests[5] = digest(values.iter().copied());
    digests
}

#[device]
fn consumers(n: u32) -> ([u32; 4], [bool; 4], [Option<usize>; 2], [u32; 3]) {
    let values = [n % 5, 3, n % 7, 2];
    let part = &values[..n as usize % 5];
    let mut calls = 0;
    let tests = [
        part.iter().any(|&x| {
            calls += 1;
            x == 3
        }),
        part.iter().all(|x| *x > 1),
        (10..20).contains(&n),
        (10..=20).contains(&n),
    ];
    let numbers = [
        part.iter().sum(),
        part.iter().map(|x| x + 1).product::<u32>(),
        part.iter().filter(|x| **x > 2).count() as u32,
        part.iter().fold((calls, 1), |(a, b), x| (b, a + b * x)).1,
    ];
    let positions = [
        part.iter().position(|&x| x == 2),
        (0..n).filter(|x| x % 3 == 1).position(|x| x > 30),
    ];
    let reals = [
        part.iter().map(|&x| x as f32).sum::<f32>().to_bits(),
        (0..n)
            .map(|x| f16::from_f32(x as f32 + 0.25))
            .sum::<f16>()
            .to_f32()
            .to_bits(),
        (1..n % 9)
            .map(|x| f16::from_f64(x as f64 + 0.125))
            .product::<f16>()
            .to_f64() as u32,
    ];
    (numbers, tests, positions, reals)
}

#[device]
fn ranges_are_values(n: u32) -> [u32; 3] {
    let mut range = if n % 3 == 1 { 2..n } else { n..50 };
    range.end += 1;
    let (closed, start) = (n / 2..=n, range.start);
    [
        start + closed.start() * closed.end(),
        digest(range),
        digest(closed),
    ]
}

#[device]
fn searches(n: u32) -> ([Option<u32>; 5], [Option<(usize, u32)>; 2]) {
    let mut values = [n % 5, 3, n % 7, 2];
    if let Some(even) = values.iter_mut().find(|x| **x & 1 == 0) {
        *even += 1;
    }
    let part = &values[..n as usize % 5];
    let found = [
        part.iter().min().copied(),
        values.into_iter().skip(n as usize % 5).max(),
        part.iter().map(|x| x + 1).reduce(|a, b| 10 * a + b),
        part.iter()
            .max_by(|a, b| (*a % 3).cmp(&(*b % 3)))
            .map(|x| *x + 1),
        (n..60).find(|x| x % 7 == 3),
    ];
    let ties = [
        part.iter()
            .copied()
            .enumerate()
            .min_by(|a, b| a.1.cmp(&b.1)),
        part.iter()
            .copied()
            .enumerate()
            .max_by(|(_, a), (_, b)| a.cmp(b)),
    ];
    (found, ties)
}

#[device]
fn keys_and_sorted_slices(n: u32) -> ([Option<u32>; 2], [Result<usize, usize>; 2], [u32; 2]) {
    let sorted = [1, 3, 4, 6, 9, 10];
    let (part, sought) = (&sorted[..n as usize % 7], n % 12);
    let mut calls = 0;
    let extremes = [
        part.iter().min_by_key(|x| (*x + n) % 3).copied(),
        (0..n % 7).max_by_key(|x| {
            calls += 1;
            (x % 2, *x > 2)
        }),
    ];
    let point = part.partition_point(|x| x / 4 < n % 4);
    let found = [part.binary_search(&sought), Err(point)];
    let run = (n..).filter(|x| x % 2 == 1).take_while(|x| x % 7 != 0);
    (extremes, found, [calls, digest(run)])
}

#[device]
fn triple(x: u32) -> u32 {
    3 * x
}

#[device]
fn functions_by_name(n: u32) -> ([Option<f32>; 2], [u32; 2]) {
    let values = [n as u8 % 5, 3].map(f32::from);
    let reals = [
        Some(values.iter().copied().fold(0.0, f32::max)),
        values.into_iter().map(f32::abs).min_by(f32::total_cmp),
    ];
    let tripled = n.checked_sub(9).map_or(1, triple);
    // A variable hides the function.
    let triple = |x: u32| x + 3;
    (reals, [tripled, digest((0..n % 3).map(triple))])
}

#[device]
fn chunks_and_windows(n: u32) -> ([u32; 7], [u32; 3]) {
    let mut values = [n, 1, 2, 3, 4, 5, 6];
    let (part, len) = (
        &mut values[n as usize % 8..],
        [1, 2, 3, 7, usize::MAX][n as usize % 5],
    );
    for (chunk, k) in part.chunks_mut(len).zip(1..) {
        chunk[chunk.len() - 1] += 10 * k;
    }
    part.chunks_exact_mut(2).for_each(|pair| pair.swap(0, 1));
    let whole = |piece: &[u32]| digest(piece.iter().copied());
    let digests = [
        digest(part.chunks(len).rev().map(whole)),
        digest(part.chunks_exact(len).skip(1).map(whole)),
        digest(part.windows(len).step_by(2).map(whole)),
    ];
    (values, digests)
}

as_on_the_host! {
    keys_and_sorted_slices -> ([Option<u32>; 2], [Result<usize, usize>; 2], [u32; 2]),
    functions_by_name -> ([Option<f32>; 2], [u32; 2]),
    searches -> ([Option<u32>; 5], [Option<(usize, u32)>; 2]),
    chunks_and_windows -> ([u32; 7], [u32; 3]),
    ranges_at_their_limits -> [u32; 7],
    adaptors_in_combination -> [u32; 6],
    consumers -> ([u32; 4], [bool; 4], [Option<usize>; 2], [u32; 3]),
    ranges_are_values -> [u32; 3],
}
