use warploom::prelude::*;

#[actor]
fn meddler(me: Actor<u32>, total: &mut u32, step: u32, table: &mut [u32]) {}

fn main() {}
