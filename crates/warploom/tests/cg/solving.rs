//! Generated systems whose solutions are known.

use std::fs;

use warploom_mtx::Coo;

use crate::launcher::{CUDA, INTERPRETER, JIT, Target, assert_refused};
use crate::program::{Scratch, targets};

/// With b all ones, x is (2/11, 3/11).
const SMALL: &str = "array real symmetric\n2 2\n4\n1\n3";

#[test]
fn the_json_has_the_documented_fields() {
    let scratch = Scratch::new();
    scratch.write("a.mtx", SMALL);
    for target in targets() {
        let report = scratch.solve(target, &["a.mtx"]);
        let mut keys: Vec<&str> = report
            .0
            .as_object()
            .unwrap()
            .keys()
            .map(|key| &**key)
            .collect();
        keys.sort_unstable();
        assert_eq!(
            keys.join(" "),
            "engine iterations place residual rows seconds x_norm2 x_sum"
        );
        assert_eq!(
            (report.0["rows"].as_u64(), report.0["iterations"].as_u64()),
            (Some(2), Some(2))
        );
        report.assert_near("x_sum", 5.0 / 11.0, 1e-12);
        report.assert_near("x_norm2", 13_f64.sqrt() / 11.0, 1e-12);
    }
}

#[test]
fn the_text_names_the_place_from_the_environment_and_its_engine() {
    let scratch = Scratch::new();
    scratch.write("a.mtx", SMALL);
    for Target { place, engine, .. } in targets() {
        let output = scratch
            .command(&["a.mtx"])
            .env("WARPLOOM_PLACE", place)
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
        let text = String::from_utf8(output.stdout).unwrap();
        let words: Vec<&str> = text.split_whitespace().take(8).collect();
        assert_eq!(
            words,
            [
                "place",
                place,
                "engine",
                engine,
                "rows",
                "2",
                "iterations",
                "2"
            ]
        );
    }
}

/// The interpreter is left out for its time. The expected sum is from the problem's sine series.
#[test]
fn with_no_file_it_solves_a_poisson_problem() {
    for target in [JIT, CUDA].into_iter().filter(Target::is_here) {
        let report = Scratch::new().solve(target, &[]);
        let cells = report.number("rows").sqrt() + 1.0;
        let angles = (1..cells as u32)
            .step_by(2)
            .map(|k| f64::from(k).to_radians() * 90.0 / cells);
        let modes = angles.map(|angle| (4.0 * angle.sin().powi(2), angle.tan().powi(-2)));
        let pairs = modes
            .clone()
            .flat_map(|one| modes.clone().map(move |other| (one, other)));
        let series: f64 = pairs
            .map(|(one, other)| one.1 * other.1 / (one.0 + other.0))
            .sum();
        report.assert_near("x_sum", series * 4.0 / (cells * cells), 1e-8);
    }
}

#[test]
fn out_recovers_the_x_that_made_the_right_hand_side() {
    const SIDE: u16 = 37;
    let a = Coo::poisson(SIDE).to_csr().unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    let x: Vec<f64> = (0..a.rows()).map(|_| random.f64() - 0.5).collect();
    let scratch = Scratch::new();
    scratch.write_poisson("a.mtx", SIDE);
    scratch.write_vector("b.mtx", &a.multiply(&x));
    for target in targets() {
        fs::write(
            scratch.path("x.mtx"),
            "a longer file than the solution\n".repeat(9999),
        )
        .unwrap();
        let report = scratch.solve(target, &["a.mtx", "--rhs", "b.mtx", "--out", "x.mtx"]);
        let found = scratch.read_vector("x.mtx", x.len());
        assert!(
            found
                .iter()
                .zip(&x)
                .all(|(found, x)| (found - x).abs() < 1e-5),
            "{target:?}"
        );
        report.assert_near("x_sum", found.iter().sum(), 1e-14);
    }
}

#[test]
fn a_solution_serves_as_a_right_hand_side() {
    let scratch = Scratch::new();
    scratch.write("a.mtx", SMALL);
    scratch.solve(INTERPRETER, &["a.mtx", "--out", "x.mtx"]);
    let report = scratch.solve(INTERPRETER, &["a.mtx", "--rhs", "x.mtx", "--out", "x.mtx"]);
    report.assert_near("x_sum", 13.0 / 121.0, 1e-12);
}

#[test]
fn a_zero_right_hand_side_takes_no_iterations() {
    let scratch = Scratch::new();
    scratch.write("a.mtx", SMALL);
    scratch.write("b.mtx", "coordinate real general\n2 1 0");
    let report = scratch.solve(INTERPRETER, &["a.mtx", "--rhs", "b.mtx", "--out", "x.mtx"]);
    assert_eq!(
        ["iterations", "residual", "x_norm2"].map(|key| report.number(key)),
        [0.0; 3]
    );
    assert_eq!(scratch.read_vector("x.mtx", 2), [0.0; 2]);
}

#[test]
fn the_scale_of_b_changes_only_the_scale_of_x() {
    let scratch = Scratch::new();
    scratch.write_poisson("a.mtx", 9);
    for target in targets() {
        let plain = scratch.solve(target, &["a.mtx"]);
        for scale in [1e300, -1e-300] {
            scratch.write_vector("b.mtx", &[scale; 81]);
            let scaled = scratch.solve(target, &["a.mtx", "--rhs", "b.mtx"]);
            assert_eq!(scaled.0["iterations"], plain.0["iterations"]);
            scaled.assert_near("x_sum", plain.number("x_sum") * scale, 1e-9);
            scaled.assert_near("x_norm2", plain.number("x_norm2") * scale.abs(), 1e-9);
        }
    }
}

/// The host hands out iterations in stretches, whose ends must not show.
fn the_limit_is_exact_in_both_modes(target: Target) {
    if !target.is_here() {
        return;
    }
    let scratch = Scratch::new();
    scratch.write_poisson("a.mtx", 9);
    for mode in ["stream", "graph"] {
        let run = |limit| {
            let arguments = ["a.mtx", "--place", target.place, "--max-iterations", limit];
            scratch
                .command(&arguments)
                .env("WARPLOOM_MODE", mode)
                .output()
                .unwrap()
        };
        let enough = run("13");
        let text = String::from_utf8_lossy(&enough.stdout);
        assert!(text.contains("iterations  13\n"), "{enough:?}");
        assert_refused(&run("12"), "no convergence in 12 iterations");
    }
}

#[test]
fn the_limit_is_exact_on_the_jit() {
    the_limit_is_exact_in_both_modes(JIT);
}

#[test]
fn the_limit_is_exact_on_cuda() {
    the_limit_is_exact_in_both_modes(CUDA);
}

#[test]
fn asymmetry_within_rounding_is_accepted() {
    let scratch = Scratch::new();
    scratch.write(
        "near.mtx",
        "array real general\n2 2\n4\n1\n1.000000000000003\n3",
    );
    scratch.write("dust.mtx", "array real general\n2 2\n4\n0\n1e-17\n4");
    scratch
        .solve(INTERPRETER, &["near.mtx"])
        .assert_near("x_sum", 5.0 / 11.0, 1e-12);
    scratch
        .solve(INTERPRETER, &["dust.mtx"])
        .assert_near("x_sum", 0.5, 1e-12);
}
