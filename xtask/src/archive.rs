//! Compresses a bundle's folder.
//!
//! The programs hold mostly the same code, which gzip's window of 32 KiB cannot see, so they go in
//! an inner xz archive that `run` unpacks. The outer archive is gzip, which every host has.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::command::run;

/// The bundle's `run` script knows this name too.
const INNER: &str = "programs.tar.xz";
/// The dictionary spans several programs. More threads would each start with an empty one, and a
/// higher preset takes several times as long to save a few percent.
const XZ: &str = "xz --threads=1 --lzma2=preset=2,dict=64MiB";

/// Writes `folder` to `archive`, with its subfolders in the inner archive.
pub fn write(folder: &Path, archive: &Path) -> Result<()> {
    let (parent, name) = (folder.parent().zip(folder.file_name()))
        .with_context(|| format!("{} has no parent folder", folder.display()))?;
    let (mut subfolders, mut files) = (Vec::new(), vec![INNER.into()]);
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            subfolders.push(entry.file_name());
        } else {
            files.push(entry.file_name());
        }
    }
    subfolders.sort();

    let inner = folder.join(INNER);
    run(Command::new("tar")
        .args(["--sort=name", "--use-compress-program", XZ, "-cf"])
        .arg(&inner)
        .arg("-C")
        .arg(folder)
        .args(subfolders))?;
    run(Command::new("tar")
        .arg("-czf")
        .arg(archive)
        .arg("-C")
        .arg(parent)
        .args(files.iter().map(|file| Path::new(name).join(file))))?;
    Ok(fs::remove_file(inner)?)
}
