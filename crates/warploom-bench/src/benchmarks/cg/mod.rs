//! The solvers of the `cg` example.

pub mod iterations;
// A link to the example's folder, which `cargo package` follows.
mod solver;
pub mod solves;

use warploom_mtx::Csr;

pub use self::solver::Method;

fn true_residual(a: &Csr, b: &[f64], x: &[f64]) -> f64 {
    b.iter()
        .zip(a.multiply(x))
        .map(|(b, ax)| (b - ax).powi(2))
        .sum::<f64>()
        .sqrt()
}
