use warploom::prelude::*;

#[kernel]
fn update(i: usize, x: &mut [f32]) {
    #[allow(for_loops_over_fallibles)]
    for v in Some(1.0) {
        x[i] = v;
    }
}

fn main() {}
