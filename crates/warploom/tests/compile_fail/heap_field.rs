use warploom::prelude::*;

#[derive(Clone, Element)]
struct Path {
    points: Vec<f32>,
}

fn main() {}
