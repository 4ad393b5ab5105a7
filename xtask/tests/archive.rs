//! A bundle's way from its folder, through the archive, to a run on another host.

#![cfg(target_os = "linux")]

#[path = "../src/archive.rs"]
mod archive;
#[path = "../src/command.rs"]
mod command;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/bundle/run");
const SHARED_BYTES: usize = 256 << 10;

/// Makes a bundle of eight scripts that end in the same incompressible bytes.
fn fill(bundle: &Path) {
    let mut shared = vec![0; SHARED_BYTES];
    fastrand::Rng::with_seed(1).fill(&mut shared);
    fs::create_dir_all(bundle.join("tests")).unwrap();
    for i in 0..8 {
        let path = bundle.join(format!("tests/{i}"));
        let script = format!("#!/bin/sh\necho test {i}\nexit\n");
        fs::write(&path, [script.as_bytes(), &shared].concat()).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    fs::copy(SCRIPT, bundle.join("run")).unwrap();
    symlink(env!("CARGO_BIN_EXE_unxz"), bundle.join("unxz")).unwrap();
}

#[track_caller]
fn assert_run(bundle: &Path, argument: &str, code: i32, expected: &str) {
    let output = Command::new(bundle.join("run"))
        .arg(argument)
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    assert!(text.contains(expected), "no `{expected}` in:\n{text}");
}

// One test, because a program cannot be run while a process forked beside it holds it open.
#[test]
fn shared_bytes_are_stored_once_and_the_first_run_unpacks_them() {
    let (here, host) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (folder, packed) = (here.path().join("a bundle"), here.path().join("a.tar.gz"));
    fill(&folder);
    archive::write(&folder, &packed).unwrap();
    assert!(fs::read(&packed).unwrap().len() < 2 * SHARED_BYTES);

    let bundle = &host.path().join("a bundle");
    let mut extract = Command::new("tar");
    extract.arg("-xzf").arg(&packed).current_dir(&host);
    command::run(&mut extract).unwrap();
    assert_run(bundle, "tests", 0, "8 passed, 0 failed");
    assert_run(bundle, "tests", 0, "8 passed, 0 failed");

    // A newer bundle replaces the programs of an older one.
    fs::write(bundle.join("tests/7"), "old").unwrap();
    command::run(&mut extract).unwrap();
    assert_run(bundle, "--unpack", 0, "");
    let last = |bundle: &Path| fs::read(bundle.join("tests/7")).unwrap();
    assert!(last(bundle) == last(&folder));

    command::run(&mut extract).unwrap();
    let inner = bundle.join("programs.tar.xz");
    let mut damaged = fs::read(&inner).unwrap();
    damaged[SHARED_BYTES / 2] ^= 1;
    fs::write(&inner, damaged).unwrap();
    assert_run(bundle, "tests", 1, "cannot unpack");
    assert_run(bundle, "tests", 1, "cannot unpack");
}
