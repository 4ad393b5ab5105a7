//! The solver that is one cooperative kernel, and both solvers on grids of places.

use std::fs;

use crate::launcher::{
    CHECKED_PAIR, CHECKER, CUDA, CUDA_HALVES, INTERPRETER, JIT, JIT_HALVES, SIMULATED, Target,
    WGPU, WGPU_HALVES, assert_refused,
};
use crate::program::Scratch;

/// A problem that takes 13 iterations.
fn poisson() -> Scratch {
    let scratch = Scratch::new();
    scratch.write_poisson("a.mtx", 9);
    scratch
}

fn both_solvers_agree(targets: &[Target]) {
    let scratch = poisson();
    scratch.solve(INTERPRETER, &["a.mtx", "--out", "expected.mtx"]);
    let expected = scratch.read_vector("expected.mtx", 81);
    for &target in targets.iter().filter(|target| target.is_here()) {
        let fields = [&[][..], &["--fused"]].map(|method| {
            let arguments = ["a.mtx", "--max-iterations", "13", "--out", "x.mtx"];
            let report = scratch.solve(target, &[&arguments, method].concat());
            assert_eq!(report.0["iterations"], 13);
            let x = scratch.read_vector("x.mtx", 81);
            let is_close = |(found, expected): (&f64, &f64)| (found - expected).abs() < 1e-12;
            assert!(
                x.iter().zip(&expected).all(is_close),
                "{target:?} {method:?}"
            );
            Vec::from_iter(report.0.as_object().unwrap().keys().cloned())
        });
        assert_eq!(fields[0], fields[1]);
    }
}

#[test]
fn both_solvers_agree_on_the_cpu() {
    both_solvers_agree(&[INTERPRETER, JIT, JIT_HALVES]);
}

#[test]
fn both_solvers_agree_on_simulated_devices() {
    both_solvers_agree(&[SIMULATED]);
}

#[test]
fn both_solvers_pass_the_checker() {
    both_solvers_agree(&[CHECKER, CHECKED_PAIR]);
}

#[test]
fn both_solvers_agree_on_cuda() {
    both_solvers_agree(&[CUDA, CUDA_HALVES]);
}

#[test]
fn both_solvers_agree_on_wgpu() {
    both_solvers_agree(&[WGPU, WGPU_HALVES]);
}

#[test]
fn the_whole_solve_is_one_task() {
    let scratch = poisson();
    let mut command = scratch.command(&["a.mtx", "--fused", "--place", INTERPRETER.place]);
    let output = command.env("WARPLOOM_DOT", "tasks.dot").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let picture = fs::read_to_string(scratch.path("tasks.dot")).unwrap();
    assert_eq!(picture.matches(" on cpu-interp").count(), 1, "{picture}");
}

#[test]
fn the_limit_is_exact() {
    let scratch = poisson();
    for limit in ["0", "12"] {
        let output = scratch.run(
            INTERPRETER,
            &["a.mtx", "--fused", "--max-iterations", limit],
        );
        assert_refused(&output, &format!("no convergence in {limit} iterations"));
    }
}

/// Each launch then waits for the one before it, so the halves may never run together.
#[test]
fn on_cuda_blocking_launches_give_the_answer_or_fail_the_roll_call() {
    if CUDA_HALVES.is_here() {
        let scratch = poisson();
        let mut command = scratch.command(&["a.mtx", "--fused", "--place", CUDA_HALVES.place]);
        let output = command.env("CUDA_LAUNCH_BLOCKING", "1").output().unwrap();
        if !String::from_utf8_lossy(&output.stdout).contains("iterations  13\n") {
            assert_refused(&output, "could not meet");
        }
    }
}
