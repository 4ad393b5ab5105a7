//! The kernels of the `cg` example.

#[path = "../../examples/cg/solver.rs"]
mod example;

use warploom::Context;
use warploom_mtx::Coo;

use example::{Solver, Step};

fn conjugate_gradients_converge(ctx: &Context) {
    let a = Coo::poisson(20).to_csr().unwrap();
    let x: Vec<_> = (0..a.rows()).map(|i| (i % 7) as f64).collect();
    let mut solver = Solver::new(ctx, &a, &a.multiply(&x));
    let has_converged = |_| matches!(solver.step().unwrap(), Step::Residual(norm) if norm < 1e-9);
    assert!((0..200).any(has_converged));
    let mut pairs = solver.solution().unwrap().into_iter().zip(x);
    assert!(pairs.all(|(found, expected)| (found - expected).abs() < 1e-7));
}

on_every_place!(conjugate_gradients_converge);
