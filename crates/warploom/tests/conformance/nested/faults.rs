//! A child's fault names its own thread, and the launches that led to it.

use warploom::prelude::*;

use crate::places;
use Ordering::{Acquire, Relaxed};

#[kernel]
fn fill(t: Thread, row: &mut [u32]) {
    row[t.rank()] = 1; // fill
}

#[kernel]
fn fill_rows(i: usize, short: usize, x: &mut [u32]) {
    let row = &mut x[8 * i..][..8 - usize::from(i == short)];
    launch!(par(2).con(4), fill(row)); // rows
}

fn a_child_has_its_own_bounds_and_block_numbers(ctx: &Context) {
    let x = ctx.data(vec![0; 80]);
    ctx.parallel_for(10, fill_rows(6, &x)).unwrap();
    assert_says!(
        x.to_vec(),
        Fault,
        "kernel `fill` failed at <fill>: index 7 is out of range for `row` (length 7), in block 1, \
         thread 3, at depth 1; launched by `fill_rows` at <rows>"
    );
    x.fill(0).unwrap();
    ctx.parallel_for(10, fill_rows(10, &x)).unwrap();
    assert_eq!(x.to_vec(), Ok(vec![1; 80]));
}

/// Each decimal digit of `path`, from the last, picks the next launch.
#[kernel]
fn wander(_: Thread, path: u64, quotient: &mut u64) {
    let rest = path / 10;
    match path % 10 {
        0 => *quotient /= path,                             // divide
        1 => launch!(con(1), wander(rest, quotient)),       // child
        2 => launch_after!(con(1), wander(rest, quotient)), // after
        _ => launch!(con(1), detour(rest, quotient)),       // aside
    }
}

#[kernel]
fn detour(_: Thread, path: u64, quotient: &mut u64) {
    come_back(path, quotient);
}

#[device]
fn come_back(path: u64, quotient: &mut u64) {
    launch!(con(1), wander(path, quotient)); // back
}

fn the_last_eight_launches_are_named(ctx: &Context) {
    let (child, after) = (
        "launched by `wander` at <child>",
        "continuing `wander` at <after>",
    );
    let detour = "launched by `detour` at <back>; launched by `wander` at <aside>";
    for (path, ancestry) in [
        (2, format!("0; {after}")),
        (111, format!("3; {child} (3 times)")),
        (
            22_311,
            format!("4; {after} (2 times); {detour}; {child} (2 times)"),
        ),
        (11_111_112, format!("7; {child} (7 times); {after}")),
        (
            111_111_122,
            format!("7; {child} (7 times); {after}; and so on back to `wander`"),
        ),
    ] {
        let quotient = ctx.scalar(1);
        ctx.launch(con(1), wander(path, &quotient)).unwrap();
        assert_says!(
            quotient.get(),
            Fault,
            "kernel `wander` failed at <divide>: division by zero in 1 / 0, in block 0, thread 0, \
             at depth {ancestry}"
        );
    }
}

#[kernel]
fn part_ways(t: Thread, x: &mut [u32]) {
    if t.depth() < 2 {
        if t.rank() == 0 {
            launch!(con(64), part_ways(x)); // again
        }
    } else if t.rank() < 32 {
        t.sync(); // first
        x[0] = 1;
    } else {
        t.sync(); // second
        x[1] = 1;
    }
}

fn a_split_barrier_names_the_launches_that_may_have_led_to_it(ctx: &Context) {
    let x = ctx.data(vec![0; 2]);
    ctx.launch(con(64), part_ways(&x)).unwrap();
    let message = x.to_vec().unwrap_err().to_string();
    let message = crate::errors::with_marks(&message, file!(), include_str!("faults.rs"));
    let said_by = |threads: std::ops::Range<u32>, own, other| {
        threads.map(move |thread| {
            format!(
                "kernel `part_ways` failed at <{own}>: in one block, thread {thread} waits at this \
                 barrier while others wait at the one at <{other}>; all must reach the same one; \
                 launched by `part_ways` at <again>, in a launch of `part_ways`"
            )
        })
    };
    let mut possible = said_by(0..32, "first", "second").chain(said_by(32..64, "second", "first"));
    assert!(possible.any(|text| text == message), "{message}");
}

#[kernel]
fn fail_or_wait(t: Thread, fails: bool, flag: &Atomic<u32>) {
    if fails && t.rank() == 5 {
        panic!("gave up"); // gave up
    }
    t.sync();
    while fails && flag.load(Acquire) == 0 {}
}

#[kernel]
fn never_runs(_: Thread, flag: &Atomic<u32>) {
    panic!("ran, and saw {}", flag.load(Relaxed));
}

#[kernel]
fn start_waiters(i: usize, flag: &Atomic<u32>) {
    launch!(con(64), fail_or_wait(i == 3, flag)); // waiters
    launch_after!(con(1), never_runs(flag));
}

fn a_fault_releases_its_waiters_and_ends_the_task(ctx: &Context) {
    let flag = ctx.scalar(0);
    ctx.parallel_for(8, start_waiters(&flag)).unwrap();
    assert_says!(
        flag.get(),
        Fault,
        "kernel `fail_or_wait` failed at <gave up>: panicked: gave up, in block 0, thread 5, at \
         depth 1; launched by `start_waiters` at <waiters>"
    );
    assert_eq!(ctx.finish(), Ok(()));
}

on_every_place!(
    a_child_has_its_own_bounds_and_block_numbers,
    the_last_eight_launches_are_named,
    a_fault_releases_its_waiters_and_ends_the_task,
);
on_every_place!(reported: a_split_barrier_names_the_launches_that_may_have_led_to_it);

#[kernel]
fn wait_for(_: Thread, flag: &Atomic<u32>) {
    while flag.load(Acquire) == 0 {} // wait
}

#[kernel]
fn raise(_: Thread, flag: &Atomic<u32>) {
    flag.store(1, Relaxed);
}

#[kernel]
fn wait_for_a_continuation(_: Thread, is_first: bool, flag: &Atomic<u32>) {
    launch_after!(con(1), raise(flag));
    if is_first {
        launch!(con(1), wait_for(flag)); // one way
    } else {
        launch!(con(1), wait_for(flag)); // another
    }
}

/// A GPU would hang.
#[test]
fn the_cpu_reports_a_deadlock_in_a_child() {
    for ctx in [places::cpu(), places::cpu_interp()].into_iter().flatten() {
        let (flag, root) = (ctx.scalar(0), "`wait_for_a_continuation`");
        ctx.launch(con(1), wait_for_a_continuation(true, &flag))
            .unwrap();
        assert_says!(
            flag.get(),
            Fault,
            "kernel `wait_for` failed at <wait>: deadlock: in one block, thread 0 waits in this \
             loop for a change that no thread can make; launched by {root} at <one way> or launched \
             by {root} at <another>, in a launch of {root}"
        );
    }
}
