use warploom::prelude::*;

#[kernel]
fn same(_i: usize, x: &[u8], y: &[u8], out: &mut bool) {
    *out = x == y;
}

fn main() {}
