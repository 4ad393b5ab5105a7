use warploom::prelude::*;

#[kernel]
fn write(_: Thread, x: &mut [u32]) {
    x[0] = 1;
}

#[kernel]
fn count(_: Thread, x: &[Atomic<u32>]) {
    x[0].fetch_add(1, Ordering::Relaxed);
}

#[kernel]
fn lend_as_mutable(_: Thread, x: &[u32]) {
    launch!(con(1), write(x));
}

#[kernel]
fn lend_as_atomic(_: Thread, x: &[u32]) {
    launch!(con(1), count(x));
}

fn main() {}
