use warploom::prelude::*;

#[derive(Clone, Copy, Element)]
union Bits {
    float: f32,
    word: u32,
}

fn main() {}
