use warploom::prelude::*;

#[kernel]
unsafe fn clear(t: Thread, x: &mut [u32]) {
    unsafe { *x.get_unchecked_mut(t.rank()) = 0 };
}

#[kernel]
fn start(_: Thread, x: &mut [u32]) {
    launch!(con(1), clear(x));
}

fn main() {}
