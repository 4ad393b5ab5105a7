use warploom::prelude::*;

#[device]
fn upper(a: u64) -> u64 {
    (a as u128).wrapping_shr(1) as u64
}

fn main() {}
