use warploom::prelude::*;

#[kernel]
fn opaque(_i: usize, _f: impl Fn()) {}

fn main() {}
