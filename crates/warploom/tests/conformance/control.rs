//! Branches, loops and jumps, with lanes that disagree.

use warploom::prelude::*;

#[device]
fn collatz_steps(start: u32) -> u32 {
    let (mut n, mut steps) = (start as u64 + 1, 0);
    while n != 1 {
        n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

#[device]
fn least_factor(n: u32) -> u32 {
    for candidate in 2..n {
        if n / candidate * candidate == n {
            return candidate;
        }
    }
    n
}

#[device]
fn sum_of_least_factors(n: u32) -> u32 {
    let mut sum = 0;
    for k in 0..n % 7 {
        sum += least_factor(n + k);
    }
    sum
}

#[device]
fn labelled_jumps(n: u32) -> u32 {
    let mut trail = 0_u32;
    'rows: for row in 0..6 {
        for column in 0..6 {
            if (row + column + n) % 5 == 1 {
                continue;
            }
            if column > n % 7 {
                continue 'rows;
            }
            if row * column > n % 23 {
                break 'rows;
            }
            trail = trail.wrapping_mul(31).wrapping_add(row * 6 + column);
        }
        trail ^= 1;
    }
    let mut probe = n;
    let found = loop {
        probe += 3;
        if probe % 11 == 4 {
            break probe * 2;
        }
    };
    let bonus = 'pick: {
        if n % 3 == 1 {
            break 'pick 7;
        }
        9
    };
    trail ^ found ^ bonus
}

const LIMIT: i32 = 40;

#[device]
fn classify(n: i32) -> i32 {
    match (n, n % 2 != 0) {
        (i32::MIN..=-10, _) => -1,
        (0 | 2 | -4, _) => 0,
        (LIMIT, false) => 1,
        (small @ 1..10, true) if small > 3 => small * 100,
        (other, true) => other,
        (_, false) => 2,
    }
}

#[device]
fn adapted_ranges(n: u8) -> u64 {
    let mut trail = 0_u64;
    for k in n..=u8::MAX {
        trail += k as u64;
    }
    for k in (n..250).step_by(100) {
        trail = trail * 3 + k as u64;
    }
    for k in (-100..n as i8).rev().step_by(37) {
        trail = trail.wrapping_mul(5).wrapping_add(k as u64);
    }
    for (place, k) in (3..=n).step_by(50).enumerate() {
        trail = trail.wrapping_mul(7) ^ (place as u64 * k as u64);
    }
    for k in (0..n as usize).step_by(60).rev() {
        trail = trail.wrapping_mul(11) ^ k as u64;
    }
    trail
}

fn control_flow_is_rusts(ctx: &Context) {
    assert_maps!(ctx, collatz_steps, 0..300, u32 => u32);
    assert_maps!(ctx, sum_of_least_factors, 0..300, u32 => u32);
    assert_maps!(ctx, labelled_jumps, 0..300, u32 => u32);
    assert_maps!(ctx, classify, -50..50, i32 => i32);
    assert_maps!(ctx, adapted_ranges, 0..=255, u8 => u64);
}

#[kernel]
fn row_sums(row: usize, starts: &[u32], columns: &[u32], x: &[u64], sums: &mut [u64]) {
    if row % 5 == 3 {
        return;
    }
    for &column in &columns[starts[row] as usize..starts[row + 1] as usize] {
        sums[row] += x[column as usize];
    }
}

fn lanes_walk_rows_of_their_own(ctx: &Context) {
    let mut rng = fastrand::Rng::with_seed(1);
    let rows: Vec<Vec<u32>> = (0..333)
        .map(|_| (0..rng.usize(..9)).map(|_| rng.u32(..50)).collect())
        .collect();
    let mut starts = vec![0];
    for row in &rows {
        starts.push(starts[starts.len() - 1] + row.len() as u32);
    }
    let sum = |row: &Vec<u32>| row.iter().map(|&c| u64::from(c * c)).sum::<u64>();
    let expected: Vec<_> = (rows.iter().enumerate())
        .map(|(n, row)| if n % 5 == 3 { 1 } else { 1 + sum(row) })
        .collect();

    let (starts, columns) = (ctx.data(starts), ctx.data(rows.concat()));
    let (x, sums) = (
        ctx.data((0..50).map(|c| c * c).collect()),
        ctx.data(vec![1; 333]),
    );
    ctx.parallel_for(333, row_sums(&starts, &columns, &x, &sums))
        .unwrap();
    assert_eq!(sums.to_vec().unwrap(), expected);
}

on_every_place!(control_flow_is_rusts, lanes_walk_rows_of_their_own);
