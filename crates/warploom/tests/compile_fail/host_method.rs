use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x.sort_by(|a, b| a.total_cmp(b));
    x[i] = 0.0;
}

fn main() {}
