//! `Option`, `Result` and `?`.

use warploom::prelude::*;

#[device]
fn third(n: u32) -> Option<u32> {
    (n % 3 < 2).then_some(n / 3)
}

#[device]
fn option_methods(n: u32) -> ([bool; 4], [u32; 7], [Option<u32>; 7], Result<u32, u8>) {
    let (option, mut calls) = (third(n), 0);
    let mut count = || {
        calls += 1;
        calls
    };
    let tests = [
        option.is_some(),
        option.is_none(),
        option.is_some_and(|x| x > 9),
        option.is_none_or(|x| x > 9),
    ];
    let values = [
        third(3 * n).unwrap(),
        third(3 * n + 1).expect("it has a third"),
        option.unwrap_or(count()),
        option.unwrap_or_default(),
        option.unwrap_or_else(&mut count),
        option.map_or(7, |x| x + count()),
        option.map_or_else(&mut count, |x| 2 * x),
    ];
    let mut taken = option;
    let options = [
        option.map(|x| x + 1),
        option.and_then(|x| third(x + 1)),
        option.or(third(n / 2)),
        option.filter(|&x| x & 1 == 0),
        (n > 9).then(count),
        taken.take(),
        taken,
    ];
    (tests, values, options, option.ok_or(n as u8))
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Problem {
    Odd(u32),
    Code(u8),
    Missing,
}

#[device]
impl From<u8> for Problem {
    fn from(code: u8) -> Self {
        Self::Code(code + 1)
    }
}

#[device]
fn halve(n: u32) -> Result<u32, Problem> {
    if n & 1 == 1 {
        Err(Problem::Odd(n))
    } else {
        Ok(n / 2)
    }
}

#[device]
fn small(n: u32) -> Result<u32, u8> {
    if n < 30 { Ok(n) } else { Err(n as u8) }
}

#[device]
fn result_methods(
    n: u32,
) -> (
    [bool; 2],
    [u32; 4],
    (Option<u32>, Option<u8>),
    [Result<u32, Problem>; 3],
) {
    let result = small(n);
    let values = [
        halve(2 * n).unwrap(),
        halve(4 * n).expect("it is even"),
        result.unwrap_or(1),
        result.unwrap_or_else(|code| u32::from(code) + 1),
    ];
    let results = [
        halve(n).map(|x| x + 1),
        result.map_err(|code| Problem::Code(code / 2)),
        halve(n).and_then(|x| halve(x + 1)),
    ];
    (
        [result.is_ok(), result.is_err()],
        values,
        (result.ok(), result.err()),
        results,
    )
}

#[device]
fn attempt(n: u32, steps: &mut u32) -> Result<u32, Problem> {
    let mut sum = small(halve(n)?)?;
    for k in 0..n % 3 {
        *steps += 1;
        sum += third(sum + k).ok_or(Problem::Missing)?;
    }
    Ok(sum)
}

#[device]
fn both<T: Element, E: Element>(a: Result<T, E>, b: Result<T, E>) -> Result<(T, T), E> {
    Ok((a?, b?))
}

#[device]
fn follow(links: &[usize], start: usize) -> Option<&usize> {
    links.get(*links.get(start)?)
}

#[device]
fn question_marks(n: u32) -> (Result<(u32, u32), Problem>, u32, Option<usize>) {
    let mut steps = 0;
    let result = both(attempt(n, &mut steps), attempt(n / 2 * 2, &mut steps));
    (result, steps, follow(&[2, 9, 1], n as usize % 4).copied())
}

#[device]
fn optional_references(n: u32) -> (Option<(u32, u32)>, [Option<u32>; 2]) {
    let (mut pair, spare) = (third(n).map(|x| (x, n)), [n, 5]);
    if let Some(second) = pair.as_mut().map(|pair| &mut pair.1) {
        *second += 100;
    }
    let large = pair
        .as_ref()
        .map(|pair| &pair.0)
        .filter(|first| **first > 9);
    let other = large.and_then(|&x| spare.get(x as usize % 3));
    (
        pair,
        [
            large.or_else(|| spare.get(n as usize % 4)).copied(),
            other.copied(),
        ],
    )
}

as_on_the_host! {
    optional_references -> (Option<(u32, u32)>, [Option<u32>; 2]),
    option_methods -> ([bool; 4], [u32; 7], [Option<u32>; 7], Result<u32, u8>),
    result_methods -> ([bool; 2], [u32; 4], (Option<u32>, Option<u8>), [Result<u32, Problem>; 3]),
    question_marks -> (Result<(u32, u32), Problem>, u32, Option<usize>),
}
