//! Crates outside the checkout, which use Warploom as a stranger's would.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Metadata, MetadataCommand};
use tempfile::TempDir;

use crate::capture::without_variables;
use crate::snapshot;

/// The variables that would change cargo's profiles, or how and where it builds.
const BUILD_SETTINGS: [&str; 7] = [
    "CARGO_BUILD_",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_INCREMENTAL",
    "CARGO_PROFILE_",
    "CARGO_TARGET_DIR",
    "RUSTC_WRAPPER",
    "RUSTFLAGS",
];

#[derive(Clone, Copy, Debug)]
pub enum Profile {
    Debug,
    Release,
}

impl Profile {
    pub fn name(self) -> &'static str {
        match self {
            Self::Debug => "debug",
            Self::Release => "release",
        }
    }
}

/// A temporary folder with a snapshot of the checkout, and a workspace for new crates. They share
/// that so that one build, with the dependencies built once, serves them all.
pub struct Scratch {
    folder: TempDir,
    /// The checkout's workspace.
    pub checkout: Metadata,
    commit: String,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let checkout = MetadataCommand::new().no_deps().exec()?;
        let root = checkout.workspace_root.as_std_path();
        let temporary = env::temp_dir();
        let temporary = (temporary.canonicalize())
            .with_context(|| format!("cannot use the temporary folder {}", temporary.display()))?;
        ensure!(
            !temporary.starts_with(root.canonicalize()?),
            "{} is in the checkout; set TMPDIR to a folder outside it",
            temporary.display()
        );
        let folder = TempDir::with_prefix_in("warploom-", temporary)?;
        let commit = snapshot::take(root, &folder.path().join("warploom"))?;
        let scratch = Self {
            folder,
            checkout,
            commit,
        };

        fs::create_dir_all(scratch.path("user/crates"))?;
        let manifest = "[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]\n";
        fs::write(scratch.path("user/Cargo.toml"), manifest)?;
        // Another crate's new release must not change the outcome.
        fs::copy(
            scratch.snapshot().join("Cargo.lock"),
            scratch.path("user/Cargo.lock"),
        )?;
        Ok(scratch)
    }

    /// Leaves the folder in place when this is dropped.
    pub fn keep(&mut self) -> &Path {
        self.folder.disable_cleanup(true);
        self.folder.path()
    }

    pub fn path(&self, within: &str) -> PathBuf {
        self.folder.path().join(within)
    }

    pub fn snapshot(&self) -> PathBuf {
        self.path("warploom")
    }

    /// The value of a dependency on the snapshot.
    pub fn by_git(&self) -> String {
        let url = format!("file://{}", self.snapshot().display());
        format!("{{ git = {url:?}, rev = {:?} }}", self.commit)
    }

    /// Makes a crate whose only dependency is `warploom`, and returns its `src` folder.
    pub fn add_crate(&self, name: &str, warploom: &str, files: &[(&str, &str)]) -> Result<PathBuf> {
        let root = self.path("user/crates").join(name);
        let sources = root.join("src");
        fs::create_dir_all(&sources)?;
        let manifest = format!(
            "[package]\nname = \"{name}\"\nedition = \"2024\"\n\n[dependencies]\nwarploom = {warploom}\n"
        );
        fs::write(root.join("Cargo.toml"), manifest)?;
        for (file, text) in files {
            fs::write(sources.join(file), text)?;
        }
        Ok(sources)
    }

    /// Has these folders stand in for the registry's crates with their names.
    pub fn patch(&self, crates: &[(String, PathBuf)]) -> Result<()> {
        let path = self.path("user/Cargo.toml");
        let mut manifest = fs::read_to_string(&path)? + "\n[patch.crates-io]\n";
        for (name, folder) in crates {
            manifest += &format!("{name}.path = {folder:?}\n");
        }
        Ok(fs::write(path, manifest)?)
    }

    /// Cargo in the new crates' workspace, with its default profiles.
    pub fn cargo(&self, subcommand: &str) -> Command {
        let cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        let mut cargo = without_variables(cargo, &BUILD_SETTINGS);
        cargo.env("CARGO_TARGET_DIR", self.path("target"));
        cargo.current_dir(self.path("user")).arg(subcommand);
        cargo
    }

    pub fn executable(&self, name: &str, profile: Profile) -> PathBuf {
        self.path("target").join(profile.name()).join(name)
    }

    /// A new crate's program, with none of Warploom's settings.
    pub fn program(&self, name: &str, profile: Profile) -> Command {
        without_variables(Command::new(self.executable(name, profile)), &["WARPLOOM_"])
    }
}
