use warploom::prelude::*;

#[kernel]
fn show(_i: usize, x: &[u8]) {
    println!("{x:?}");
}

fn main() {}
