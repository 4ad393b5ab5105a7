use warploom::prelude::*;

#[kernel]
fn greet(_i: usize, _name: String) {}

fn main() {}
