//! When a solve stops, and why. Kernels and the host both ask.

use warploom::prelude::*;

/// Whether a solve has ended, and how.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub enum Verdict {
    Unfinished,
    Converged,
    /// It met a direction with p.Ap <= 0, which a positive definite matrix does not have.
    NotPositiveDefinite,
    /// A number left the range of `f64`.
    Overflow,
}

/// How far a solve has come.
#[derive(Clone, Copy, Debug, Element)]
pub struct Progress {
    pub verdict: Verdict,
    pub iterations: u32,
    /// The norm of `r` over that of `b`.
    pub residual: f64,
    b_norm: f64,
    tolerance: f64,
}

#[device]
impl Progress {
    pub fn start(b_norm: f64, tolerance: f64) -> Self {
        Self {
            verdict: Verdict::Unfinished,
            iterations: 0,
            residual: 1.0,
            b_norm,
            tolerance,
        }
    }

    /// Counts an iteration that ended with these dot products.
    pub fn count(&mut self, rr: f64, pap: f64) {
        self.iterations += 1;
        self.residual = rr.sqrt() / self.b_norm;
        self.verdict = if pap <= 0.0 {
            Verdict::NotPositiveDefinite
        } else if !rr.is_finite() {
            Verdict::Overflow
        } else if self.residual <= self.tolerance {
            Verdict::Converged
        } else {
            Verdict::Unfinished
        };
    }

    pub fn goes_on(&self, limit: u32) -> bool {
        self.verdict == Verdict::Unfinished && self.iterations < limit
    }
}
