//! Patterns of each kind, in each place that takes one.

use warploom::prelude::*;

use super::mix;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Point {
    x: i32,
    y: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Event {
    Key(u8, bool, u8),
    Click { at: Point, twice: bool },
    Quit,
}

#[device]
fn event(n: u32) -> Event {
    let at = Point {
        x: n as i32 % 5 - 2,
        y: n as i32 % 4,
    };
    match n % 7 {
        0..3 => Event::Key(n as u8 + 40, n & 1 == 0, n as u8),
        3..=5 => Event::Click { at, twice: n > 30 },
        _ => Event::Quit,
    }
}

#[device]
fn literals_and_constants(n: u32) -> [u32; 4] {
    const LIMIT: i64 = 20;
    const HOME: Point = Point { x: 0, y: 2 };
    let number = match n as i64 - 30 {
        i64::MIN..-20 => 0,
        -20 | -1 | 0x10 => 1,
        small @ (-5..=5 | LIMIT) => (small + 10) as u32,
        LIMIT.. => 2,
        _ => 3,
    };
    let real = match (n as f32 - 8.0) / 10.0 {
        0.1 => 1,
        -0.0 => 2,
        ..-0.5 => 3,
        2.0..=3.0 => 4,
        _ => 5,
    };
    let wide = match u64::MAX - u64::from(n) {
        0xffff_ffff_ffff_fffe => 1,
        u64::MAX => 2,
        _ => 3,
    };
    let nested = match event(n) {
        Event::Key(digit @ b'0'..=b'9', true, _) => digit.into(),
        Event::Key(.., last) => last.into(),
        Event::Click { at: HOME, .. } | Event::Quit => 200,
        Event::Click {
            at: Point { x: -2, y },
            twice: false,
        } => 300 + y as u32,
        Event::Click {
            at: at @ Point { y, .. },
            ..
        } => (400 + at.x * y) as u32,
    };
    [number, real, wide, nested]
}

#[device]
fn alternatives_and_guards(n: u32) -> (u32, u32, (u32, u32)) {
    let (mut pair, mut tries) = ((n % 3, n % 4), 0);
    let mut accept = |x: u32| {
        mix(&mut tries, x);
        x > 1
    };
    let picked = match pair {
        (x, _) | (_, x) if accept(x) => x,
        (0, x) | (x, 0) => 10 + x,
        _ => 20,
    };
    if let (1, other) | (other, 1 | 2) = &mut pair {
        *other += 100;
    }
    let (Ok(either) | Err(either)) = if n > 9 { Ok(n) } else { Err(picked) };
    (picked + 1000 * either, tries, pair)
}

#[device]
fn summary(values: &[u32]) -> u32 {
    match values {
        [] => 0,
        [0] => 1,
        &[only @ (1..)] => only,
        [first, .., 3] => 100 + first,
        [a, b, rest @ ..] => 1000 * a + 100 * b + rest.iter().sum::<u32>(),
    }
}

#[device]
fn sequences(n: u32) -> ([u32; 5], [u32; 2], [u32; 3]) {
    let mut values = [n % 2, 2, 3, n, 5];
    let summaries = [
        summary(&values[..n as usize % 6]),
        summary(&[n % 2]),
        summary(&values),
    ];
    let [first, mut middle @ .., _, _] = values;
    middle[n as usize % 2] += first;
    if let [head, inner @ .., tail] = &mut values[n as usize % 5..] {
        std::mem::swap(head, tail);
        inner.fill(9);
    }
    let (a, .., b) = (n, 1, 2, 3);
    [values[0], _, middle[1]] = [middle[1] + a, 0, b];
    (values, middle, summaries)
}

#[device]
fn binding_modes(n: u32) -> (Event, Point, u32) {
    let (mut current, mut point) = (event(n), Point { x: 1, y: 2 });
    let Point { ref mut x, mut y } = point;
    y += n as i32;
    *x += y;
    match current {
        Event::Click {
            ref mut at,
            ref twice,
        } if *twice => at.y += y,
        Event::Key(mut code, _, ref mut last) => {
            code += 1;
            *last = code;
        }
        ref mut other => *other = event(n + 1),
    }
    let &(a, &b) = &(n, &7);
    (current, point, a + b)
}

#[device]
fn chains(n: u32) -> [u32; 3] {
    let mut steps = 0;
    let mut next = |n: u32| {
        steps += 1;
        event(n)
    };
    let verdict = if n > 3
        && let Event::Click { at, .. } = next(n)
        && let Point { x: 0.., y } = at
        && y != 1
    {
        y as u32
    } else if let doubled = 2 * n
        && let Event::Key(code, ..) = next(doubled)
    {
        code.into()
    } else {
        99
    };
    let mut at = n;
    while let Event::Key(_, even, _) | Event::Click { twice: even, .. } = next(at)
        && (even || at < 20)
    {
        at += 1;
    }
    let Event::Key(code, ..) = next(at) else {
        return [verdict, at, steps];
    };
    [verdict, code.into(), steps]
}

/// It has too many arms for a chain of `if`s, and the first that matches must still win.
#[device]
#[rustfmt::skip]
fn long_match(n: u32) -> u32 {
    match (n % 24, event(n)) {
        (0, _) => 50, (1, _) => 51, (2, _) => 52, (3, _) => 53, (4, _) => 54, (5, _) => 55,
        (_, Event::Quit) => 7,
        (6, _) => 56, (7, _) => 57, (8, _) => 58, (9, _) => 59, (10, _) => 60, (11, _) => 61,
        (12..16, Event::Key(code, true, _) | Event::Key(_, _, code)) => code.into(),
        (12..18, _) => 62, (18, _) => 63, (19, _) => 64,
        (rest, _) => 1000 / (rest - 19),
    }
}

#[device]
fn picked_tuples_of_mixed_types(n: u32) -> u32 {
    let rows = [(1_u8, [2_u32, 3], 0.5_f32), (4, [n, 6], 1.5)];
    let (small, [a, b], half) = rows[n as usize % 2];
    let mut total = u32::from(small) + a * b + half as u32;
    for &(small, .., half) in &rows {
        total += u32::from(small) * (half * 2.0) as u32;
    }
    total
}

as_on_the_host! {
    picked_tuples_of_mixed_types -> u32,
    long_match -> u32,
    literals_and_constants -> [u32; 4],
    alternatives_and_guards -> (u32, u32, (u32, u32)),
    sequences -> ([u32; 5], [u32; 2], [u32; 3]),
    binding_modes -> (Event, Point, u32),
    chains -> [u32; 3],
}
