//! Each way to fail gives one line that names the cause, and exit code 1.

use std::fs;

use crate::launcher::{INTERPRETER, assert_refused};
use crate::program::{Scratch, targets};

const IDENTITY: &str = "coordinate pattern general\n2 2 2\n1 1\n2 2";

#[track_caller]
fn assert_matrix_refused(text: &str, cause: &str) {
    let scratch = Scratch::new();
    scratch.write("a.mtx", text);
    assert_refused(
        &scratch.run(INTERPRETER, &["a.mtx", "--json"]),
        &format!("a.mtx: {cause}"),
    );
}

/// The reader's own tests cover each kind of damage.
#[test]
fn a_damaged_file() {
    for (text, cause) in [
        (
            "array complex general\n1 1\n1 0",
            "line 1: the matrix is complex",
        ),
        (
            "coordinate real general\n2 2 1\n3 1 1",
            "line 3: the row index `3` is out of range",
        ),
        (
            "coordinate real general\n2 2 999999999999\n1 1 1",
            "line 3: the file is truncated",
        ),
        (
            "array real general\n1 1\nnan",
            "line 3: the value `nan` is not a finite number",
        ),
    ] {
        assert_matrix_refused(text, cause);
    }
    let absent = Scratch::new().run(INTERPRETER, &["absent.mtx"]);
    assert_refused(&absent, "absent.mtx: cannot read the file");
}

#[test]
fn the_wrong_shape() {
    assert_matrix_refused(
        "array real general\n2 1\n1\n1",
        "the matrix is not square: it is 2 x 1",
    );
    assert_matrix_refused("coordinate real general\n0 0 0", "the matrix is empty");
}

#[test]
fn not_symmetric() {
    for (text, entries) in [
        (
            "array real general\n2 2\n4\n1\n1.000001\n4",
            "(1, 2) is 1.000001, but (2, 1) is 1.0",
        ),
        (
            "array real general\n2 2\n4e-30\n1e-30\n0\n4e-30",
            "(2, 1) is 1e-30, but (1, 2) is 0.0",
        ),
        (
            "array real skew-symmetric\n2 2\n1",
            "(1, 2) is -1.0, but (2, 1) is 1.0",
        ),
    ] {
        assert_matrix_refused(
            text,
            &format!("the matrix is not symmetric: entry {entries}"),
        );
    }
}

#[test]
fn plainly_not_positive_definite() {
    for (body, cause) in [
        ("2 2 2\n1 1 1\n2 2 -1", "diagonal entry (2, 2) is -1.0"),
        ("2 2 2\n1 1 0\n2 2 1", "diagonal entry (1, 1) is 0.0"),
        (
            "4000000000 4000000000 1\n1 1 1",
            "diagonal entry (2, 2) is missing",
        ),
        ("2 2 3\n1 1 1\n2 1 2\n2 2 1", "the square of entry (1, 2)"),
        ("2 2 3\n1 1 2\n2 1 2\n2 2 2", "the square of entry (1, 2)"),
    ] {
        let cause = format!("the matrix is not positive definite: {cause}");
        assert_matrix_refused(&format!("coordinate real symmetric\n{body}"), &cause);
    }
}

#[test]
fn failures_that_only_the_solve_finds() {
    let scratch = Scratch::new();
    scratch.write(
        "indefinite.mtx",
        "array real symmetric\n3 3\n1\n.9\n.9\n1\n-.9\n1",
    );
    scratch.write(
        "singular.mtx",
        "array real symmetric\n3 3\n2\n-1\n-1\n2\n-1\n2",
    );
    scratch.write("tiny.mtx", "array real general\n1 1\n1e-320");
    scratch.write_poisson("poisson.mtx", 10);
    let methods: [&[&str]; 2] = [&[], &["--fused"]];
    for (target, method) in targets()
        .into_iter()
        .flat_map(|target| methods.map(|method| (target, method)))
    {
        let run = |arguments: &[&str]| scratch.run(target, &[arguments, method].concat());
        assert_refused(
            &run(&["indefinite.mtx"]),
            "not positive definite: iteration 2",
        );
        assert_refused(
            &run(&["singular.mtx"]),
            "not positive definite: iteration 1",
        );
        assert_refused(
            &run(&["tiny.mtx"]),
            "no convergence: overflow in iteration 1",
        );
        let limited = run(&["poisson.mtx", "--max-iterations", "3"]);
        assert_refused(&limited, "no convergence in 3 iterations");
    }
}

#[test]
fn a_solution_beyond_double_precision() {
    let scratch = Scratch::new();
    for (a, b, cause) in [
        (1e-100, 1e300, "it overflows"),
        (1e100, 1e-300, "true residual is 1.0"),
    ] {
        scratch.write_vector("a.mtx", &[a]);
        scratch.write_vector("b.mtx", &[b]);
        assert_refused(
            &scratch.run(INTERPRETER, &["a.mtx", "--rhs", "b.mtx"]),
            cause,
        );
    }
}

/// x is about 1e-318, where a double has five digits left.
#[test]
fn a_solution_that_rounding_has_harmed_comes_with_a_warning() {
    let scratch = Scratch::new();
    scratch.write_vector("a.mtx", &[3e17]);
    scratch.write_vector("b.mtx", &[1e-301]);
    let output = scratch.run(INTERPRETER, &["a.mtx", "--rhs", "b.mtx"]);
    let warned = output
        .stderr
        .starts_with(b"warning: rounding has left the true residual at");
    assert!(output.status.success() && warned, "{output:?}");
}

#[test]
fn a_right_hand_side_of_the_wrong_size() {
    let scratch = Scratch::new();
    scratch.write("a.mtx", IDENTITY);
    for (rows, columns) in [(3, 1), (2, 2), (4_000_000_000_u32, 1)] {
        scratch.write(
            "b.mtx",
            &format!("coordinate real general\n{rows} {columns} 1\n1 1 1"),
        );
        assert_refused(
            &scratch.run(INTERPRETER, &["a.mtx", "--rhs", "b.mtx"]),
            &format!(
                "b.mtx: the right-hand side is {rows} x {columns}, but the matrix needs 2 x 1"
            ),
        );
    }
}

#[test]
fn an_unwritable_out_is_found_before_the_solve() {
    let scratch = Scratch::new();
    scratch.write("a.mtx", IDENTITY);
    for out in ["no/such/folder/x.mtx", "."] {
        let output = scratch.run(
            INTERPRETER,
            &["a.mtx", "--max-iterations", "0", "--out", out],
        );
        assert_refused(&output, &format!("cannot write {out}: "));
    }
}

#[test]
fn a_failed_solve_leaves_out_as_it_was() {
    let scratch = Scratch::new();
    scratch.write_poisson("a.mtx", 10);
    fs::write(scratch.path("old.mtx"), "precious").unwrap();
    for out in ["old.mtx", "new.mtx"] {
        let output = scratch.run(
            INTERPRETER,
            &["a.mtx", "--max-iterations", "1", "--out", out],
        );
        assert_refused(&output, "no convergence");
    }
    assert_eq!(
        fs::read_to_string(scratch.path("old.mtx")).unwrap(),
        "precious"
    );
    assert!(!scratch.path("new.mtx").exists());
}

#[test]
fn an_unknown_or_absent_place() {
    let scratch = Scratch::new();
    for place in ["abacus", "cuda:999"] {
        assert_refused(
            &scratch.command(&["--place", place]).output().unwrap(),
            place,
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_delivered() {
    let scratch = Scratch::new();
    scratch.write("a.mtx", IDENTITY);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = scratch.command(&["a.mtx", "--place", INTERPRETER.place]);
    assert_refused(
        &command.stdout(writer).output().unwrap(),
        "cannot write to standard output",
    );

    let full = scratch.run(INTERPRETER, &["a.mtx", "--out", "/dev/full"]);
    assert_refused(&full, "cannot write /dev/full");
}
