//! Several timings of one thing.

use std::fmt;
use std::time::Duration;

/// In order, and never empty.
pub struct Samples(Vec<Duration>);

impl FromIterator<Duration> for Samples {
    fn from_iter<I: IntoIterator<Item = Duration>>(times: I) -> Self {
        let mut times = Vec::from_iter(times);
        assert!(!times.is_empty(), "nothing was timed");
        times.sort();
        Self(times)
    }
}

impl Samples {
    pub fn median(&self) -> Duration {
        let count = self.0.len();
        (self.0[(count - 1) / 2] + self.0[count / 2]) / 2
    }

    pub fn report(&self, what: &str, target: Duration) {
        let verdict = if self.median() <= target {
            "met"
        } else {
            "MISSED"
        };
        println!("{what}: {self}; target {target:?}, {verdict}");
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, median) = (self.0.len(), self.median());
        let (least, most) = (self.0[0], self.0[count - 1]);
        write!(f, "{median:.1?} ({least:.1?} to {most:.1?}, of {count})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_the_middle_or_the_mean_of_the_two() {
        let shown = |times: &[u64]| {
            Samples::from_iter(times.iter().copied().map(Duration::from_secs)).to_string()
        };
        assert_eq!(shown(&[9, 1, 2]), "2.0s (1.0s to 9.0s, of 3)");
        assert_eq!(shown(&[9, 1, 2, 3]), "2.5s (1.0s to 9.0s, of 4)");
    }
}
