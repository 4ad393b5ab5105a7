use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    let letter = 'a';
    x[i] = letter as u32 as f32;
}

fn main() {}
