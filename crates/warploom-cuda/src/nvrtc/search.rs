//! Where NVRTC may be installed.

use std::fs;
use std::path::{self, Path, PathBuf};

/// The names of the library, newest first.
pub(super) const NAMES: [&str; 2] = ["libnvrtc.so.13", "libnvrtc.so.12"];

/// Prefixes that are searched after the user's.
pub(super) const SYSTEM_PREFIXES: [&str; 5] = [
    "/usr/local/cuda",
    "/usr/local/cuda-*",
    "/opt/cuda",
    "/usr/local",
    "/usr",
];

/// The library folders under a prefix: of toolkits and conda, then of the wheels for 13 and 12.
const FOLDERS: [&str; 5] = [
    "lib64",
    "lib",
    "targets/*/lib",
    "lib*/python*/*-packages/nvidia/cu13/lib",
    "lib*/python*/*-packages/nvidia/cuda_nvrtc/lib",
];

/// The libraries that a path from the user stands for: itself, or those in it.
pub(super) fn named_by(path: &Path) -> Vec<PathBuf> {
    // The loader would search its own path for a relative name with no slash.
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    if path.is_file() {
        vec![path]
    } else {
        in_folder(&path).collect()
    }
}

/// Every library to try, best first. The disk is read only as far as the caller goes.
pub(super) fn everywhere(prefixes: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let users = prefixes
        .iter()
        .filter_map(|prefix| path::absolute(prefix).ok());
    let system = SYSTEM_PREFIXES.into_iter();
    let system = system.flat_map(|pattern| expand(Path::new("/"), pattern));
    let installed = users.chain(system).flat_map(|prefix| under(&prefix));
    NAMES.into_iter().map(PathBuf::from).chain(installed)
}

fn under(prefix: &Path) -> Vec<PathBuf> {
    let folders = FOLDERS.iter().flat_map(|pattern| expand(prefix, pattern));
    folders.flat_map(|folder| in_folder(&folder)).collect()
}

fn in_folder(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let files = NAMES.map(|name| folder.join(name));
    files.into_iter().filter(|file| file.is_file())
}

/// The paths under `root` that fit `pattern`, each part of which may hold one `*`. Later names
/// come first, which puts a newer toolkit before an older.
fn expand(root: &Path, pattern: &str) -> Vec<PathBuf> {
    let children = |parent: &Path, part: &str| {
        let Some((start, end)) = part.split_once('*') else {
            return vec![parent.join(part)];
        };
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| name.starts_with(start) && name.ends_with(end))
            .collect();
        names.sort_unstable();
        names.iter().rev().map(|name| parent.join(name)).collect()
    };
    let parts = pattern.split('/').filter(|part| !part.is_empty());
    parts.fold(vec![root.to_owned()], |parents, part| {
        let parents = parents.iter();
        parents.flat_map(|parent| children(parent, part)).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn install(root: &Path, file: &str) -> PathBuf {
        let path = root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "").unwrap();
        path
    }

    #[test]
    fn finds_each_layout_after_the_loaders_path() {
        let root = tempfile::tempdir().unwrap();
        let installed = [
            "lib64/libnvrtc.so.13",
            "lib64/libnvrtc.so.12",
            "lib/libnvrtc.so.12",
            "targets/x86_64-linux/lib/libnvrtc.so.13",
            "lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13",
            "lib/python3/dist-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
        ]
        .map(|file| install(root.path(), file));
        install(root.path(), "lib/libnvrtc.so.11.2");
        install(root.path(), "lib/libnvrtc.alt.so.13");

        let prefixes = [root.path().join("absent"), root.path().to_owned()];
        let found: Vec<_> = everywhere(&prefixes).collect();
        assert_eq!(found[..2], NAMES.map(PathBuf::from));
        let ours = found.into_iter().filter(|path| path.starts_with(&root));
        assert_eq!(ours.collect::<Vec<_>>(), installed);
    }

    #[test]
    fn a_setting_names_a_file_or_a_folder() {
        let root = tempfile::tempdir().unwrap();
        let usual = install(root.path(), "libnvrtc.so.12");
        let renamed = install(root.path(), "custom.so");
        assert_eq!(named_by(root.path()), [usual]);
        assert_eq!(named_by(&renamed), [renamed]);
        assert!(named_by(&root.path().join("absent")).is_empty());
    }

    #[test]
    fn newer_toolkits_come_first() {
        let root = tempfile::tempdir().unwrap();
        let [old, new] = ["cuda-12.4", "cuda-13.0"].map(|name| install(root.path(), name));
        assert_eq!(expand(root.path(), "cuda-*"), [new, old]);
    }
}
