use warploom::prelude::*;

#[kernel]
fn tiled(_t: Thread, _tile: Shared<[f32; 64]>) {}

fn main() {}
