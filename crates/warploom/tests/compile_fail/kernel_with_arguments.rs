use warploom::prelude::*;

#[kernel(fast)]
fn quick(_i: usize) {}

fn main() {}
