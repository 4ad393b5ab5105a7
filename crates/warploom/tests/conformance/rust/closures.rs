//! Closures, and what they capture.

use warploom::prelude::*;

use super::mix;

#[device]
fn call_times(times: u32, mut f: impl FnMut() -> u32) -> u32 {
    let mut sum = 0;
    for _ in 0..times {
        mix(&mut sum, f());
    }
    sum
}

#[device]
fn captures(n: u32) -> [u32; 7] {
    let (mut borrowed, mut moved) = (n, n);
    let mut by_reference = || {
        borrowed += 2;
        borrowed
    };
    let mut by_move = move || {
        moved += 3;
        moved
    };
    let snapshot = move |k| moved + k;
    moved = 1000;
    let first = by_reference() + by_move();
    let mut copy = by_move;
    let through_copies = call_times(n % 4, by_move) + copy() + copy();
    let through_borrows = call_times(n % 3, &mut by_move) + call_times(2, &mut by_reference);
    [
        first,
        through_copies,
        through_borrows,
        by_move(),
        snapshot(1),
        borrowed,
        moved,
    ]
}

#[device]
fn compose<A, B, C>(f: impl Fn(A) -> B, g: &impl Fn(B) -> C, value: A) -> C {
    g(f(value))
}

#[device]
fn nesting(n: u32) -> [u32; 4] {
    let mut log = [0; 20];
    let mut outer = |a: u32| {
        let mut calls = 0;
        let mut inner = |b: u32| {
            calls += 1;
            log[((a + b) % 20) as usize] += calls;
        };
        for b in 0..a % 4 {
            inner(b);
        }
        calls
    };
    let calls = outer(n) + outer(n + 1);
    let adder = |a: u32| move |b: u32| a + b + n;
    let (add_one, add_calls) = (adder(1), adder(calls));
    let lookup = move |at: u32| log[at as usize % 20];
    let n = 5;
    [
        calls,
        compose(add_one, &add_calls, n),
        lookup(add_one(0)),
        call_times(n, || lookup(n)),
    ]
}

#[device]
fn exits(n: u32) -> (u32, Option<u32>) {
    let least_factor = |n: u32| -> u32 {
        for factor in 2..n {
            if n / factor * factor == n {
                return factor;
            }
        }
        n
    };
    let quarter = |n: u32| {
        let half = |n: u32| (n & 1 == 0).then_some(n / 2);
        Some(half(half(n)?)? + 1)
    };
    let mut sum = 0;
    for k in n..n + 4 {
        if least_factor(k) == 3 {
            continue;
        }
        mix(&mut sum, least_factor(k));
    }
    (sum, quarter(n))
}

#[device]
fn state_starts_afresh_in_each_round(n: u32) -> u32 {
    let (mut sum, mut state) = (0, (n, [1, 2]));
    for round in 0..n % 4 {
        let total = &mut sum;
        let mut advance = move |by: u32| {
            state.1[by as usize % 2] += by;
            mix(total, state.0 + state.1[0] * state.1[1]);
        };
        advance(round);
        advance(n);
        state.0 += 1;
    }
    sum + state.1[0]
}

as_on_the_host! {
    captures -> [u32; 7],
    nesting -> [u32; 4],
    exits -> (u32, Option<u32>),
    state_starts_afresh_in_each_round -> u32,
}
