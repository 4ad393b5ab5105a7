use warploom::prelude::*;

#[derive(Clone, Copy, Element)]
struct Point(f32, f32);

impl Point {
    fn norm(self) -> f32 {
        self.0.hypot(self.1)
    }
}

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = Point(x[i], 1.0).norm();
}

fn main() {}
