//! The one module that reads the environment. An empty variable counts as unset.

use std::env;
use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::{Error, ErrorKind, Language, Mode, Place, Result};

pub(crate) const DOT: &str = "WARPLOOM_DOT";
pub(crate) const TRACE: &str = "WARPLOOM_TRACE";

/// What the environment asks of each back end.
#[derive(Clone, Debug)]
pub struct Settings {
    /// For `cpu` and `cpu-interp`.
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
    let parse = |size: OsString| {
        let size = size.to_string_lossy();
        let bytes = parse_size::parse_size(size.trim()).map(|bytes| bytes as usize);
        bytes.map_err(|_| {
            let message = format!(
                "WARPLOOM_MEMORY_LIMIT is `{size}`; give a size such as `65536`, `500MB` or `2GiB`"
            );
            Error::new(ErrorKind::InvalidInput, message)
        })
    };
    variable("WARPLOOM_MEMORY_LIMIT").map(parse).transpose()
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
    let parse = |count: OsString| {
        let count = count.to_string_lossy();
        count.trim().parse().map_err(|_| {
            let message = format!("{name} is `{count}`; give a number from 1 to 65535");
            Error::new(ErrorKind::InvalidInput, message)
        })
    };
    variable(name).map(parse).transpose()
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn path(name: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from)
}
