//! Finds the example, runs it in a scratch folder, and judges how it ended.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;
use warploom::Context;
use warploom_mtx::Coo;
use warploom_testkit::{Need, skip};

/// A place, and the engine that it must report.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub place: &'static str,
    pub engine: &'static str,
    need: Need,
}

pub const JIT: Target = Target {
    place: "cpu",
    engine: "jit",
    need: Need::Cpu,
};
pub const INTERPRETER: Target = Target {
    place: "cpu-interp",
    engine: "interp",
    need: Need::CpuInterp,
};
pub const CUDA: Target = Target {
    place: "cuda:0",
    engine: "cuda",
    need: Need::Cuda,
};

impl Target {
    /// Whether this machine has the place. If not, that is reported as a skip.
    pub fn is_here(&self) -> bool {
        match Context::builder()
            .place(self.place.parse().unwrap())
            .build()
        {
            Ok(ctx) if ctx.engine().to_string() == self.engine => return true,
            Ok(ctx) => skip(self.need, format!("the engine is `{}`", ctx.engine())),
            Err(error) => skip(self.need, error),
        }
        false
    }
}

/// The places that this machine has.
pub fn targets() -> Vec<Target> {
    [JIT, INTERPRETER, CUDA]
        .into_iter()
        .filter(Target::is_here)
        .collect()
}

/// `cargo test` builds the examples, but `cargo test --test cg` does not.
static PROGRAM: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
    let tests = std::env::current_exe().unwrap();
    let name = format!("../examples/cg{}", std::env::consts::EXE_SUFFIX);
    let program = tests.parent().unwrap().join(name);
    if !program.exists() {
        return Err(format!("{} is missing", program.display()));
    }
    match newer_source(&program) {
        Some(source) => Err(format!("{} is older than {source}", program.display())),
        None => Ok(program),
    }
});

/// Reads cargo's list of the program's sources. A bundle has no list, and no sources to change.
fn newer_source(program: &Path) -> Option<String> {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    // The list is a make rule, which escapes the spaces within a path.
    let rule = fs::read_to_string(program.with_extension("d"))
        .ok()?
        .replace("\\ ", "\0");
    let mut sources = rule
        .split_whitespace()
        .skip(1)
        .map(|path| path.replace('\0', " "));
    sources.find(|source| modified(Path::new(source)) > modified(program))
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
        let program = PROGRAM.as_ref().unwrap_or_else(|problem| {
            panic!("{problem}; run `cargo build --example cg` first, in the profile of the tests")
        });
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_remove("WARPLOOM_PLACE")
            .args(arguments);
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

/// Expects exit code 1, no output, and one line on stderr that contains `cause`.
#[track_caller]
pub fn assert_refused(output: &Output, cause: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        message.contains(cause),
        "expected `{cause}`, found {output:?}"
    );
    assert!(
        message.starts_with("error: ") && message.lines().count() == 1,
        "{output:?}"
    );
    assert!(
        output.status.code() == Some(1) && output.stdout.is_empty(),
        "{output:?}"
    );
}
