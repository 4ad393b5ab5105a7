use warploom::prelude::*;

#[derive(Clone, Copy, PartialEq, Element)]
struct Point(f32, f32);

#[kernel]
fn compare(i: usize, x: &[Point], same: Out<[bool]>) {
    same[i] = x[i] == x[0];
}

fn main() {}
