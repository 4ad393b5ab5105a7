//! The roots that most of these tests share, so that a cache of compiled kernels serves them.

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::checks::assert_like;

/// The digit on which [`append`] fails.
pub const BAD: u32 = 0;

#[kernel]
fn append(t: Thread, digit: u32, x: &mut [u32]) {
    if digit == BAD {
        panic!("a bad digit");
    }
    x[t.rank()] = x[t.rank()] * 10 + digit;
}

#[kernel]
fn append_two(_: Thread, digits: [u32; 2], x: &mut [u32]) {
    launch_after!(par(x.len()).con(1), append(digits[1], x));
    launch!(par(x.len()).con(1), append(digits[0], x));
}

/// Appends the first digit in a grandchild, and the second in a child's continuation. That is three
/// launches for each index.
#[kernel]
pub fn append_deeply(i: usize, digits: [u32; 2], x: &mut [u32]) {
    launch!(con(1), append_two(digits, &mut x[i..i + 1]));
}

#[track_caller]
pub fn assert_bad_digit<T>(result: Result<T>) {
    let error = result.map(drop).unwrap_err();
    let message = error.to_string();
    let (own, ancestry) = message.split_once("; ").expect(&message);
    assert_like(
        own,
        "kernel `append` failed at …: panicked: a bad digit, in block 0, thread 0, at depth 2",
    );
    assert!(
        ancestry.starts_with("launched by `append_two` at "),
        "{message}"
    );
    assert_eq!(error.kind(), ErrorKind::Fault);
}
