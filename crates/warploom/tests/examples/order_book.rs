//! The matching engine.

use crate::launcher::{CUDA, INTERPRETER, JIT, Target, WGPU};
use crate::run::{Run, run};

/// Enough to fill a book, so that it drops old orders.
const SMALL: &str = "--symbols 3 --orders 400";

fn interpret(options: &str) -> Run {
    run(&format!("order_book {options} --place cpu-interp"))
}

/// With a mailbox of one, a book that fills two orders at once has to wait for the risk actor.
fn trades_alike_with_any_mailbox(targets: impl IntoIterator<Item = Target>) {
    for Target { place, engine, .. } in targets.into_iter().filter(Target::is_here) {
        for mailbox in [1, 128] {
            let line = format!("order_book {SMALL} --mailbox {mailbox} --place {place}");
            let run = run(&line);
            assert_eq!(run.line("place"), format!("{place} ({engine})"));
            let counts = ["orders", "fills", "resting"].map(|key| run.word(key));
            assert_eq!(counts, ["1200", "893", "190"], "{line}");
        }
    }
}

#[test]
fn it_trades_alike_with_any_mailbox_on_the_cpu() {
    let place = "sim:0";
    trades_alike_with_any_mailbox([JIT, INTERPRETER, Target { place, ..JIT }]);
}

#[test]
fn it_trades_alike_with_any_mailbox_on_cuda() {
    trades_alike_with_any_mailbox([CUDA]);
}

#[test]
fn it_trades_alike_with_any_mailbox_on_wgpu() {
    trades_alike_with_any_mailbox([WGPU]);
}

#[test]
fn one_worker_serves_many_books_that_wait_for_room() {
    let options = "--symbols 20 --orders 20 --mailbox 1 --place cpu-interp";
    let run = run(&format!("WARPLOOM_WORKERS=1 order_book {options}"));
    assert_eq!(run.word("orders"), "400");
}

#[test]
fn a_lone_order_rests_and_its_time_is_every_percentile() {
    let run = interpret("--symbols 1 --orders 1");
    assert_eq!([run.word("fills"), run.word("resting")], ["0", "1"]);
    for percentile in ["p50", "p90", "p99"] {
        assert_eq!(run.number(percentile), run.number("most"));
    }
}

#[test]
fn each_failure_names_its_cause() {
    interpret("--mailbox 0").assert_refused("a mailbox holds from 1 to");
    run("order_book --place sim:0..2").assert_refused("spawn actors");
    run("order_book --symbols 0").assert_misused("--symbols");
    run("order_book --symbols 129").assert_misused("--symbols");
    run("order_book --orders 0").assert_misused("--orders");
}
