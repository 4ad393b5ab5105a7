//! `warploom cache`.

use std::{fs, io};

use anyhow::{Context, Result, bail};
use warploom::__private::Settings;
use warploom_cuda::{Cache, CacheFile};

use crate::output::{Output, counted, size};

pub fn show(out: &mut Output) -> Result<()> {
    let cache = locate()?;
    let tally = Tally::of(&cache, Ok)?;
    out.line(format_args!("folder   {}", cache.folder().display()))?;
    out.line(format_args!("kernels  {}", tally.files))?;
    out.line(format_args!("size     {}", size(tally.bytes)))?;
    tally.or_fail("left out")
}

pub fn clear(out: &mut Output) -> Result<()> {
    let cache = locate()?;
    let tally = Tally::of(&cache, |file| match fs::remove_file(&file.path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot delete {}", file.path.display()))
        }
        _ => Ok(file),
    })?;
    out.line(format_args!(
        "deleted {} ({}) from {}",
        counted(tally.files, "kernel"),
        size(tally.bytes),
        cache.folder().display()
    ))?;
    tally.or_fail("could not delete")
}

fn locate() -> Result<Cache> {
    let root = Settings::from_environment()?.cuda.cache_dir;
    let root = root.context("there is no home folder, and so no cache; set WARPLOOM_CACHE_DIR")?;
    Ok(Cache::under(&root))
}

/// How an action went on the cache's files. One that fails does not stop the rest.
#[derive(Default)]
struct Tally {
    files: usize,
    bytes: u64,
    errors: Vec<anyhow::Error>,
}

impl Tally {
    fn of(cache: &Cache, action: impl Fn(CacheFile) -> Result<CacheFile>) -> Result<Self> {
        let files = (cache.files())
            .with_context(|| format!("cannot read the cache at {}", cache.folder().display()))?;
        let mut tally = Self::default();
        for file in files {
            match file.map_err(Into::into).and_then(&action) {
                Ok(file) => {
                    tally.files += 1;
                    tally.bytes += file.bytes;
                }
                Err(error) => tally.errors.push(error),
            }
        }
        Ok(tally)
    }

    fn or_fail(self, fate: &str) -> Result<()> {
        let Some(first) = self.errors.first() else {
            return Ok(());
        };
        bail!("{fate} {}: {first:#}", counted(self.errors.len(), "file"))
    }
}
