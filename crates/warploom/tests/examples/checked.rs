//! The examples under the checker, whose report would make them fail. `bfs` and `cg` run under it
//! in their own tests, which have their inputs, and `cublas` needs CUDA.

use crate::launcher::{CHECKED_PAIR, CHECKER};
use crate::run::{in_both_modes, run};

#[test]
fn those_that_run_on_several_places_are_clean() {
    for command in [
        "cholesky --size 70 --tile 32",
        "heat --size 45 --replays 2",
        "mandelbrot --width 96 --height 70",
        "quicksort --keys 3000",
    ] {
        for line in in_both_modes([CHECKER, CHECKED_PAIR], command) {
            assert!(run(&line).line("place").ends_with("(check)"), "{line}");
        }
    }
}

#[test]
fn those_that_need_one_place_are_clean() {
    for command in [
        "order_book --symbols 3 --orders 200 --mailbox 1",
        "order_book --symbols 3 --orders 200",
        "responsive --requests 2 --long 1",
    ] {
        let run = run(&format!("WARPLOOM_PLACE=check {command}"));
        assert!(run.line("place").ends_with("(check)"), "{command}");
    }
}
