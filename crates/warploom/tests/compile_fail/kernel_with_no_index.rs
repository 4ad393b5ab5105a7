use warploom::prelude::*;

#[kernel]
fn nothing() {}

fn main() {}
