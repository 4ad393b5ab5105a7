use warploom::prelude::*;

mod cmp {
    pub fn max(a: usize, b: usize) -> usize {
        a + b
    }
}

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = cmp::max(i, 1) as f32;
}

fn main() {}
