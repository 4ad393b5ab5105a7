//! Matrices from public collections, which are kept outside the repository.

use std::fs;
use std::path::PathBuf;

use crate::launcher::{
    CUDA, CUDA_HALVES, INTERPRETER, JIT, JIT_HALVES, Target, WGPU, assert_refused,
};
use crate::program::Scratch;
use crate::reference;

/// Solves each SPD matrix in `expected.tsv`, whose answers come from SciPy.
fn matches_the_reference(target: Target, flags: &[&str]) {
    let (true, Some(folder)) = (target.is_here(), reference::folder()) else {
        return;
    };
    for system in reference::answers(&folder, "spd") {
        println!("{}", system["file"]);
        let expected = |key: &str| system[key].parse::<f64>().unwrap();
        let path = folder.join(&system["file"]);
        let report = Scratch::new().solve(target, &[&[path.to_str().unwrap()], flags].concat());
        report.assert_near("rows", expected("rows"), 0.0);
        report.assert_near("x_norm2", expected("x_norm2"), 1e-6);
        report.assert_near("x_sum", expected("x_sum"), 1e-6);
        let iterations = expected("pcg_iters");
        let allowed = f64::max(0.05 * iterations, 2.0);
        let close = (report.number("iterations") - iterations).abs() <= allowed;
        assert!(close, "expected {iterations} iterations: {report:?}");
    }
}

#[test]
fn the_jit_matches_the_reference() {
    matches_the_reference(JIT, &[]);
}

#[test]
fn the_interpreter_matches_the_reference() {
    matches_the_reference(INTERPRETER, &[]);
}

#[test]
fn cuda_matches_the_reference() {
    matches_the_reference(CUDA, &[]);
}

#[test]
fn wgpu_matches_the_reference() {
    matches_the_reference(WGPU, &[]);
}

#[test]
fn the_jit_matches_the_reference_when_fused() {
    matches_the_reference(JIT, &["--fused"]);
}

#[test]
fn two_sets_of_workers_match_the_reference_when_fused() {
    matches_the_reference(JIT_HALVES, &["--fused"]);
}

#[test]
fn cuda_matches_the_reference_when_fused() {
    matches_the_reference(CUDA, &["--fused"]);
}

#[test]
fn two_cuda_green_contexts_match_the_reference_when_fused() {
    matches_the_reference(CUDA_HALVES, &["--fused"]);
}

#[test]
fn wgpu_matches_the_reference_when_fused() {
    matches_the_reference(WGPU, &["--fused"]);
}

/// The sum of x where a file of `forms` can be solved, or else why it cannot.
fn expected_outcome(name: &str) -> Result<f64, &'static str> {
    match name {
        "integer_symmetric_Trefethen_20b.mtx" => Ok(0.8305186906),
        "one_percent_banner.mtx" => Ok(3.0),
        "complex_hermitian.mtx" => Err("line 1: the matrix is complex"),
        "array_real_general.mtx" => Err("not square: it is 4 x 3"),
        "array_symmetric.mtx" => Err("not positive definite: the square of entry (1, 2)"),
        "pattern_symmetric.mtx" => Err("not positive definite: the square of entry (2, 4)"),
        "duplicates.mtx" => Err("not positive definite: diagonal entry (1, 1) is missing"),
        "skew_symmetric.mtx" => Err("not symmetric: entry (1, 4) is 12.0, but (4, 1) is -12.0"),
        "crlf.mtx" | "real_general.mtx" | "uppercase_blank_lines.mtx" => {
            Err("not symmetric: entry (1, 4) is 6.0, but (4, 1) is 0.0")
        }
        "explicit_zeros_west0479.mtx" => Err("not symmetric: entry (1, 83) is 1.0"),
        _ => panic!("no outcome is recorded for {name}"),
    }
}

#[test]
fn every_form_is_read_and_then_solved_or_refused() {
    let Some(folder) = reference::folder() else {
        return;
    };
    let files = fs::read_dir(folder.join("forms")).unwrap();
    let paths: Vec<PathBuf> = files.map(|file| file.unwrap().path()).collect();
    assert!(!paths.is_empty(), "the folder of forms is empty");
    for path in paths {
        let (scratch, arguments) = (Scratch::new(), [path.to_str().unwrap()]);
        match expected_outcome(path.file_name().unwrap().to_str().unwrap()) {
            Ok(sum) => scratch
                .solve(INTERPRETER, &arguments)
                .assert_near("x_sum", sum, 1e-7),
            Err(cause) => assert_refused(&scratch.run(INTERPRETER, &arguments), cause),
        }
    }
}
