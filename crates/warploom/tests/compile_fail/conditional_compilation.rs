use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    #[cfg(any())]
    let i = 0;
    x[i] = 1.0;
}

fn main() {}
