use warploom::prelude::*;

#[kernel]
fn tiled(_i: usize, _tile: Shared<[f32]>) {}

fn main() {}
