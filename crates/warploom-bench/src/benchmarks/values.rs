//! Inputs that are the same in every run, and the comparison of results.

use std::iter;

use anyhow::{Result, ensure};
use fastrand::Rng;

pub fn draws<T>(seed: u64, draw: fn(&mut Rng) -> T) -> impl Iterator<Item = T> + Clone {
    let mut generator = Rng::with_seed(seed);
    iter::repeat_with(move || draw(&mut generator))
}

pub fn random<T>(length: usize, seed: u64, draw: fn(&mut Rng) -> T) -> Vec<T> {
    draws(seed, draw).take(length).collect()
}

pub fn any_word(generator: &mut Rng) -> u32 {
    generator.u32(..)
}

/// An odd number from -7 to 7. Sums of such stay far below 2^24, so they are exact in any order, and a
/// check of a billion terms can notice one that is lost.
pub fn small_whole(generator: &mut Rng) -> f32 {
    f32::from(2 * generator.i8(-4..4) + 1)
}

/// Fails unless each value is within `tolerance` times the largest expected value of its own.
pub fn check<T: Copy + Into<f64>>(
    what: &str,
    found: &[T],
    expected: &[f64],
    tolerance: f64,
) -> Result<()> {
    check_each(what, found, expected.iter().copied(), tolerance)
}

/// As [`check`], for expected values that are too many to keep.
pub fn check_each<T: Copy + Into<f64>>(
    what: &str,
    found: &[T],
    expected: impl Iterator<Item = f64> + Clone,
    tolerance: f64,
) -> Result<()> {
    let measure = |(count, largest), value: f64| (count + 1, value.abs().max(largest));
    let (length, (expected_length, largest)) =
        (found.len(), expected.clone().fold((0, 0.0), measure));
    ensure!(
        length == expected_length,
        "{what} has {length} values, not {expected_length}"
    );
    for (i, (&found, expected)) in found.iter().zip(expected).enumerate() {
        let found: f64 = found.into();
        let close = (found - expected).abs() <= tolerance * largest;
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
    fn a_wrong_result_is_caught() {
        let verdict = |found: &[f64]| check("y", found, &[1.0, 2.0], 1e-6);
        assert!(verdict(&[1.0, 2.000_001]).is_ok());
        for wrong in [&[1.0, 2.001][..], &[f64::NAN, 2.0], &[1.0]] {
            assert!(verdict(wrong).is_err(), "{wrong:?}");
        }
    }
}
