use warploom::prelude::*;

#[derive(Clone, Copy, Element)]
struct Point(f32, f32);

#[kernel]
fn centre(_i: usize, _total: Reduce<Point, Sum>) {}

fn main() {}
