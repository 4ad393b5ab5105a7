//! A short job beside a long one. Nothing here depends on how long either takes.

use crate::launcher::{CUDA, JIT};
use crate::run::{Run, run};

/// Gives the processors of the short job and of the long one, and those left over.
#[track_caller]
fn sizes_in(settings: &str, options: &str) -> [usize; 3] {
    let run = run(&format!(
        "{settings} responsive --requests 5 --long 1 {options}"
    ));
    let count = |key| run.number(key) as usize;
    assert_eq!(count("exact"), 256 * (1 + 32 * count("whole")));
    for (trial, columns) in [("shared", 5), ("apart", 5), ("alone", 4)] {
        let times = times(&run, trial);
        assert!(
            times.len() == columns && times[..4].is_sorted(),
            "{times:?}"
        );
    }
    ["short job", "long job", "left over"].map(count)
}

fn times(run: &Run, trial: &str) -> Vec<f64> {
    let words = run.line(trial).split_whitespace();
    words.map(|time| time.parse().unwrap()).collect()
}

#[test]
fn the_short_job_gets_one_worker_and_the_long_one_the_rest() {
    if JIT.is_here() {
        assert_eq!(sizes_in("WARPLOOM_WORKERS=4", "--place cpu"), [1, 3, 0]);
    }
}

#[test]
fn sizes_are_rounded_and_the_rest_is_left_over() {
    let settings = "WARPLOOM_WORKERS=7 WARPLOOM_MODE=graph";
    assert_eq!(sizes_in(settings, "--place sim:0 --sms 9"), [2, 4, 1]);
}

#[test]
fn a_place_too_small_for_two_parts_is_halved() {
    assert_eq!(
        sizes_in("WARPLOOM_WORKERS=1", "--place cpu-interp"),
        [1, 1, 0]
    );
}

#[test]
fn on_cuda_every_sm_is_accounted_for_in_both_modes() {
    if CUDA.is_here() {
        let all = warploom::Place::cuda(0).processors().unwrap();
        for mode in ["stream", "graph"] {
            let sizes = sizes_in(&format!("WARPLOOM_MODE={mode}"), "--place cuda:0");
            assert_eq!(sizes.iter().sum::<usize>(), all);
        }
    }
}

#[test]
fn each_failure_names_its_cause() {
    run("responsive --place sim:0..2").assert_refused("sim:0..2 is a grid");
    run("responsive --requests 0").assert_misused("--requests");
    run("responsive --sms 0").assert_misused("--sms");
}
