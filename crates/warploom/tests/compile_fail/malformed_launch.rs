use warploom::prelude::*;

#[kernel]
fn no_shape(_: Thread) {
    launch!(no_shape());
}

#[kernel]
fn no_call(_: Thread) {
    launch_after!(con(1), no_call);
}

fn main() {}
