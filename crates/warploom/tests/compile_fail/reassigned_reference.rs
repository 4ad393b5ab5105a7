use warploom::prelude::*;

#[kernel]
fn last(_i: usize, x: &[f32], out: &mut f32) {
    let mut rest = x;
    while rest.len() > 1 {
        rest = &rest[1..];
    }
    *out = rest[0];
}

fn main() {}
