use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = *Box::new(1.0);
}

fn main() {}
