use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = format!("{i}").len() as f32;
}

fn main() {}
