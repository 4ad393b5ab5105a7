//! What a strict library on Warploom might export: generic kernels, a trait and an opaque type.

#![forbid(rust_2018_idioms, unsafe_code)]
#![deny(warnings)]
// `warnings` does not reach a lint that is denied by name, and neither does a macro's `allow` of it.
#![deny(future_incompatible, let_underscore, nonstandard_style, unused)]
#![deny(
    missing_copy_implementations,
    missing_debug_implementations,
    missing_docs
)]
#![deny(
    trivial_casts,
    trivial_numeric_casts,
    unreachable_pub,
    unused_lifetimes,
    unused_qualifications
)]
#![deny(clippy::all, clippy::pedantic)]

/// Code that is hard on the macros.
pub mod hygiene;

use std::ops::Add;

use warploom::{con, device, kernel, launch, Element, Out, Thread};

/// A value that can be added to another, and scaled.
#[device]
pub trait Linear: Element + Add<Output = Self> {
    /// This value, `factor` times over.
    #[must_use]
    fn scaled(self, factor: i32) -> Self;

    /// `self * factor + term`.
    #[must_use]
    fn scaled_onto(self, factor: i32, term: Self) -> Self {
        self.scaled(factor) + term
    }
}

#[device]
impl Linear for i32 {
    fn scaled(self, factor: i32) -> i32 {
        self * factor
    }
}

/// The weights of an element and its two neighbours.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Stencil {
    centre: i16,
    edge: Edge,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Edge {
    Clamped,
    Wrapped,
}

const NEIGHBOUR_WEIGHT: i32 = -1;

#[device]
impl Stencil {
    /// Repeats the element at each end.
    #[must_use]
    pub const fn clamped(centre: i16) -> Self {
        let edge = Edge::Clamped;
        Self { centre, edge }
    }

    /// The same weights, with the two ends as neighbours.
    #[must_use]
    pub fn wrapped(self) -> Self {
        Self {
            edge: Edge::Wrapped,
            ..self
        }
    }

    /// The weighted sum around `x[i]`.
    ///
    /// # Panics
    ///
    /// If there is no such element.
    pub fn apply<T: Linear>(&self, x: &[T], i: usize) -> T {
        assert!(i < x.len(), "{self:?} has no element {i}");
        let sides = self.neighbours(i, x.len()).map(|side| x[side]);
        x[i].scaled_onto(
            self.centre.into(),
            (sides[0] + sides[1]).scaled(NEIGHBOUR_WEIGHT),
        )
    }

    fn neighbours(self, i: usize, len: usize) -> [usize; 2] {
        match self.edge {
            Edge::Clamped => [i.saturating_sub(1), std::cmp::min(i + 1, len - 1)],
            Edge::Wrapped => [(i + len - 1) % len, (i + 1) % len],
        }
    }
}

/// Applies `stencil` at each element of `x`.
#[kernel]
pub fn convolve<T: Linear>(i: usize, stencil: Stencil, x: &[T], y: Out<[T]>) {
    y[i] = stencil.apply(x, i);
}

/// Scales all of `x`, with a private kernel for each element.
#[kernel]
pub fn scale<T: Linear>(t: Thread, factor: i32, x: &mut [T]) {
    for i in t.share(0..x.len()) {
        launch!(con(1), scale_one(factor, &mut x[i]));
    }
}

#[kernel]
fn scale_one<T: Linear>(_: Thread, factor: i32, x: &mut T) {
    *x = x.scaled(factor);
}
