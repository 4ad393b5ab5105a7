//! Runs the example in a scratch folder, and judges how it ended.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;
use warploom_mtx::Coo;

use crate::launcher::{CUDA, INTERPRETER, JIT, Target, example};

/// The places that this machine has.
pub fn targets() -> Vec<Target> {
    [JIT, INTERPRETER, CUDA]
        .into_iter()
        .filter(Target::is_here)
        .collect()
}

/// An empty folder to run `cg` in.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, given all that follows `%%MatrixMarket matrix`.
    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), format!("%%MatrixMarket matrix {text}\n")).unwrap();
    }

    pub fn write_poisson(&self, name: &str, side: u16) {
        let file = fs::File::create(self.path(name)).unwrap();
        warploom_mtx::write_matrix(file, &Coo::poisson(side)).unwrap();
    }

    pub fn write_vector(&self, name: &str, vector: &[f64]) {
        warploom_mtx::write_vector(fs::File::create(self.path(name)).unwrap(), vector).unwrap();
    }

    pub fn read_vector(&self, name: &str, length: usize) -> Vec<f64> {
        warploom_mtx::read(self.path(name))
            .unwrap()
            .to_vector(length)
            .unwrap()
    }

    /// The command `cg ARGUMENTS`, with no place chosen for it.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = example("cg");
        command.current_dir(self.0.path()).args(arguments);
        command
    }

    pub fn run(&self, target: Target, arguments: &[&str]) -> Output {
        self.command(arguments)
            .args(["--place", target.place])
            .output()
            .unwrap()
    }

    /// Runs with `--json`, and expects a converged solve on `target` with nothing on stderr.
    #[track_caller]
    pub fn solve(&self, target: Target, arguments: &[&str]) -> Report {
        let output = self.run(target, &[arguments, &["--json"]].concat());
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{arguments:?}: {output:?}"
        );
        let report = Report(serde_json::from_slice(&output.stdout).unwrap());
        assert_eq!(report.0["place"], target.place);
        assert_eq!(report.0["engine"], target.engine);
        assert!(report.number("residual") <= 1e-8, "{report:?}");
        report
    }
}

/// What `--json` printed.
#[derive(Debug)]
pub struct Report(pub Value);

impl Report {
    #[track_caller]
    pub fn number(&self, key: &str) -> f64 {
        self.0[key]
            .as_f64()
            .unwrap_or_else(|| panic!("no number `{key}` in {}", self.0))
    }

    #[track_caller]
    pub fn assert_near(&self, key: &str, expected: f64, tolerance: f64) {
        let error = (self.number(key) - expected).abs();
        assert!(
            error <= tolerance * expected.abs(),
            "`{key}` is not {expected:e} in {}",
            self.0
        );
    }
}
