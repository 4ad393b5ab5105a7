use warploom::prelude::*;

macro_rules! twice {
    ($e:expr) => {
        $e + $e
    };
}

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    x[i] = twice!(x[i]);
}

fn main() {}
