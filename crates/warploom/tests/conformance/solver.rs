//! The kernels of the `cg` example.

#[path = "../../examples/cg/solver/mod.rs"]
mod example;

use warploom::Context;
use warploom_mtx::Coo;

use example::{Method, Verdict};

fn converges(ctx: &Context, method: Method, side: u16) {
    let a = Coo::poisson(side).to_csr().unwrap();
    let x: Vec<_> = (0..a.rows()).map(|i| (i % 7) as f64).collect();
    let mut solver = method.start(ctx, &a, &a.multiply(&x), 1e-12).unwrap();
    assert_eq!(solver.run_to(3).unwrap().iterations, 3);
    assert_eq!(solver.run_to(200).unwrap().verdict, Verdict::Converged);
    let mut pairs = solver.solution().unwrap().into_iter().zip(x);
    assert!(pairs.all(|(found, expected)| (found - expected).abs() < 1e-7));
}

fn conjugate_gradients_converge(ctx: &Context) {
    converges(ctx, Method::Recorded, 20);
}

/// It is small because the emulator's grid barriers are slow.
fn fused_conjugate_gradients_converge(ctx: &Context) {
    converges(ctx, Method::Fused, 5);
}

on_every_place!(
    conjugate_gradients_converge,
    fused_conjugate_gradients_converge
);
