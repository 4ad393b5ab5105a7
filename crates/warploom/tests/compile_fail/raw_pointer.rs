use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    let first = &raw mut x[0];
    unsafe { *first.add(i) = 1.0 };
}

fn main() {}
