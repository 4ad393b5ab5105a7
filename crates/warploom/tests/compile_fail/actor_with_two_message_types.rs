use warploom::prelude::*;

#[actor]
fn confused(_: Actor<u32>, _: &mut u32, _: f32) {}

fn main() {}
