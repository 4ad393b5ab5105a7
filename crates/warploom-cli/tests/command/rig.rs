//! Runs the command, and reads its report.

use std::env;
use std::path::Path;
use std::process::Command;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_warploom");

/// The command with no settings, and with the GPUs hidden so that tests of other things do not
/// depend on them.
pub fn warploom(arguments: &[&str]) -> Command {
    copy_of_warploom(Path::new(PROGRAM), arguments)
}

pub fn copy_of_warploom(program: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with("WARPLOOM_") {
            command.env_remove(name);
        }
    }
    command.env("CUDA_VISIBLE_DEVICES", "");
    command.envs(VULKAN_DRIVERS.map(|name| (name, "/no/driver.json")));
    command
}

pub const VULKAN_DRIVERS: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

/// Gives the command these variables as the tests have them.
pub fn inherit(command: &mut Command, names: &[&str]) {
    for name in names {
        match env::var_os(name) {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn finish(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    Run {
        status: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Run {
    /// Returns what it printed.
    #[track_caller]
    pub fn passed(&self) -> String {
        assert_eq!(
            (self.status, &*self.stderr),
            (Some(0), ""),
            "{}",
            self.stdout
        );
        self.stdout.clone()
    }

    #[track_caller]
    pub fn failed_with(&self, message: &str) {
        assert_eq!(self.status, Some(1), "{}{}", self.stdout, self.stderr);
        assert!(
            self.stderr.contains(message),
            "{}{}",
            self.stdout,
            self.stderr
        );
    }

    /// The report's entry for a subject, on one line.
    #[track_caller]
    pub fn entry(&self, subject: &str) -> String {
        let is_further_line = |line: &&str| line.starts_with("   ");
        let mut lines = self.stdout.lines().skip_while(|line| {
            is_further_line(line)
                || !line.starts_with(' ')
                || line.split_whitespace().nth(1) != Some(subject)
        });
        let first = lines.next();
        assert!(first.is_some(), "no `{subject}` in\n{}", self.stdout);
        let lines = first.into_iter().chain(lines.take_while(is_further_line));
        Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" ")
    }

    #[track_caller]
    pub fn reports(&self, verdict: &str, subject: &str, phrases: &[&str]) {
        let entry = self.entry(subject);
        assert!(entry.starts_with(verdict), "{entry}");
        for phrase in phrases {
            assert!(entry.contains(phrase), "no `{phrase}` in: {entry}");
        }
    }
}
