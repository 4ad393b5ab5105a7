//! A process may exit while a kernel compiles.

use std::process::Command;
use std::thread;
use std::time::Duration;

use warploom::prelude::*;

use crate::places;

/// Set for the child: when to exit, in milliseconds. An odd number exits from another thread.
const DELAY: &str = "WARPLOOM_TEST_EXIT_AFTER";
const CODE: i32 = 42;

#[kernel]
fn busy(i: usize, x: &mut [f32], total: Reduce<f32, Sum>) {
    while x[i] < 9.0 {
        x[i] += x[i * 7 % x.len()].sin() + 2.0;
    }
    total.push(x[i]);
}

fn submit(ctx: &Context) {
    let call = busy(&ctx.data(vec![0.0]), &ctx.scalar(0.0));
    ctx.parallel_for(1, call).unwrap();
}

#[test]
fn an_exit_during_a_compile_keeps_its_code() {
    let Some(ctx) = places::cpu() else { return };
    if let Ok(delay) = std::env::var(DELAY) {
        let delay: u64 = delay.parse().unwrap();
        let exit = move || {
            thread::sleep(Duration::from_millis(delay));
            std::process::exit(CODE)
        };
        submit(&ctx);
        if delay % 2 == 1 {
            thread::spawn(exit).join().unwrap();
        }
        exit();
    }
    let name = "exit::an_exit_during_a_compile_keeps_its_code";
    for delay in (0..60).step_by(5) {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", name]).env(DELAY, delay.to_string());
        let status = child.output().unwrap().status;
        assert_eq!(status.code(), Some(CODE), "after {delay} ms: {status}");
    }
}

fn its_kernel(ctx: &Context) {
    let total = ctx.scalar(0.0);
    ctx.parallel_for(1, busy(&ctx.data(vec![9.5]), &total))
        .unwrap();
    assert_eq!(total.get(), Ok(9.5));
}

on_every_place!(its_kernel);
