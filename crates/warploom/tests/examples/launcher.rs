//! Finds an example's program and the places that it can run on, and judges a refusal.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use warploom::Context;
use warploom_testkit::{Need, skip};

/// A place, and the engine that it must report.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub place: &'static str,
    pub engine: &'static str,
    pub need: Need,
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
pub const CHECKER: Target = Target {
    place: "check",
    engine: "check",
    ..INTERPRETER
};
pub const CHECKED_PAIR: Target = Target {
    place: "[check, check:1]",
    ..CHECKER
};
pub const CUDA: Target = Target {
    place: "cuda:0",
    engine: "cuda",
    need: Need::Cuda,
};
pub const WGPU: Target = Target {
    place: "wgpu:0",
    engine: "wgpu",
    need: Need::Wgpu,
};
pub const JIT_HALVES: Target = Target {
    place: "[cpu/split2:0, cpu/split2:1]",
    ..JIT
};
pub const CUDA_HALVES: Target = Target {
    place: "[cuda:0/split2:0, cuda:0/split2:1]",
    ..CUDA
};
pub const WGPU_HALVES: Target = Target {
    place: "[wgpu:0/split2:0, wgpu:0/split2:1]",
    ..WGPU
};
pub const SIMULATED: Target = Target {
    place: "sim:0..4",
    ..JIT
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

/// The command that runs an example, with no place chosen for it.
pub fn example(name: &str) -> Command {
    let tests = std::env::current_exe().unwrap();
    let file = format!("../examples/{name}{}", std::env::consts::EXE_SUFFIX);
    let program = tests.parent().unwrap().join(file);
    // `cargo test` builds the examples, but `cargo test --test NAME` does not.
    let advice = "run `cargo build --examples` first, in the profile of the tests";
    assert!(
        program.exists(),
        "{} is missing; {advice}",
        program.display()
    );
    if let Some(source) = newer_source(&program) {
        panic!("{} is older than {source}; {advice}", program.display());
    }
    let mut command = Command::new(program);
    command.env_remove("WARPLOOM_PLACE");
    command
}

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
