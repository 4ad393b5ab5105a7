//! Local arrays, constant tables, and the methods of slices.

use std::{array, cmp, mem};

use warploom::prelude::*;

use super::mix;

#[device]
fn shuffled<const N: usize>(n: u32) -> u32 {
    const { assert!(N > 2) }
    let mut values: [u32; N] = array::from_fn(|at| at as u32);
    let before = values;
    for round in 0..n as usize % 4 {
        let mut fresh = [0; N];
        fresh[round] = 100;
        values.swap(round, n as usize % N);
        values[(round + n as usize) % N] += fresh[0] + before[N - 1 - round];
    }
    if n % 3 == 1 {
        values = values.map(|value| value + 1);
    }
    values.iter().fold(0, |sum, value| 2 * sum + value)
}

#[device]
fn short_and_long(n: u32) -> [u32; 3] {
    let mut grid = [[(0_u8, None); 2]; 3];
    grid[n as usize % 3][n as usize % 2] = (3, Some(n));
    grid[n as usize / 6 % 3] = grid[1];
    let mut sum = 0;
    for row in grid {
        for (small, large) in row {
            mix(&mut sum, large.unwrap_or(1) + u32::from(small));
        }
    }
    [shuffled::<16>(n), shuffled::<17>(n), sum]
}

#[device]
fn weight<const N: usize>(bytes: [u8; N]) -> u32 {
    let mut sum = 1;
    for byte in bytes {
        sum += byte as u32;
    }
    sum + bytes.last().map_or(0, |&last| last as u32)
}

#[device]
fn empty_arrays(n: u32) -> u32 {
    n + weight([]) + weight([n as u8])
}

const SQUARES: [u32; 256] = {
    let (mut table, mut n) = ([0; 256], 0);
    while n < 256 {
        table[n] = (n * n) as u32;
        n += 1;
    }
    table
};

static RECORDS: [(bool, [i8; 3], Option<f64>); 5] = [
    (true, [1, -2, 3], None),
    (false, [4, 5, -6], Some(0.5)),
    (true, [-7, 8, 9], Some(-1e300)),
    (false, [0; 3], None),
    (true, [i8::MIN; 3], Some(2.0)),
];

#[device]
fn tables(n: u32) -> (u32, i8, Option<f64>, u8, u32) {
    const STEPS: &[u32] = &[1, 10, 100];
    let at = n as usize;
    let (keep, bytes, real) = RECORDS[at % 5];
    let mut copy = SQUARES;
    let before = copy;
    copy[at] = 0;
    (
        SQUARES[255 - at] + STEPS[at % STEPS.len()] + copy[at / 2 * 2] + before[at],
        bytes[at % 3] ^ RECORDS[at / 5 % 5].1[at % 3],
        real.filter(|_| keep),
        b"0123456789abcdef"[at % 16],
        SQUARES[at..][..3].iter().sum(),
    )
}

#[device]
fn slice_methods(n: u32) -> ([u32; 8], [Option<u32>; 3], [bool; 2]) {
    let (mut values, at) = ([1, 2, 3, 4, 5, 6, 7, n], n as usize % 5);
    let (left, right) = values.as_mut_slice().split_at_mut(at);
    left.copy_from_slice(&right[..at]);
    right.reverse();
    *right.first_mut().unwrap() += 20;
    *left.last_mut().unwrap_or(&mut 0) += 30;
    if let Some(third) = left.get_mut(2) {
        *third += 50;
    }
    let (left, right) = values.as_slice().split_at(at);
    let found = [
        left.first().copied(),
        left.last().cloned(),
        right.get(5).copied(),
    ];
    (values, found, [left.is_empty(), right.contains(&3)])
}

#[device]
fn free_functions(n: u32) -> [(u32, u8); 4] {
    let (mut a, mut b) = ((n % 3, 1), (1, n as u8 % 3));
    let (least, greatest) = (cmp::min(a, b), std::cmp::max(a, b));
    mem::swap(&mut a.0, &mut b.0);
    let old = core::mem::replace(&mut b.1, size_of::<(u16, u8)>() as u8);
    [least, greatest, (a.0, old), b]
}

#[kernel]
unsafe fn gather(i: usize, indices: &[usize], x: &[u32], y: &mut [u32]) {
    // SAFETY: the caller keeps each index and its successor within `x`, and `i` within the others.
    unsafe {
        let at = *indices.get_unchecked(i);
        *y.get_unchecked_mut(i) = x.get_unchecked(at..at + 2).iter().sum();
    }
}

fn only_the_checker_tests_an_unchecked_index(ctx: &Context) {
    let (indices, x) = (ctx.data(vec![2, 0, 1]), ctx.data(vec![1, 10, 100, 1000]));
    let y = ctx.data(vec![0; 3]);
    // SAFETY: the indices are below 3, and there are 3 of them.
    ctx.parallel_for(3, unsafe { gather(&indices, &x, &y) })
        .unwrap();
    assert_eq!(y.to_vec().unwrap(), [1100, 11, 110]);
    let ir = ctx.kernels()[0].source(warploom::Language::Ir);
    let is_checker = ctx.engine() == warploom::Engine::Checker;
    assert_eq!(ir.contains("check"), is_checker, "{ir}");
}

on_every_place!(only_the_checker_tests_an_unchecked_index);

as_on_the_host! {
    empty_arrays -> u32,
    short_and_long -> [u32; 3],
    tables -> (u32, i8, Option<f64>, u8, u32),
    slice_methods -> ([u32; 8], [Option<u32>; 3], [bool; 2]),
    free_functions -> [(u32, u8); 4],
}
