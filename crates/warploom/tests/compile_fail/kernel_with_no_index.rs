use warploom::prelude::*;

#[kernel]
fn nothing() {}

#[kernel]
fn only_data(x: &mut [f32]) {
    x[0] = 1.0;
}

fn main() {}
