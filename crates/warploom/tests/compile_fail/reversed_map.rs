use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    for v in (0..i).map(|n| n as f32).rev() {
        x[i] += v;
    }
}

fn main() {}
