//! Runs one check in a child process. The request is an argument, and the finding a line of output.

use std::env;
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::finding::{Finding, Verdict};
use super::libraries::Library;
use super::places;
use super::settings::Setting;
use crate::output::Output;

/// The hidden subcommand that a child is given.
pub const PROBE_COMMAND: &str = "__probe";

/// A driver can take many seconds to wake its GPUs.
const PATIENCE: Duration = Duration::from_secs(120);

/// How much of what a child wrote to stderr is shown if it dies.
const LAST_LINES: usize = 5;

#[derive(Debug, Serialize, Deserialize)]
pub enum Probe {
    Setting(Setting),
    Library(Library),
    Place(String),
    DefaultPlace,
}

/// The child's side.
pub fn answer(request: &str, out: &mut Output) -> Result<()> {
    let probe = serde_json::from_str(request).context("this is for `warploom doctor` to call")?;
    let finding = match probe {
        Probe::Setting(setting) => Ok(setting.examine()),
        Probe::Library(library) => library.examine(),
        Probe::Place(name) => places::examine(&name),
        Probe::DefaultPlace => places::examine_default(),
    };
    // A driver may have left a line of its own unfinished.
    out.line(format_args!(
        "\n{}",
        serde_json::to_string(&or_failure(finding))?
    ))
}

impl Probe {
    /// Runs the check with none of Warploom's settings but these.
    pub fn run(&self, settings: &[Setting]) -> Finding {
        or_failure(self.ask(settings))
    }

    fn ask(&self, settings: &[Setting]) -> Result<Finding> {
        let mut command = Command::new(env::current_exe().context("cannot find this program")?);
        command.args([PROBE_COMMAND, &serde_json::to_string(self)?]);
        for setting in Setting::ALL.iter().filter(|s| !settings.contains(s)) {
            command.env_remove(setting.name());
        }
        if !matches!(self, Self::Setting(_)) {
            // Nothing can be cached there. A cached kernel would hide a compiler that is broken.
            command.env(Setting::CacheDir.name(), "/dev/null");
        }
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot start the check")?;
        let stdout = drain(child.stdout.take().expect("stdout is piped"));
        let stderr = drain(child.stderr.take().expect("stderr is piped"));
        let Some(status) = wait_or_kill(&mut child, PATIENCE)? else {
            bail!("the check was stopped after {} s", PATIENCE.as_secs());
        };

        let [stdout, stderr] = [stdout, stderr].map(|text| text.join().unwrap_or_default());
        match stdout
            .lines()
            .find_map(|line| serde_json::from_str(line).ok())
        {
            Some(finding) if status.success() => Ok(finding),
            _ => {
                let said = Vec::from_iter(stderr.trim().lines());
                let last = said[said.len().saturating_sub(LAST_LINES)..].iter();
                let crash = Finding::new(
                    Verdict::Failed,
                    format_args!("the check crashed ({status})"),
                );
                Ok(last.fold(crash, Finding::and))
            }
        }
    }
}

fn or_failure(finding: Result<Finding>) -> Finding {
    finding.unwrap_or_else(|error| Finding::new(Verdict::Failed, super::reason(&error)))
}

/// Reads on a thread, so that the child never waits for room in the pipe.
fn drain(mut pipe: impl Read + Send + 'static) -> JoinHandle<String> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        // What came before an error is still worth having.
        let _ = pipe.read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

fn wait_or_kill(child: &mut Child, patience: Duration) -> io::Result<Option<ExitStatus>> {
    let deadline = Instant::now() + patience;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(Duration::from_millis(2));
    }
    // It is not waited for, as a process that is stuck in a driver may never end.
    child.kill().map(|()| None)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_hangs_is_killed() {
        let mut child = Command::new("sleep").arg("60").spawn().unwrap();
        assert_eq!(
            wait_or_kill(&mut child, Duration::from_millis(10)).unwrap(),
            None
        );
        assert!(!child.wait().unwrap().success());
    }
}
