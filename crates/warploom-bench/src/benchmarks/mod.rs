//! The list of benchmarks, and what they share.

mod cg;
mod dot;
mod saxpy;

use anyhow::{Result, ensure};
use warploom::Context;

use crate::peers::Peer;
use crate::race::Times;

/// One workload against one peer. A workload with several peers is listed once for each.
pub struct Benchmark {
    pub name: &'static str,
    pub peer: Peer,
    /// What one reported time covers, at full size.
    pub work: &'static str,
    /// Sets up both sides, races them, and fails if either result is wrong.
    pub run: fn(&Context, Size) -> Result<Times>,
}

pub const ALL: &[Benchmark] = &[
    Benchmark {
        name: "saxpy",
        peer: Peer::Rayon,
        work: "2^24 f32",
        run: saxpy::against_rayon,
    },
    Benchmark {
        name: "dot",
        peer: Peer::Rayon,
        work: "2^23 f64",
        run: dot::against_rayon,
    },
    Benchmark {
        name: "cg",
        peer: Peer::Rayon,
        work: "one iteration on 10^6 unknowns",
        run: cg::against_rayon,
    },
];

/// The names that `--only` takes.
pub fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = ALL.iter().map(|benchmark| benchmark.name).collect();
    names.dedup();
    names
}

/// How much work a benchmark does.
#[derive(Clone, Copy)]
pub enum Size {
    /// Enough to measure.
    Full,
    /// Enough to check the results, with several chunks and a ragged end.
    #[cfg_attr(not(test), expect(dead_code))]
    Small,
}

impl Size {
    fn pick<T>(self, full: T, small: T) -> T {
        match self {
            Self::Full => full,
            Self::Small => small,
        }
    }
}

/// The same values in every run.
fn random<T>(length: usize, seed: u64, draw: fn(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut generator = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| draw(&mut generator)).collect()
}

/// Fails unless each value is within `tolerance` times the largest expected value of its own.
fn check<T: Copy + Into<f64>>(
    what: &str,
    found: &[T],
    expected: &[f64],
    tolerance: f64,
) -> Result<()> {
    let (length, expected_length) = (found.len(), expected.len());
    ensure!(
        length == expected_length,
        "{what} has {length} values, not {expected_length}"
    );
    let allowed = tolerance * expected.iter().map(|value| value.abs()).fold(0.0, f64::max);
    for (i, (&found, expected)) in found.iter().zip(expected).enumerate() {
        let found: f64 = found.into();
        let close = (found - expected).abs() <= allowed;
        ensure!(
            close,
            "{what} is wrong: value {i} is {found:?}, not {expected:?}"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_sides_of_every_benchmark_are_right() {
        let ctx = Context::new().unwrap();
        for benchmark in ALL {
            if let Err(error) = (benchmark.run)(&ctx, Size::Small) {
                panic!("{}: {error:#}", benchmark.name);
            }
        }
    }

    #[test]
    fn a_wrong_result_is_caught() {
        let verdict = |found: &[f64]| check("y", found, &[1.0, 2.0], 1e-6);
        assert!(verdict(&[1.0, 2.000_001]).is_ok());
        for wrong in [&[1.0, 2.001][..], &[f64::NAN, 2.0], &[1.0]] {
            assert!(verdict(wrong).is_err(), "{wrong:?}");
        }
    }
}
