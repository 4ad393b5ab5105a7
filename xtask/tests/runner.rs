//! The bundle's `run` script, on shell scripts in place of real programs.

#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/bundle/run");

fn add_program(bundle: &Path, name: &str, body: &str) {
    let path = bundle.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[track_caller]
fn assert_run(bundle: &Path, settings: &[(&str, &str)], code: i32, expected: &[&str]) {
    let output = Command::new("bash")
        .arg(bundle.join("run"))
        .current_dir(bundle)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .envs(settings.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    for expected in expected {
        assert!(text.contains(expected), "no `{expected}` in:\n{text}");
    }
}

// One test, because a program cannot be run while a process forked beside it holds it open.
#[test]
fn the_summary_and_exit_code_tell_what_happened() {
    let root = tempfile::tempdir().unwrap();
    let bundle = &root.path().join("a bundle");
    add_program(
        bundle,
        "tests/settings",
        "echo \"test needs <$WARPLOOM_REQUIRE>\"",
    );
    add_program(
        bundle,
        "examples/place",
        "echo \"example on $WARPLOOM_PLACE\"",
    );
    fs::copy(SCRIPT, bundle.join("run")).unwrap();
    assert_run(bundle, &[], 1, &["FAILED (127)", "2 passed, 1 failed"]);

    add_program(bundle, "bin/warploom-bench", "true");
    let on_a_gpu = [
        "test needs <cuda,nvrtc>",
        "example on cuda:0",
        "3 passed, 0 failed",
    ];
    assert_run(bundle, &[], 0, &on_a_gpu);

    let settings = [("WARPLOOM_REQUIRE", ""), ("WARPLOOM_PLACE", "cpu")];
    assert_run(bundle, &settings, 0, &["test needs <>", "example on cpu"]);

    fs::create_dir_all(root.path().join("shared/data/mtx")).unwrap();
    assert_run(bundle, &[], 0, &["test needs <cuda,nvrtc,data>"]);

    add_program(bundle, "examples/cublas", "true");
    assert_run(bundle, &[], 0, &["4 passed, 0 failed"]);
    assert_run(
        bundle,
        &settings,
        0,
        &["skipped examples/cublas", "3 passed, 0 failed"],
    );

    let lacks_cublas = "echo 'error: cannot open cuBLAS as any of' >&2; exit 1";
    add_program(bundle, "examples/cublas", lacks_cublas);
    assert_run(
        bundle,
        &[],
        0,
        &["examples/cublas: there is no cuBLAS", "3 passed, 0 failed"],
    );
    assert_run(
        bundle,
        &[("WARPLOOM_REQUIRE", "cublas")],
        1,
        &["3 passed, 1 failed"],
    );
    add_program(bundle, "examples/cublas", "exit 1");
    assert_run(bundle, &[], 1, &["3 passed, 1 failed"]);
    fs::remove_file(bundle.join("examples/cublas")).unwrap();

    add_program(bundle, "examples/cg", "echo \"cg <$1> <$2> <$3>\"");
    let on_grids = [
        "cg <--fused> <> <>",
        "cg <--fused> <--place> <[cuda:0/split2:0, cuda:0/split2:1]>",
        "cg <--place> <all> <>",
        "9 passed, 0 failed",
    ];
    assert_run(bundle, &[], 0, &on_grids);

    add_program(bundle, "examples/mandelbrot", "echo \"mandelbrot <$2>\"");
    assert_run(bundle, &[], 0, &["mandelbrot <all>", "12 passed, 0 failed"]);

    add_program(bundle, "tests/fails", "exit 3");
    add_program(bundle, "tests/hangs", "sleep 60");
    let failures = ["FAILED (3)", "TIMED OUT", "12 passed, 2 failed"];
    assert_run(bundle, &[("WARPLOOM_TIMEOUT", "2")], 1, &failures);
}
