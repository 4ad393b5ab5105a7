use warploom::prelude::*;

#[actor]
fn silent(me: Actor<u32>, total: &mut u32) {}

fn main() {}
