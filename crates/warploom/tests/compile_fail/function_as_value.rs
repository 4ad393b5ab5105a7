use warploom::prelude::*;

#[device]
fn double(v: f32) -> f32 {
    2.0 * v
}

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    let f = double;
    x[i] = f(x[i]);
}

fn main() {}
