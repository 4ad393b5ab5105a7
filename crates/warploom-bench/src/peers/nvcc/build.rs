//! Runs `nvcc`, and keeps what it builds, since CUDASTF takes minutes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs};

use anyhow::{Context as _, Result, ensure};

use super::Source;

/// Assertions would slow CUDASTF's submissions.
const FLAGS: [&str; 3] = ["-std=c++17", "-O3", "-DNDEBUG"];
const CCCL_VERSION: &str = "cuda/std/__cccl/version.h";

/// All that decides what a program's bytes are.
#[derive(Clone, Hash)]
pub struct Recipe {
    pub nvcc: PathBuf,
    pub sources: &'static [Source],
    pub flags: &'static [&'static str],
    /// An include folder that goes before the toolkit's.
    pub cccl: Option<PathBuf>,
    /// The architecture, such as 90.
    pub sm: i32,
}

impl Recipe {
    /// Gives the program's path.
    pub fn build(&self, cache: &Path) -> Result<PathBuf> {
        let (main, key) = (self.sources[0].0, self.key()?);
        let name = format!("{}-{key:016x}", main.trim_end_matches(".cu"));
        let program = std::path::absolute(cache)?.join(name);
        let lock = lock_of(key);
        let _alone = lock.lock().unwrap_or_else(PoisonError::into_inner);
        if program.is_file() {
            return Ok(program);
        }

        let folder = fs::create_dir_all(cache).and_then(|()| tempfile::tempdir_in(cache));
        let folder = folder.with_context(|| {
            let cache = cache.display();
            format!("cannot build in {cache}; WARPLOOM_CACHE_DIR names another folder")
        })?;
        for (name, text) in self.sources {
            fs::write(folder.path().join(name), text)?;
        }
        writeln!(io::stderr(), "building {main} as {}", program.display())?;
        self.run_nvcc(&self.arguments(), folder.path())?;
        // It gets its name last, so that another process never runs half of it.
        fs::rename(folder.path().join("a.out"), &program)?;
        Ok(program)
    }

    fn arguments(&self) -> Vec<OsString> {
        let architecture = format!("-arch=sm_{}", self.sm);
        let words = [self.sources[0].0, &architecture];
        let words = words.iter().chain(&FLAGS).chain(self.flags);
        let include = (self.cccl.iter()).flat_map(|folder| ["-I".into(), folder.into()]);
        words.map(OsString::from).chain(include).collect()
    }

    fn key(&self) -> Result<u64> {
        let nvcc_version = self.run_nvcc(&["--version".into()], Path::new("."))?;
        let cccl_version = (self.cccl.as_ref()).map(|cccl| fs::read(cccl.join(CCCL_VERSION)).ok());
        let more_flags = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"].map(env::var_os);
        let mut hasher = DefaultHasher::new();
        (self, FLAGS, nvcc_version, cccl_version, more_flags).hash(&mut hasher);
        Ok(hasher.finish())
    }

    /// Gives its standard output.
    fn run_nvcc(&self, arguments: &[OsString], folder: &Path) -> Result<Vec<u8>> {
        let mut nvcc = Command::new(&self.nvcc);
        let output = nvcc.args(arguments).current_dir(folder).output();
        let output = output.with_context(|| format!("cannot run {}", self.nvcc.display()))?;
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "nvcc failed: {}", log.trim_end());
        Ok(output.stdout)
    }
}

/// Threads that want the same program build it once, and others side by side.
fn lock_of(key: u64) -> Arc<Mutex<()>> {
    static LOCKS: Mutex<BTreeMap<u64, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
    let mut locks = LOCKS.lock().unwrap_or_else(PoisonError::into_inner);
    locks.entry(key).or_default().clone()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Its program is its source, and it counts its builds in a file beside itself.
    const COMPILER: &str = r#"#!/bin/sh
        if [ "$1" = --version ]; then exec cat "$0.version"; fi
        echo >> "$0.builds"
        if grep -q wrong "$1"; then echo "$1 is wrong" >&2; exit 1; fi
        cp "$1" a.out"#;

    #[test]
    fn a_program_is_built_again_only_if_its_recipe_changes() {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| folder.path().join(name);
        fs::write(file("script"), COMPILER).unwrap();
        fs::write(file("nvcc.version"), "13.0").unwrap();
        // A file that this process has written may still be open in another test's child.
        let mut install = Command::new("install");
        install.arg(file("script")).arg(file("nvcc"));
        assert!(install.status().unwrap().success());
        let first = Recipe {
            nvcc: file("nvcc"),
            sources: &[("one.cu", "text"), ("one.h", "header")],
            flags: &[],
            cccl: None,
            sm: 90,
        };
        let builds_after = |change: fn(&mut Recipe)| {
            let mut recipe = first.clone();
            change(&mut recipe);
            assert_eq!(fs::read(recipe.build(&file("cache"))?)?, b"text");
            anyhow::Ok(fs::read(file("nvcc.builds"))?.len())
        };

        let changes: [fn(&mut Recipe); 6] = [
            |_| (),
            |_| (),
            |recipe| recipe.sources = &[("one.cu", "text"), ("one.h", "other")],
            |recipe| recipe.flags = &["-G"],
            |recipe| recipe.sm = 80,
            |_| (),
        ];
        let builds = changes.map(|change| builds_after(change).unwrap());
        assert_eq!(builds, [1, 1, 2, 3, 4, 4]);
        fs::write(file("nvcc.version"), "13.1").unwrap();
        assert_eq!(builds_after(|_| ()).unwrap(), 5);

        let error = builds_after(|recipe| recipe.sources = &[("one.cu", "wrong")]).unwrap_err();
        assert_eq!(error.to_string(), "nvcc failed: one.cu is wrong");
        assert_eq!(fs::read_dir(file("cache")).unwrap().count(), 5);
    }
}
