//! Times two implementations in turn, so that both meet the same machine.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

/// Odd, so that the median is a sample. Tests check results and not times, so they need few.
const SAMPLES: u32 = if cfg!(test) { 3 } else { 15 };
/// Long enough for one side's spinning workers to fall asleep before the other side starts.
const PAUSE: Duration = Duration::from_millis(20);

/// The seconds that one repeat took on each side.
pub struct Times {
    pub ours: Summary,
    pub peer: Summary,
    pub detail: Option<Detail>,
}

/// What some benchmarks find out besides.
#[derive(Clone, Copy)]
pub enum Detail {
    /// The name of the solver that Warploom's side chose.
    Method(&'static str),
    /// The most host memory that each side's process has held.
    PeakBytes { ours: u64, peer: u64 },
}

impl Times {
    pub fn with(self, detail: Detail) -> Self {
        let detail = Some(detail);
        Self { detail, ..self }
    }

    /// The peer's time over ours.
    pub fn speedup(&self) -> f64 {
        self.peer.median / self.ours.median
    }
}

/// What is reported of one side's samples.
#[derive(Debug, PartialEq)]
pub struct Summary {
    pub median: f64,
    /// The distance between the quartiles, as a fraction of the median.
    pub spread: f64,
}

impl Summary {
    fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let quartile = |which: usize| samples[samples.len() * which / 4];
        Self {
            median: quartile(2),
            spread: (quartile(3) - quartile(1)) / quartile(2),
        }
    }
}

/// A race in which each sample is `repeats` repeats of the work.
#[derive(Clone, Copy)]
pub struct Race {
    pub repeats: u32,
}

impl Race {
    pub fn of(repeats: u32) -> Self {
        Self { repeats }
    }

    /// How often each side does the work in all, the untimed sample included.
    pub fn total_repeats(self) -> u32 {
        (SAMPLES + 1) * self.repeats
    }

    /// Each side is given a number of repeats, and returns only when they are complete.
    ///
    /// An untimed sample comes first: it compiles kernels, moves data and starts threads.
    pub fn run(
        self,
        mut ours: impl FnMut(u32) -> Result<()>,
        mut peer: impl FnMut(u32) -> Result<()>,
    ) -> Result<Times> {
        ours(self.repeats)?;
        peer(self.repeats)?;
        let (mut our_samples, mut peer_samples) = (Vec::new(), Vec::new());
        for _ in 0..SAMPLES {
            our_samples.push(self.sample(&mut ours)?);
            peer_samples.push(self.sample(&mut peer)?);
        }
        Ok(Times {
            ours: Summary::of(our_samples),
            peer: Summary::of(peer_samples),
            detail: None,
        })
    }

    fn sample(self, side: impl FnOnce(u32) -> Result<()>) -> Result<f64> {
        thread::sleep(PAUSE);
        let start = Instant::now();
        side(self.repeats)?;
        Ok(start.elapsed().as_secs_f64() / f64::from(self.repeats))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_ignores_outliers() {
        let summary = Summary::of(vec![900.0, 4.0, 3.0, 0.1, 5.0, 4.5, 3.5]);
        assert_eq!(
            summary,
            Summary {
                median: 4.0,
                spread: 0.5
            }
        );
    }
}
