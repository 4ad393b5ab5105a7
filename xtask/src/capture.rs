//! Runs other programs for their output, in an environment of our choosing.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// What a program wrote.
pub struct Written {
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` to its end, and fails with what it wrote if it does.
pub fn capture(command: &mut Command) -> Result<Written> {
    let program = command.get_program().display().to_string();
    let output = (command.output()).with_context(|| format!("cannot run `{program}`"))?;
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|b| String::from_utf8_lossy(&b).into_owned());
    ensure!(
        output.status.success(),
        "`{program}` failed ({}):\n{stdout}{stderr}",
        output.status
    );
    Ok(Written { stdout, stderr })
}

/// Keeps from `command` each of our variables whose name starts with one of these.
pub fn without_variables(mut command: Command, starts: &[&str]) -> Command {
    for (name, _) in env::vars_os() {
        if starts
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
        {
            command.env_remove(name);
        }
    }
    command
}
