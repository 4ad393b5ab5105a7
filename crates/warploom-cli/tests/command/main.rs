//! The `warploom` command, run as a user runs it.

#![cfg(target_os = "linux")]

mod cache;
mod doctor;
mod rig;

use std::fs::File;
use std::io;

use rig::{finish, warploom};

#[test]
fn help_and_version_are_given() {
    let help = finish(&mut warploom(&["--help"])).passed();
    assert!(help.contains("Usage: warploom <COMMAND>"), "{help}");
    assert!(
        help.contains("  doctor ") && help.contains("  cache ") && !help.contains("probe"),
        "{help}"
    );
    let version = finish(&mut warploom(&["--version"])).passed();
    assert_eq!(
        version.trim(),
        concat!("warploom ", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn a_misspelt_command_is_refused() {
    let run = finish(&mut warploom(&["cache", "claer"]));
    assert_eq!(run.status, Some(2));
    assert!(run.stderr.contains("'claer'"), "{}", run.stderr);
}

#[test]
fn a_closed_pipe_changes_no_status() {
    let closed = || io::pipe().unwrap().1;
    for arguments in [&["doctor"][..], &["cache"], &["--help"]] {
        let run = finish(warploom(arguments).stdout(closed()));
        assert_eq!((run.status, &*run.stderr), (Some(0), ""), "{arguments:?}");
    }
    let mut failing = warploom(&["doctor"]);
    failing
        .env("WARPLOOM_MODE", "fast")
        .stdout(closed())
        .stderr(closed());
    assert_eq!(finish(&mut failing).status, Some(1));
}

#[test]
fn a_full_disk_is_an_error() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    let run = finish(warploom(&["cache"]).stdout(full));
    run.failed_with("cannot write to standard output: No space left");
}
