use warploom::prelude::*;

#[allow(non_upper_case_globals)]
const Limit: usize = 9;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = match i {
        Limit => 1.0,
        _ => 0.0,
    };
}

fn main() {}
