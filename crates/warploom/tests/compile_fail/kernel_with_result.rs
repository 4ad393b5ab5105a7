use warploom::prelude::*;

#[kernel]
fn returns(i: usize) -> usize {
    i
}

fn main() {}
