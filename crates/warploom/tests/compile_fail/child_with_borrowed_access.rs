use warploom::prelude::*;

#[kernel]
fn write(_: Thread, x: &mut [u32]) {
    x[0] = 1;
}

#[kernel]
fn lend(_: Thread, x: &[u32]) {
    launch!(con(1), write(&mut x[1..]));
}

fn main() {}
