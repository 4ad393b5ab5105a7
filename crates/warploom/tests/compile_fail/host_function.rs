use warploom::prelude::*;

fn on_host(v: f32) -> f32 {
    v
}

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = on_host(x[i]);
}

fn main() {}
