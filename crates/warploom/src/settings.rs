//! The one module that reads the environment. An empty variable counts as unset.

use std::env;
use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use warploom_cpu::CheckSettings;

use crate::{Error, ErrorKind, Language, Mode, Place, Result};

pub(crate) const DOT: &str = "WARPLOOM_DOT";
pub(crate) const TRACE: &str = "WARPLOOM_TRACE";

/// What the environment asks of each back end.
#[derive(Clone, Debug)]
pub struct Settings {
    /// For `cpu`, `cpu-interp` and `check`.
    pub cpu: warploom_cpu::Settings,
    /// For `cuda:N`.
    pub cuda: warploom_cuda::Settings,
}

impl Settings {
    /// Reads the environment.
    pub fn from_environment() -> Result<Self> {
        let home = env::home_dir();
        let in_home = |folder| home.as_ref().map(|home| home.join(folder));
        let programs = variable("PATH").unwrap_or_default();
        let installations = env::split_paths(&programs)
            .filter_map(|bin| bin.parent().filter(|p| p.is_absolute()).map(Path::to_owned));
        let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"];
        let prefixes = (named.into_iter().filter_map(path))
            .chain(in_home(".local"))
            .chain(installations)
            .collect();
        let user_cache = path("XDG_CACHE_HOME").or_else(|| in_home(".cache"));
        Ok(Self {
            cpu: warploom_cpu::Settings {
                llvm: path("WARPLOOM_LLVM"),
                rustup_home: path("RUSTUP_HOME").or_else(|| in_home(".rustup")),
                conda_prefix: path("CONDA_PREFIX"),
                workers: count("WARPLOOM_WORKERS")?,
                check: CheckSettings::default(),
            },
            cuda: warploom_cuda::Settings {
                nvrtc: path("WARPLOOM_NVRTC"),
                prefixes,
                nvtx_injection: path("NVTX_INJECTION64_PATH"),
                cache_dir: path("WARPLOOM_CACHE_DIR").or(user_cache.map(|c| c.join("warploom"))),
            },
        })
    }
}

/// The place that `WARPLOOM_PLACE` names.
pub(crate) fn place() -> Result<Option<Place>> {
    parsed("WARPLOOM_PLACE")
}

/// The language in which `WARPLOOM_PRINT` asks for each kernel to be shown.
pub(crate) fn print() -> Result<Option<Language>> {
    parsed("WARPLOOM_PRINT")
}

/// The mode that `WARPLOOM_MODE` names.
pub(crate) fn mode() -> Result<Option<Mode>> {
    parsed("WARPLOOM_MODE")
}

/// The bytes that `WARPLOOM_MEMORY_LIMIT` allows each device.
pub(crate) fn memory_limit() -> Result<Option<usize>> {
    size("WARPLOOM_MEMORY_LIMIT")
}

/// The bytes that `WARPLOOM_CHECK_MEMORY` allows the checker for one launch.
pub(crate) fn check_memory() -> Result<Option<usize>> {
    size("WARPLOOM_CHECK_MEMORY")
}

/// The seed that `WARPLOOM_CHECK_SEED` gives the checker's schedule.
pub(crate) fn check_seed() -> Result<Option<u64>> {
    let parse = |seed: &str| seed.parse().ok();
    read("WARPLOOM_CHECK_SEED", parse, "a whole number below 2^64")
}

/// Whether `WARPLOOM_CHECK_PROFILE` asks for the checker's profile to be shown.
pub(crate) fn check_profile() -> Result<bool> {
    let parse = |switch: &str| ["0", "1"].contains(&switch).then_some(switch == "1");
    Ok(read("WARPLOOM_CHECK_PROFILE", parse, "0 or 1")?.unwrap_or(false))
}

/// The SMs that `WARPLOOM_GREEN_CONTEXT_SIZE` gives each green context.
pub(crate) fn green_context_size() -> Result<Option<NonZero<u16>>> {
    count("WARPLOOM_GREEN_CONTEXT_SIZE")
}

/// The file for a picture of the task graph.
pub(crate) fn dot() -> Option<PathBuf> {
    path(DOT)
}

/// The file for a timeline.
pub(crate) fn trace() -> Option<PathBuf> {
    path(TRACE)
}

fn parsed<T: FromStr<Err = Error>>(name: &str) -> Result<Option<T>> {
    let parse = |value: OsString| {
        let value = value.to_string_lossy().parse::<T>();
        value.map_err(|error| Error::new(error.kind(), format!("{name}: {error}")))
    };
    variable(name).map(parse).transpose()
}

fn count(name: &str) -> Result<Option<NonZero<u16>>> {
    read(name, |count| count.parse().ok(), "a number from 1 to 65535")
}

fn size(name: &str) -> Result<Option<usize>> {
    let parse = |size: &str| Some(parse_size::parse_size(size).ok()? as usize);
    read(name, parse, "a size such as `65536`, `500MB` or `2GiB`")
}

fn read<T>(name: &str, parse: fn(&str) -> Option<T>, wanted: &str) -> Result<Option<T>> {
    let parse = |value: OsString| {
        let value = value.to_string_lossy();
        let message = || format!("{name} is `{value}`; give {wanted}");
        parse(value.trim()).ok_or_else(|| Error::new(ErrorKind::InvalidInput, message()))
    };
    variable(name).map(parse).transpose()
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn path(name: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from)
}
