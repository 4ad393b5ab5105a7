//! The tiled Cholesky factorisation.

use crate::launcher::{CUDA, INTERPRETER, JIT, WGPU};
use crate::run::{Run, run};

/// Four rows of tiles, the last of them ragged. The matrix has 80 kB, and a row of tiles 25.6 kB.
const SMALL: &str = "cholesky --size 100 --tile 32";

#[track_caller]
fn factored(line: &str) -> Run {
    let run = run(line);
    assert!(run.number("residual") < 1e-12);
    run
}

#[test]
fn the_default_is_eight_by_eight_tiles() {
    if JIT.is_here() {
        let run = factored("cholesky --place cpu --profile");
        let counts = ["matrix", "potrf", "trsm", "syrk", "gemm", "tasks"].map(|key| run.word(key));
        assert_eq!(counts, ["1024", "8", "28", "28", "56", "120"]);
    }
}

#[test]
fn a_tile_may_be_one_element_or_exceed_the_matrix() {
    for sizes in ["--size 1", "--size 5 --tile 1", "--size 40 --tile 1024"] {
        factored(&format!("cholesky {sizes} --place {}", INTERPRETER.place));
    }
}

fn fits_under_a_limit_in_both_modes(place: &str) {
    let limited = format!("{SMALL} --place {place} --memory-limit 56kB");
    let streamed = factored(&format!("{limited} --profile"));
    assert!(streamed.number("evictions") > 0.0);
    let gathered = factored(&format!("WARPLOOM_MODE=graph {limited}"));
    assert_eq!(gathered.word("residual"), streamed.word("residual"));
}

#[test]
fn it_fits_under_a_limit_on_simulated_devices() {
    fits_under_a_limit_in_both_modes("sim:0..3");
}

#[test]
fn it_fits_under_a_limit_on_cuda() {
    if CUDA.is_here() {
        fits_under_a_limit_in_both_modes(CUDA.place);
    }
}

#[test]
fn it_fits_under_a_limit_on_wgpu() {
    if WGPU.is_here() {
        fits_under_a_limit_in_both_modes(WGPU.place);
    }
}

#[test]
fn rows_of_tiles_are_dealt_to_the_devices() {
    let run = factored(&format!("WARPLOOM_DOT=tasks.dot {SMALL} --place sim:0..3"));
    let picture = std::fs::read_to_string(run.folder.path().join("tasks.dot")).unwrap();
    let tasks_on = |device| picture.matches(&format!(" on sim:{device}")).count();
    assert_eq!([0, 1, 2].map(tasks_on), [8, 6, 6]);
}

#[test]
fn a_failed_check_or_a_limit_that_no_task_fits_is_an_error() {
    run(&format!("{SMALL} --place cpu-interp --tolerance 1e-20"))
        .assert_refused("the factor is wrong");
    run(&format!("{SMALL} --place sim:0 --memory-limit 1kB"))
        .assert_refused("the memory limit of sim:0 is 1000");
}

#[test]
fn bad_flags_are_named() {
    run("cholesky --size 0").assert_misused("--size");
    run("cholesky --tile 1025").assert_misused("--tile");
    run("cholesky --place abacus").assert_misused("unknown place `abacus`");
    run("cholesky --memory-limit plenty").assert_misused("give a size such as");
    run("cholesky --place cuda:999").assert_refused("cannot open cuda:999");
}
