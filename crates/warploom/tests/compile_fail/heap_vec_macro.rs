use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = vec![1.0][0];
}

fn main() {}
