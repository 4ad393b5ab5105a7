use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = x.to_vec()[0];
}

fn main() {}
