use warploom::prelude::*;

#[kernel]
fn chosen_slice(i: usize, x: &[f32], y: &[f32], out: &mut [f32]) {
    let from = if i > 5 { x } else { y };
    out[i] = from[i];
}

#[kernel]
fn compared_slices(i: usize, x: &[u8], y: &[u8], out: &mut [bool]) {
    out[i] = x == y;
}

#[kernel]
fn walked_option(i: usize, x: &mut [u32]) {
    #[allow(for_loops_over_fallibles)]
    for v in Some(1) {
        x[i] = v;
    }
}

#[kernel]
fn character(i: usize, x: &mut [u32]) {
    let letter = 'a';
    x[i] = letter as u32;
}

fn main() {}
