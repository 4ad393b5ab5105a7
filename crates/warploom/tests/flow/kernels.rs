//! The few kernels that all topics share, so that a cache of compiled kernels serves most tests.

use warploom::prelude::*;

#[kernel]
pub fn add(i: usize, by: u32, x: &mut [u32]) {
    x[i] += by;
}

#[kernel]
pub fn add_scalar(i: usize, by: &u32, x: &mut [u32]) {
    x[i] += *by;
}

#[kernel]
pub fn add_each(i: usize, from: &[u32], into: &mut [u32]) {
    into[i] += from[i];
}

/// Its results show the order of the calls.
#[kernel]
pub fn append(i: usize, digit: u32, x: &mut [u32]) {
    x[i] = x[i] * 10 + digit;
}

#[kernel]
pub fn double(i: usize, from: &[u32], into: Out<[u32]>) {
    into[i] = 2 * from[i];
}

#[kernel]
pub fn count_from(i: usize, first: u32, into: Out<[u32]>) {
    into[i] = first + i as u32;
}

#[kernel]
pub fn sum(i: usize, x: &[u32], total: Reduce<u32, Sum>) {
    total.push(x[i]);
}

/// Is a fault if the first element is `code`.
#[kernel]
pub fn fail(i: usize, code: u32, x: &mut [u32]) {
    if x[i] == code {
        panic!("code {code}");
    }
}

#[kernel]
pub fn is_below(i: usize, bound: u32, x: &[u32], flag: &mut bool) {
    *flag = x[i] < bound;
}
