use warploom::prelude::*;

#[derive(Clone, Copy, Element)]
struct Row<'a> {
    values: &'a [f32],
}

fn main() {}
