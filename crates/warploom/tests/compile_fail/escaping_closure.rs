use warploom::prelude::*;

#[device]
fn adder(k: f32) -> impl Fn(f32) -> f32 {
    move |v| v + k
}

fn main() {}
