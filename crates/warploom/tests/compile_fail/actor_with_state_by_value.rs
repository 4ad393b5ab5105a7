use warploom::prelude::*;

#[actor]
fn forgetful(me: Actor<u32>, total: u32, step: u32) {}

fn main() {}
