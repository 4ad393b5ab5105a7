use warploom::prelude::*;

#[kernel]
fn narrow(_i: u32) {}

fn main() {}
