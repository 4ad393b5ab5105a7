use warploom::prelude::*;

#[kernel]
fn closure(i: usize, x: &mut [f32]) {
    let double = |v: f32| v * 2.0;
    x[i] = double(x[i]);
}

#[kernel]
fn heap(i: usize, x: &mut [f32]) {
    x[i] = vec![1.0][0];
}

#[kernel]
fn iterator(_i: usize, x: &mut [f32], y: &[f32]) {
    for (a, b) in x.iter_mut().zip(y) {
        *a = *b;
    }
}

#[kernel]
fn conditional(i: usize, x: &mut [f32]) {
    #[cfg(any())]
    let i = 0;
    x[i] = 1.0;
}

#[kernel]
fn raw(i: usize, x: &mut [f32]) {
    unsafe { *x.get_unchecked_mut(i) = 1.0 }
}

#[kernel]
fn formatted(i: usize, x: &[f32]) {
    assert!(x[i] > 0.0, "{:.2}", x[i]);
}

#[kernel]
fn named(i: usize) {
    assert!(i > 0, "{i}", i = 9);
}

#[device]
fn unpack(pair: &mut &mut (u8, u8)) {
    let &mut (first, _) = pair;
    *first = 1;
}

#[device]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

fn main() {}
