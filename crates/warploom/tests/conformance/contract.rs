//! The programs that define Warploom, exactly as they were first written.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use warploom::prelude::*;

use crate::places;

const WATCHDOG: Duration = Duration::from_secs(120);

/// Each has a test that calls its `main`, on the place that the environment gives.
mod axpy_dot {
    include!("programs/axpy_dot.rs");

    #[test]
    fn as_written() {
        main().unwrap();
    }

    pub fn on(ctx: &Context) -> warploom::Result<f64> {
        let (x, y) = (ctx.data(vec![1.0; 1000]), ctx.data(vec![2.0; 1000]));
        let total = ctx.scalar(0.0);
        ctx.parallel_for(1000, axpy(3.0, &x, &y))?;
        ctx.parallel_for(1000, dot(&x, &y, &total))?;
        total.get()
    }
}

mod sum_squares {
    include!("programs/sum_squares.rs");

    #[test]
    fn as_written() {
        main().unwrap();
    }

    pub fn on(ctx: &Context) -> warploom::Result<Vec<u32>> {
        let (x, out) = (ctx.data((0..1000).collect()), ctx.data(vec![0]));
        ctx.launch(par(4).con(256), sum_squares(&x, &out))?;
        out.to_vec()
    }
}

mod rotate {
    include!("programs/rotate.rs");

    #[test]
    fn as_written() {
        main().unwrap();
    }

    pub fn on(ctx: &Context, places: &Place) -> warploom::Result<Vec<u32>> {
        let (x, blocks) = (ctx.data((0..512).collect()), 8 / places.len());
        (ctx.on(places)).launch(con(places.len()).con(blocks).con(64), rotate(&x, 3))?;
        x.to_vec()
    }

    pub fn expected() -> Vec<u32> {
        (3..512).chain(0..3).collect()
    }
}

fn their_kernels(ctx: &Context) {
    assert_eq!(axpy_dot::on(ctx), Ok(5000.0));
    assert_eq!(sum_squares::on(ctx), Ok(vec![332_833_500]));
    let halves = ctx.place().partition(Scope::Split(2)).unwrap();
    assert_eq!(rotate::on(ctx, &halves), Ok(rotate::expected()));
}

on_every_place!(their_kernels);

#[test]
fn the_third_runs_on_four_simulated_devices() {
    let ctx = Context::builder()
        .place(Place::simulated(4))
        .build()
        .unwrap();
    assert_eq!(rotate::on(&ctx, ctx.place()), Ok(rotate::expected()));
}

/// Runs the programs in a process of their own, which must end. Returns whether they passed, and all
/// they said.
fn run_with(variables: &[(&str, &str)]) -> (bool, String) {
    let log = tempfile::NamedTempFile::new().unwrap();
    let into_log = || log.as_file().try_clone().unwrap();
    let mut programs = Command::new(std::env::current_exe().unwrap());
    programs.args(["::as_written", "--nocapture"]);
    programs.envs(variables.iter().copied());
    let mut child = (programs.stdout(into_log()).stderr(into_log()).spawn()).unwrap();
    let deadline = Instant::now() + WATCHDOG;
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    let (status, said) = (child.wait().unwrap(), fs::read_to_string(&log).unwrap());
    assert!(said.contains("test result"), "they hang or crash: {said}");
    (status.success() && said.contains("3 passed"), said)
}

#[test]
fn with_blocking_cuda_launches_the_third_passes_or_fails_its_roll_call() {
    if places::cuda().is_some() {
        let (passed, said) =
            run_with(&[("WARPLOOM_PLACE", "cuda:0"), ("CUDA_LAUNCH_BLOCKING", "1")]);
        let roll_call =
            "so they could not meet; leave the places free for it, and unset CUDA_LAUNCH_BLOCKING";
        assert!(
            passed || said.contains("2 passed") && said.contains(roll_call),
            "{said}"
        );
    }
}

fn they_run_on_the_place_that_the_environment_names(ctx: &Context) {
    for mode in ["stream", "graph"] {
        let place = ctx.place().to_string();
        let (passed, said) = run_with(&[("WARPLOOM_PLACE", &place), ("WARPLOOM_MODE", mode)]);
        assert!(passed && !said.contains("warning"), "{ctx:?}: {said}");
    }
}

mod they_run_on_the_place_that_the_environment_names {
    on_every_place!(@one they_run_on_the_place_that_the_environment_names: cpu, cpu_interp, cuda);
}

#[test]
fn a_bad_setting_is_named_with_its_mend() {
    let refusal = |name, value| {
        let (passed, said) = run_with(&[("WARPLOOM_PLACE", "cpu"), (name, value)]);
        assert!(!passed, "{said}");
        said
    };
    let cases = [
        (
            "WARPLOOM_PLACE",
            "tpu",
            "WARPLOOM_PLACE: unknown place `tpu`; use `cpu`, `cpu-interp`",
        ),
        ("WARPLOOM_PLACE", "cuda:4096", "cannot open cuda:4096: "),
        (
            "WARPLOOM_WORKERS",
            "0",
            "WARPLOOM_WORKERS is `0`; give a number from 1",
        ),
        (
            "WARPLOOM_LLVM",
            "/no/libLLVM.so",
            "at /no/libLLVM.so, which WARPLOOM_LLVM names",
        ),
    ];
    for (name, value, expected) in cases {
        let said = refusal(name, value);
        assert!(said.contains(expected), "{name}={value}: {said}");
    }
}
