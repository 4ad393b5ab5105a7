//! Where a libLLVM may be.

use std::cmp::Reverse;
use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Settings;

/// The first release whose IR has only opaque pointers.
pub(super) const OLDEST_VERSION: u32 = 15;

/// Anything smaller is a linker script that has the library's name.
const MIN_LIBRARY_BYTES: u64 = 1 << 20;

/// The libraries to try, best first: those of Rust's toolchains, then conda's and the system's.
pub(super) fn candidates(settings: &Settings) -> Vec<PathBuf> {
    let rustup = settings.rustup_home.iter();
    let toolchains = rustup.flat_map(|home| entries(&home.join("toolchains")));
    let (nightly, stable): (Vec<_>, Vec<_>) = toolchains
        .map(|toolchain| toolchain.join("lib"))
        .partition(|lib| lib.parent().is_some_and(|t| name(t).starts_with("nightly")));

    let conda = settings.conda_prefix.iter().map(|env| env.join("lib"));
    let multiarch = format!("/usr/lib/{ARCH}-linux-gnu");
    let system = [
        &multiarch,
        "/usr/lib64",
        "/usr/lib",
        "/usr/local/lib",
        "/opt/homebrew/opt/llvm/lib",
        "/usr/local/opt/llvm/lib",
    ];
    let others = conda.chain(system.map(PathBuf::from)).collect();
    let groups = [stable, nightly, others].into_iter();
    groups.flat_map(|folders| libraries(&folders)).collect()
}

/// The usable libraries in some folders, newest first.
pub(super) fn libraries(folders: &[PathBuf]) -> Vec<PathBuf> {
    let is_library = |path: &PathBuf| {
        let name = name(path);
        let is_llvm = name.starts_with("libLLVM.") || name.starts_with("libLLVM-");
        is_llvm
            && (name.contains(".so") || name.ends_with(".dylib"))
            && version(path).is_none_or(|version| version >= OLDEST_VERSION)
            && fs::metadata(path).is_ok_and(|file| file.len() >= MIN_LIBRARY_BYTES)
    };
    let files = folders.iter().flat_map(|folder| entries(folder));
    let mut found: Vec<_> = files.filter(is_library).collect();
    found.sort_by_cached_key(|path| (Reverse(version(path)), path.clone()));
    found
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let listing = fs::read_dir(folder).into_iter().flatten().flatten();
    listing.map(|entry| entry.path())
}

fn name(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

/// The first number in a name such as `libLLVM-15.so.1` or `libLLVM.so.22.1-rust-1.95.0`.
fn version(path: &Path) -> Option<u32> {
    let mut numbers = name(path).split(|c: char| !c.is_ascii_digit());
    numbers.find_map(|digits| digits.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toolchains_come_first_and_scripts_and_old_versions_not_at_all() {
        let home = tempfile::tempdir().unwrap();
        let add = |path: &str, bytes| {
            let path = home.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::File::create(&path).unwrap().set_len(bytes).unwrap();
            path
        };
        let big = MIN_LIBRARY_BYTES;
        let expected = [
            add("toolchains/stable/lib/libLLVM.so.22.1-rust-1.95.0", big),
            add("toolchains/1.80/lib/libLLVM-18-rust-1.80.0.so", big),
            add("toolchains/nightly-x/lib/libLLVM.so.23.1-rust-1.97.0", big),
            add("conda/lib/libLLVM.so.99.0", big),
        ];
        add("toolchains/stable/lib/libLLVM-22-rust-1.95.0.so", 42);
        add("toolchains/1.60/lib/libLLVM-14-rust-1.60.0.so", big);
        add("toolchains/stable/lib/libLLVMSPIRVLib.so.22", big);
        let settings = Settings {
            rustup_home: Some(home.path().into()),
            conda_prefix: Some(home.path().join("conda")),
            ..Settings::default()
        };
        let mut found = candidates(&settings);
        found.retain(|path| path.starts_with(&home));
        assert_eq!(found, expected);
    }
}
