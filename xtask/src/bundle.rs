//! Packs stripped programs and their runner into one archive.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use cargo_metadata::MetadataCommand;

use crate::command::run;
use crate::{archive, programs};

const NAME: &str = "warploom-bundle";
const MIB: f64 = (1 << 20) as f64;
const LIMIT_MIB: f64 = 60.0;
/// Paths within the workspace of the files that go in as they are.
const PLAIN_FILES: [&str; 3] = ["xtask/bundle/run", "LICENSE-MIT", "LICENSE-APACHE"];

/// Writes `target/warploom-bundle.tar.gz`.
pub fn create() -> Result<()> {
    let workspace = MetadataCommand::new().no_deps().exec()?;
    let target = workspace.target_directory.as_std_path();
    let (folder, archive) = (target.join(NAME), target.join(format!("{NAME}.tar.gz")));
    // A failed run must not leave an older bundle to be shipped by mistake.
    if archive.exists() {
        fs::remove_file(&archive)?;
    }
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }

    let programs = programs::build(&workspace)?;
    let unxz = programs::build_unxz(&workspace)?;
    for program in programs.iter().chain([&unxz]) {
        let stripped = folder.join(&program.bundled);
        fs::create_dir_all(stripped.parent().expect("programs are in folders"))?;
        run(Command::new("strip")
            .arg("-o")
            .arg(stripped)
            .arg(&program.built))?;
    }
    for file in PLAIN_FILES {
        let source = workspace.workspace_root.join(file);
        let name = source.file_name().expect("plain files have names");
        fs::copy(&source, folder.join(name)).with_context(|| format!("cannot copy {source}"))?;
    }
    archive::write(&folder, &archive)?;

    let size = enforce_limit(&archive)?;
    println!(
        "{}: {} programs, {size:.1} MiB",
        archive.display(),
        programs.len()
    );
    println!("On the GPU host: tar -xzf {NAME}.tar.gz && {NAME}/run");
    Ok(())
}

/// Returns the archive's size in MiB, or removes an archive that is too large.
fn enforce_limit(archive: &Path) -> Result<f64> {
    let size = fs::metadata(archive)?.len() as f64 / MIB;
    if size >= LIMIT_MIB {
        fs::remove_file(archive)?;
        bail!("the bundle is {size:.1} MiB, and must be under {LIMIT_MIB} MiB");
    }
    Ok(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_at_the_limit_is_refused_and_removed() {
        let archive = tempfile::NamedTempFile::new().unwrap();
        archive.as_file().set_len(59 << 20).unwrap();
        assert_eq!(enforce_limit(archive.path()).unwrap(), 59.0);

        archive.as_file().set_len(60 << 20).unwrap();
        let error = enforce_limit(archive.path()).unwrap_err();
        assert_eq!(
            error.to_string(),
            "the bundle is 60.0 MiB, and must be under 60 MiB"
        );
        assert!(!archive.path().exists());
    }
}
