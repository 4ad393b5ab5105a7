use warploom::prelude::*;

#[device]
fn double(v: f32) -> f32 {
    2.0 * v
}

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = Some(x[i]).map_or(0.0, double);
}

fn main() {}
