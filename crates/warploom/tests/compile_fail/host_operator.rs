use warploom::prelude::*;

#[derive(Clone, Copy, Element)]
struct Metres(f32);

impl std::ops::Add for Metres {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

#[kernel]
fn double(i: usize, x: &mut [Metres]) {
    x[i] = x[i] + x[i];
}

fn main() {}
