//! The recursive sort.

use crate::launcher::{CUDA, JIT, Target, WGPU};
use crate::run::{Run, in_both_modes, places_on_the_cpu, run};

fn interpret(options: &str) -> Run {
    run(&format!("quicksort {options} --place cpu-interp"))
}

fn sorts_by_the_same_launches(targets: impl IntoIterator<Item = Target>) {
    let expected = interpret("--keys 3000");
    assert!(expected.number("launches") > 3000.0 / 256.0);
    for line in in_both_modes(targets, "quicksort --keys 3000") {
        let run = run(&line);
        for key in ["launches", "depth"] {
            assert_eq!(run.word(key), expected.word(key), "{line}");
        }
    }
}

#[test]
fn it_sorts_by_the_same_launches_on_the_cpu() {
    sorts_by_the_same_launches(places_on_the_cpu());
}

#[test]
fn it_sorts_by_the_same_launches_on_cuda() {
    sorts_by_the_same_launches([CUDA]);
}

#[test]
fn it_sorts_by_the_same_launches_on_wgpu() {
    sorts_by_the_same_launches([WGPU]);
}

#[test]
fn a_million_keys_in_any_order_are_far_within_the_default_limits() {
    if JIT.is_here() {
        for (order, depths) in [
            ("random", 12.0..50.0),
            ("sorted", 12.0..50.0),
            ("reversed", 12.0..50.0),
            ("few-distinct", 3.0..10.0),
            ("equal", 0.0..1.0),
        ] {
            let run = run(&format!("quicksort --order {order} --place {}", JIT.place));
            assert_eq!(run.word("keys"), "1000000");
            assert!(depths.contains(&run.number("depth")), "{order}");
        }
    }
}

#[test]
fn a_block_sorts_up_to_a_key_for_each_thread_alone() {
    for keys in [0, 1, 2, 255, 256] {
        for order in ["reversed", "few-distinct"] {
            let run = interpret(&format!("--keys {keys} --order {order}"));
            assert_eq!(run.word("launches"), "1");
        }
    }
    assert_eq!(interpret("--keys 257").word("depth"), "1");
}

#[test]
fn each_failure_names_its_cause() {
    interpret("--keys 3000 --max-depth 2").assert_refused("at depth 3, and the limit is 2");
    interpret("--keys 3000 --max-pending 1").assert_refused("max_pending");
    run("quicksort --keys 100000001").assert_misused("--keys");
    run("quicksort --order alphabetical").assert_misused("few-distinct");
}
