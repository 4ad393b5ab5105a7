use warploom::prelude::*;

#[derive(Clone, Copy)]
struct Point {
    x: f32,
}

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = Point { x: 1.0 }.x;
}

fn main() {}
