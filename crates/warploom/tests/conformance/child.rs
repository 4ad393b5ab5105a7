//! Runs a test again in a process of its own, to see what it writes.

use std::process::Command;
use std::{env, thread};

/// Set for the child.
const MARK: &str = "WARPLOOM_TEST_IS_CHILD";

/// What a child wrote, with the test harness's own lines.
pub struct Written {
    pub stdout: String,
    pub stderr: String,
}

/// In the test's own process, returns what `program` writes in a child that has these variables.
/// In that child, runs `program` and returns `None`.
pub fn output_of(variables: &[(&str, &str)], program: impl FnOnce()) -> Option<Written> {
    if env::var_os(MARK).is_some() {
        program();
        return None;
    }
    let thread = thread::current();
    let test = thread.name().expect("a test's thread has its name");
    let mut child = Command::new(env::current_exe().unwrap());
    child.args([
        "--exact",
        test,
        "--include-ignored",
        "--quiet",
        "--nocapture",
    ]);
    child.env(MARK, "1").envs(variables.iter().copied());
    let output = child.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|s| String::from_utf8(s).unwrap());
    assert!(
        output.status.success() && stdout.contains("1 passed"),
        "{stdout}{stderr}"
    );
    Some(Written { stdout, stderr })
}
