//! Checks that a new crate can use Warploom, in each way that a user gets it.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::bare;
use crate::capture::{Written, capture};
use crate::command::run;
use crate::first_program::{self, ANSWER};
use crate::scratch::{Profile, Scratch};

const BY_GIT: &str = "by-git";
const FROM_ARCHIVES: &str = "from-archives";
const IN_EACH_ARCHIVE: [&str; 3] = ["LICENSE-APACHE", "LICENSE-MIT", "README.md"];

/// The program shows what its home is like, as root can write where the permissions say otherwise.
const TRY_HOME: &str = r#"
    let trial = std::env::home_dir().expect("HOME is set").join("trial");
    let made = std::fs::create_dir(&trial).and_then(|()| std::fs::remove_dir(&trial));
    println!("{:?}", made.map_err(|error| error.kind()));"#;
const WRITABLE: &str = "Ok(())";
const READ_ONLY: &str = "Err(PermissionDenied)";

pub fn check() -> Result<()> {
    let start = Instant::now();
    let say = |news: &str| println!("[{:3} s] {news}", start.elapsed().as_secs());
    let scratch = Scratch::new()?;
    let unpacked = package(&scratch)?;
    say(&format!(
        "packaged the workspace, of which {} crates are for publishing",
        unpacked.len()
    ));

    let program = first_program::source(&scratch.snapshot(), TRY_HOME)?;
    let files = [("main.rs", &*program)];
    scratch.add_crate(BY_GIT, &scratch.by_git(), &files)?;
    scratch.add_crate(
        FROM_ARCHIVES,
        concat!("\"=", env!("CARGO_PKG_VERSION"), "\""),
        &files,
    )?;
    scratch.patch(&unpacked)?;
    // Nothing is built twice or debugged.
    let cheap = [
        ("CARGO_INCREMENTAL", "0"),
        ("CARGO_PROFILE_DEV_DEBUG", "false"),
    ];
    capture(scratch.cargo("build").envs(cheap)).context("the new crates do not build")?;
    say("built two new crates");

    for (name, way) in [
        (BY_GIT, "by a git URL"),
        (FROM_ARCHIVES, "from the archives"),
    ] {
        let engine = run_at_home(&scratch, name).context(way)?;
        say(&format!("{way}: {ANSWER}, on `{engine}`"));
    }
    let program = scratch.executable(FROM_ARCHIVES, Profile::Debug);
    let written = capture(&mut bare::command(&program, &scratch.path("bare"))?);
    let lacking = "with no libLLVM, no libcuda and a read-only home";
    written
        .and_then(|written| judge_bare(&written))
        .context(lacking)?;
    say(&format!(
        "{lacking}: {ANSWER}, on `interp` after one warning"
    ));
    Ok(())
}

/// Returns the name of each crate that is for publishing, and the folder that its archive unpacks to.
fn package(scratch: &Scratch) -> Result<Vec<(String, PathBuf)>> {
    // Cargo's verification would build each crate once more than the new crate does. Building this
    // program has fetched all that the lock file needs.
    let mut cargo = scratch.cargo("package");
    cargo.args(["--workspace", "--locked", "--offline", "--no-verify"]);
    capture(cargo.current_dir(scratch.snapshot()))?;

    let folder = scratch.path("unpacked");
    fs::create_dir(&folder)?;
    let mut unpacked = Vec::new();
    for package in scratch
        .checkout
        .packages
        .iter()
        .filter(|package| package.publish.is_none())
    {
        let stem = format!("{}-{}", package.name, package.version);
        let archive = scratch.path(&format!("target/package/{stem}.crate"));
        run(Command::new("tar")
            .arg("-xzf")
            .arg(archive)
            .current_dir(&folder))?;
        let root = folder.join(&stem);
        for file in IN_EACH_ARCHIVE {
            ensure!(root.join(file).is_file(), "{stem}.crate has no {file}");
        }
        unpacked.push((package.name.to_string(), root));
    }
    Ok(unpacked)
}

/// Runs a program with this machine's libraries and a new home, and returns its engine.
fn run_at_home(scratch: &Scratch, name: &str) -> Result<String> {
    let home = scratch.path("home");
    fs::create_dir_all(&home)?;
    let rustup = (env::var_os("RUSTUP_HOME").map(PathBuf::from))
        .or_else(|| Some(env::home_dir()?.join(".rustup")));
    let mut program = scratch.program(name, Profile::Debug);
    program
        .env("HOME", home)
        .envs(rustup.map(|folder| ("RUSTUP_HOME", folder)));
    let Written { stdout, stderr } = capture(&mut program)?;
    let engine = stdout.split_whitespace().nth(1).unwrap_or_default();
    ensure!(
        stdout == format!("{ANSWER} {engine}\n{WRITABLE}\n"),
        "the program wrote:\n{stdout}{stderr}"
    );
    Ok(engine.to_owned())
}

fn judge_bare(Written { stdout, stderr }: &Written) -> Result<()> {
    let expected = format!("{ANSWER} interp\n{READ_ONLY}\n");
    ensure!(
        *stdout == expected,
        "the program wrote {stdout:?}, and not {expected:?}"
    );
    ensure!(
        stderr.lines().count() == 1 && stderr.contains("warning") && stderr.contains("no libLLVM"),
        "the program should warn once of no libLLVM, but wrote {stderr:?}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_run_needs_the_answer_the_interpreter_a_read_only_home_and_one_warning() {
        let passes = |stdout: &str, stderr: &str| {
            let (stdout, stderr) = (stdout.to_owned(), stderr.to_owned());
            judge_bare(&Written { stdout, stderr }).is_ok()
        };
        let (right, warning) = (
            "5000 interp\nErr(PermissionDenied)\n",
            "warning: found no libLLVM\n",
        );
        assert!(passes(right, warning));
        for (old, new) in [("5000", "0"), ("interp", "jit"), (READ_ONLY, WRITABLE)] {
            assert!(!passes(&right.replace(old, new), warning), "{new}");
        }
        assert!(!passes(right, "") && !passes(right, &warning.repeat(2)));
    }
}
