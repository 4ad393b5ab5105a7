use warploom::prelude::*;

#[kernel]
fn count(_i: usize, _bins: &[Atomic<u8>]) {}

fn main() {}
