//! Builds the workspace's programs, and picks those that run without it.

use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message, Metadata};

/// Integration tests that run cargo, read the source tree or run a program where cargo left it.
const TESTS_OF_THE_CHECKOUT: [&str; 3] = ["checker", "command", "compile_fail"];
const UNXZ: &str = "unxz";

/// An executable that belongs in the bundle.
pub struct Program {
    /// Where cargo left it.
    pub built: PathBuf,
    /// Its path within the bundle.
    pub bundled: PathBuf,
}

/// Builds every test, example and benchmark in release mode.
pub fn build(workspace: &Metadata) -> Result<Vec<Program>> {
    let targets = ["--tests", "--examples", "--bins"];
    let packages = ["--workspace", "--exclude", env!("CARGO_PKG_NAME")];
    let artifacts = build_release(workspace, &[targets, packages].concat())?;
    let programs = artifacts.iter().filter_map(|artifact| {
        Some(Program {
            built: artifact.executable.as_ref()?.into(),
            bundled: bundled_path(artifact, workspace)?.into(),
        })
    });
    Ok(programs.collect())
}

/// Builds the program that unpacks the others.
pub fn build_unxz(workspace: &Metadata) -> Result<Program> {
    let selection = ["--package", env!("CARGO_PKG_NAME"), "--bin", UNXZ];
    let built = build_release(workspace, &selection)?
        .into_iter()
        .find_map(|artifact| artifact.executable)
        .with_context(|| format!("cargo did not build `{UNXZ}`"))?;
    Ok(Program {
        built: built.into(),
        bundled: UNXZ.into(),
    })
}

fn build_release(workspace: &Metadata, selection: &[&str]) -> Result<Vec<Artifact>> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .current_dir(&workspace.workspace_root)
        .args(["build", "--release"])
        .args(selection)
        .arg("--message-format=json-render-diagnostics")
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run cargo")?;
    let messages = BufReader::new(cargo.stdout.take().expect("stdout is piped"));
    let mut artifacts = Vec::new();
    for message in Message::parse_stream(messages) {
        if let Message::CompilerArtifact(artifact) = message? {
            artifacts.push(artifact);
        }
    }
    ensure!(cargo.wait()?.success(), "the release build failed");
    Ok(artifacts)
}

/// `tests` and `examples` are siblings, as in cargo's own layout, so tests can find examples.
fn bundled_path(artifact: &Artifact, workspace: &Metadata) -> Option<String> {
    let package = &workspace[&artifact.package_id];
    let (target, name) = (&artifact.target, &artifact.target.name);
    if !artifact.profile.test {
        let folder = if target.is_example() {
            "examples"
        } else {
            "bin"
        };
        return Some(format!("{folder}/{name}"));
    }
    // A macro crate's tests link to the toolchain's shared libraries, or run the compiler.
    let needs_toolchain = package.targets.iter().any(|target| target.is_proc_macro());
    if needs_toolchain || TESTS_OF_THE_CHECKOUT.contains(&name.as_str()) {
        return None;
    }
    Some(format!("tests/{}.{name}", package.name))
}
