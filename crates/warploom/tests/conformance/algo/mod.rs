//! `warploom::algo`, against the standard library.

mod histogram;
mod scan;
mod select;
mod sort;

/// Round the edges of a warp, a tile and a run, and enough for several runs on any place.
const LENGTHS: [usize; 8] = [0, 1, 31, 33, 256, 257, 2049, 33_000];

fn random<T>(len: usize, draw: impl Fn(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut generator = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| draw(&mut generator)).collect()
}
