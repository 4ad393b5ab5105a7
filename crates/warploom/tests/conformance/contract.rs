//! The programs that define Warploom, exactly as they were first written.

use std::process::Command;

use warploom::prelude::*;

use crate::places;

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

fn their_kernels(ctx: &Context) {
    assert_eq!(axpy_dot::on(ctx), Ok(5000.0));
    assert_eq!(sum_squares::on(ctx), Ok(vec![332_833_500]));
}

on_every_place!(their_kernels);

/// Runs both programs in a process of their own. Returns whether they passed, and all they said.
fn run_with(variables: &[(&str, &str)]) -> (bool, String) {
    let mut programs = Command::new(std::env::current_exe().unwrap());
    programs.args(["::as_written", "--nocapture"]);
    let output = programs.envs(variables.iter().copied()).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.success() && said.contains("2 passed"), said)
}

#[test]
fn they_run_on_each_place_that_the_environment_names() {
    let opened = [places::cpu(), places::cpu_interp(), places::cuda()];
    for ctx in opened.into_iter().flatten() {
        let (passed, said) = run_with(&[("WARPLOOM_PLACE", &ctx.place().to_string())]);
        assert!(passed && !said.contains("warning"), "{ctx:?}: {said}");
    }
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
