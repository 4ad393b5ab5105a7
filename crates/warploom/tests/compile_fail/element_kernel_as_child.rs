use warploom::prelude::*;

#[kernel]
fn clear(i: usize, x: &mut [u32]) {
    x[i] = 0;
}

#[kernel]
fn start(_: Thread, x: &mut [u32]) {
    launch!(con(1), clear(x));
}

fn main() {}
