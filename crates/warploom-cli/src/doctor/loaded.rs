//! Where the loader found a library that was opened by its bare name.

use std::fs;
use std::path::{Path, PathBuf};

/// The file of an open library with this name, or this name and more of a version. Only Linux tells.
pub fn file_of(name: &str) -> Option<PathBuf> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let mut files = maps
        .lines()
        .filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let has_name = |file: &&Path| {
        let found = file.file_name().and_then(|found| found.to_str());
        found.is_some_and(|found| found.starts_with(name))
    };
    files.find(has_name).map(Path::to_owned)
}
