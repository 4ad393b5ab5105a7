//! What rustc cannot refuse is an error that names the line, and nothing runs.

use warploom::prelude::*;
use warploom::{ErrorKind, KernelCall};

#[device]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[device]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[device]
fn count_twice(items: &mut impl Iterator<Item = u32>) -> usize {
    items.count() + items.count()
}

/// A branch on a constant builds only its own arm, so each instance has one mistake.
#[kernel]
fn mistaken<const CASE: u8>(i: usize, x: &mut [u32]) {
    let n = x[i];
    x[i] = match CASE {
        0 => is_even(n).into(),
        1 => [n; 5000][i],
        2 => {
            let mut pair = (0..n, 1);
            u32::from(pair.0.any(|k| k == pair.1)) + pair.0.sum::<u32>()
        }
        3 => count_twice(&mut (0..n)) as u32,
        4 => {
            let mut range = 0..n;
            for k in &mut range {
                x[i] += k;
            }
            range.start
        }
        5 => {
            let adder = |a: u32| move |b: u32| a + b;
            (if n > 1 { adder(1) } else { adder(n) })(3)
        }
        6 => {
            let (one, two) = ([n], [n, 2]);
            let (a, b) = (&one.as_slice(), &two.as_slice());
            (if n > 1 { *a } else { *b }).len() as u32
        }
        7 => {
            let rest = if n > 1 {
                x[n as usize..].iter()
            } else {
                return;
            };
            rest.sum()
        }
        _ => panic!("{:?}", [n; 100]),
    };
}

#[kernel]
fn wide_argument(i: usize, table: [u32; 300], x: &mut [u32]) {
    x[i] = table[i];
}

#[track_caller]
fn refusal(ctx: &Context, kernel: impl Fn(&Data<[u32]>) -> KernelCall<usize>) -> String {
    let x = ctx.data(vec![3]);
    let error = ctx
        .parallel_for(1, kernel(&x))
        .and_then(|()| x.to_vec())
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Compile, "{error}");
    error.to_string()
}

fn each_limit_is_explained(ctx: &Context) {
    for (error, expected) in [
        (
            refusal(ctx, mistaken::<0>),
            "`is_even` is recursive; write a loop",
        ),
        (
            refusal(ctx, mistaken::<1>),
            "a value has 5000 numbers, and a thread holds at most 4096",
        ),
        (
            refusal(ctx, mistaken::<2>),
            "an iterator or a range cannot be resumed",
        ),
        (
            refusal(ctx, mistaken::<3>),
            "an iterator or a range cannot be resumed",
        ),
        (
            refusal(ctx, mistaken::<4>),
            "an iterator or a range cannot be resumed",
        ),
        (
            refusal(ctx, mistaken::<5>),
            "a closure or an iterator cannot be chosen at run time",
        ),
        (
            refusal(ctx, mistaken::<6>),
            "slices that were copied out of a `&&[T]`",
        ),
        (
            refusal(ctx, mistaken::<7>),
            "a closure or an iterator cannot be chosen at run time",
        ),
        (refusal(ctx, mistaken::<8>), "a message has 100 numbers"),
    ] {
        assert!(
            error.contains(file!()) && error.contains(expected),
            "{error}"
        );
    }
    let error = refusal(ctx, |x| wide_argument([0; 300], x));
    assert!(
        error.contains("a launch passes at most 256 by value"),
        "{error}"
    );
}

on_every_place!(each_limit_is_explained);
