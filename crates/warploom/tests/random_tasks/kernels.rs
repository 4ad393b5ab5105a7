//! The few kernels that all programs use, and the arithmetic that they share with the model.

use warploom::prelude::*;

type Words = Array<u32, 3>;

/// How far ahead [`stencil`] reads.
pub const HALO: usize = 2;

/// An element with padding in it.
#[derive(Clone, Copy, Element)]
pub struct Pair {
    low: u8,
    high: u16,
}

#[device]
impl Pair {
    pub fn split(word: u32) -> Self {
        Self {
            low: word as u8,
            high: (word >> 8) as u16,
        }
    }

    pub fn join(self) -> u32 {
        self.low as u32 | (self.high as u32) << 8
    }
}

/// Neither commutes nor associates, so tasks out of order show.
#[device]
pub fn hash(a: u32, b: u32) -> u32 {
    (a.rotate_left(5) ^ b)
        .wrapping_mul(0x9e37_79b9)
        .rotate_left(13)
}

#[device]
pub fn springs(trap: u32, first: u32) -> bool {
    first % 4 < trap
}

/// The contents of a new vector.
pub fn pattern(salt: u32, len: usize) -> impl Iterator<Item = u32> {
    (0..len as u32).map(move |n| hash(salt, n))
}

#[device]
fn rank([z, y, x]: [usize; 3], [_, rows, columns]: [usize; 3]) -> usize {
    (z * rows + y) * columns + x
}

/// Counts row by row, and starts again after the last element.
#[device]
fn position(n: usize, [planes, rows, columns]: [usize; 3]) -> [usize; 3] {
    [n / columns / rows % planes, n / columns % rows, n % columns]
}

#[device]
fn nth<T: Element>(array: &Array<T, 3>, n: usize) -> T {
    array[position(n, array.shape())]
}

#[device]
fn blended(n: usize, salt: u32, trap: u32, a: &Words, b: &Words) -> u32 {
    assert!(n != 0 || !springs(trap, nth(a, 0)), "trap {salt} sprang");
    hash(hash(salt, nth(a, n)), nth(b, n))
}

#[kernel]
pub fn overwrite(at: [usize; 3], salt: u32, trap: u32, a: &Words, b: &Words, into: Out<Words>) {
    into[at] = blended(rank(at, into.shape()), salt, trap, a, b);
}

#[kernel]
pub fn update(at: [usize; 3], salt: u32, trap: u32, a: &Words, b: &Words, into: &mut Words) {
    into[at] = hash(blended(rank(at, into.shape()), salt, trap, a, b), into[at]);
}

/// Does what [`update`] does, in two steps between which the elements change hands.
#[kernel]
pub fn update_together(t: Thread, salt: u32, trap: u32, a: &Words, b: &Words, into: &mut Words) {
    let [planes, rows, columns] = into.shape();
    let len = planes * rows * columns;
    for n in t.share(0..len) {
        let at = position(n, into.shape());
        into[at] = !hash(blended(n, salt, trap, a, b), into[at]);
    }
    t.sync();
    for n in t.share(0..len) {
        let at = position(len - 1 - n, into.shape());
        into[at] = !into[at];
    }
}

#[kernel]
pub fn stencil(n: usize, salt: u32, from: &[u32], into: Out<[u32]>) {
    into[n] = hash(hash(salt, from[n]), from[n + HALO]);
}

#[kernel]
pub fn doomed(at: [usize; 3], a: &Words, b: &Words, into: Out<Words>) {
    into[at] = nth(a, 0) ^ nth(b, 0);
}

#[kernel]
pub fn add_atomically(n: usize, from: &Words, bins: &[Atomic<u32>]) {
    bins[n % bins.len()].fetch_add(nth(from, n), Ordering::Relaxed);
}

#[kernel]
pub fn sum(n: usize, from: &Words, total: Reduce<u32, Sum>) {
    total.push(nth(from, n));
}

#[kernel]
pub fn sum_into_bins(n: usize, from: &Words, bins: Reduce<[u32], Sum>) {
    bins.push(n % bins.len(), nth(from, n));
}

#[kernel]
pub fn pack(n: usize, from: &Words, pairs: Out<[Pair]>, flags: Out<[bool]>) {
    if n < pairs.len() {
        pairs[n] = Pair::split(nth(from, n));
    }
    if n < flags.len() {
        flags[n] = nth(from, n) & 1 == 1;
    }
}

#[kernel]
pub fn unpack(at: [usize; 3], pairs: &Array<Pair, 3>, flags: &Array<bool, 3>, into: Out<Words>) {
    let n = rank(at, into.shape());
    into[at] = hash(nth(pairs, n).join(), nth(flags, n) as u32);
}

#[kernel]
pub fn count_down(_: usize, counter: &mut u32, flag: &mut bool) {
    *counter = counter.saturating_sub(1);
    *flag = *counter > 0;
}
