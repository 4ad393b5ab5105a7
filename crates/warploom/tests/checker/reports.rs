//! A report's text, and that it is the same on each run.

use std::collections::BTreeSet;

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::bugs::{checker, zeros};
use crate::child::output_of;
use crate::launcher::example;

#[test]
fn the_readme_has_the_examples_output() {
    let output = example("find_a_race").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let shown = format!("```text\n{}```", str::from_utf8(&output.stdout).unwrap());
    assert!(
        include_str!("../../../../README.md").contains(&shown),
        "{shown}"
    );
}

#[kernel]
fn careless(t: Thread, x: &mut [u32], y: Out<[u32]>) {
    x[0] = 1;
    y[t.rank()] += 1;
    x[t.rank() + 1] = 2;
}

fn report_of(ctx: &Context, len: usize) -> String {
    let call = careless(&zeros(ctx, len), &zeros(ctx, 256));
    ctx.launch(par(4).con(64), call).unwrap();
    ctx.finish().unwrap_err().to_string()
}

/// Its headings and notes, without the source.
fn outline(report: &str) -> Vec<&str> {
    let lines = report.lines().map(str::trim);
    Vec::from_iter(lines.filter(|line| line.starts_with(['t', 'e']) || line.contains("happens")))
}

#[test]
fn each_problem_is_shown_once_with_a_count_of_its_repeats() {
    let report = report_of(&checker(0), 257);
    let expected = [
        "the checker found 2 problems in kernel `careless`",
        "error: data race on `x[0]`",
        "= note: this happens 254 more times",
        "error: read of `y[0]`, which nothing has written",
        "= note: this happens 255 more times",
    ];
    assert_eq!(outline(&report), expected, "{report}");
    for label in [
        "thread 0 of block 1 writes it",
        "thread 63 of block 0 writes it",
    ] {
        assert!(report.contains(label), "{report}");
    }
}

#[test]
fn a_fault_loses_nothing_that_was_found_before_it() {
    let report = report_of(&checker(0), 100);
    let parts = [
        "found 3 problems",
        "error: the kernel then failed",
        "index 100 is out of range for `x` (length 100), in block 1, thread 35",
    ];
    assert!(parts.iter().all(|part| report.contains(part)), "{report}");
}

#[test]
fn a_report_spoils_only_its_tasks_outputs() -> Result<()> {
    let ctx = checker(0);
    let (x, y, other) = (zeros(&ctx, 3), zeros(&ctx, 2), ctx.data(vec![7]));
    ctx.launch(con(2), careless(&x, &y))?;
    assert_eq!(y.to_vec().unwrap_err().kind(), ErrorKind::Check);
    x.fill(5)?;
    assert_eq!((x.to_vec()?, other.to_vec()?), (vec![5; 3], vec![7]));
    ctx.finish()
}

#[kernel]
fn draw(t: Thread, next: &Atomic<u32>, tickets: Out<[u32]>) {
    tickets[t.rank()] = next.fetch_add(1, Ordering::Relaxed);
    if t.rank() == 0 {
        println!("drawn");
    }
}

/// The order in which the threads ran. That makes the checker run the launch twice.
fn order_of(ctx: &Context) -> Vec<u32> {
    let (next, tickets) = (ctx.scalar(0), zeros(ctx, 5 * 96));
    ctx.launch(par(5).con(96), draw(&next, &tickets)).unwrap();
    assert_eq!(next.get(), Ok(5 * 96));
    tickets.to_vec().unwrap()
}

#[test]
fn a_seed_fixes_the_schedule_and_the_report() {
    let outcome = |seed| (order_of(&checker(seed)), report_of(&checker(seed), 257));
    let outcomes = [0, 1, 2, 3].map(outcome);
    assert_eq!(outcomes, [0, 1, 2, 3].map(outcome));
    assert!(outcomes[0].0.is_sorted());
    assert_eq!(
        BTreeSet::from_iter(outcomes.map(|(order, _)| order)).len(),
        4
    );
}

#[test]
fn the_environment_chooses_the_checker_and_its_seed() {
    let variables = [
        ("WARPLOOM_PLACE", "check"),
        ("WARPLOOM_CHECK_SEED", "3"),
        ("WARPLOOM_WORKERS", "7"),
    ];
    let written = output_of(&variables, || {
        let ctx = Context::new().unwrap();
        assert_eq!(format!("{ctx:?}"), "Context(check, check)");
        assert_eq!(order_of(&ctx), order_of(&checker(3)));
        assert!(order_of(&checker(0)).is_sorted());
    });
    if let Some(written) = written {
        assert_eq!(
            written.stdout.matches("drawn").count(),
            3,
            "a second run prints nothing"
        );
    }
}

#[test]
fn a_bad_seed_is_refused() {
    output_of(&[("WARPLOOM_CHECK_SEED", "-1")], || {
        let expected = "WARPLOOM_CHECK_SEED is `-1`; give a whole number below 2^64";
        assert_eq!(Context::new().unwrap_err().to_string(), expected);
    });
}
