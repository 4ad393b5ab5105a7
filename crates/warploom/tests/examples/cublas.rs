//! cuBLAS and a foreign kernel among Warploom's.

use warploom_testkit::{Need, skip};

use crate::launcher::CUDA;
use crate::run::run;

#[test]
fn the_result_is_exact_on_cuda_in_both_modes() {
    if CUDA.is_here() {
        for mode in ["stream", "graph"] {
            let run = run(&format!(
                "WARPLOOM_MODE={mode} cublas --size 37 --place cuda:0"
            ));
            if run.complaint().contains("cannot open cuBLAS as any of") {
                return skip(Need::Cublas, run.complaint().trim());
            }
            assert_eq!(run.word("exact"), "1369");
        }
    }
}

#[test]
fn on_cuda_a_missing_or_wrong_library_is_named() {
    if CUDA.is_here() {
        let with = |library| run(&format!("cublas --place cuda:0 --library {library}"));
        with("./absent.so").assert_refused("cannot open cuBLAS at ./absent.so");
        with("libm.so.6").assert_refused("the library is not cuBLAS");
    }
}

#[test]
fn other_places_are_refused() {
    run("cublas --place cpu-interp").assert_refused("on cpu-interp: that needs a CUDA device");
    run("cublas --size 0").assert_misused("--size");
}
