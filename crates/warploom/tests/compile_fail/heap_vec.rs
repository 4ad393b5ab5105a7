use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    let mut seen = Vec::new();
    seen.push(x[i]);
}

fn main() {}
