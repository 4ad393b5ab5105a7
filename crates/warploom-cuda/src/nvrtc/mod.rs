//! Finds NVIDIA's run-time compiler and turns kernels into cubins with it.

mod cache;
mod library;
mod search;

use std::path::{Path, PathBuf};

use warploom_hal::{Error, Result};
use warploom_ir::Kernel;

use crate::{Settings, source};
use cache::KEY_START;
pub use cache::{Cache, CacheFile};
use library::{Library, Version};

/// Floats are IEEE's, and only what the IR has fused is fused.
const OPTIONS: [&str; 7] = [
    "--std=c++17",
    "--fmad=false",
    "--ftz=false",
    "--prec-div=true",
    "--prec-sqrt=true",
    "--generate-line-info",
    "--disable-warnings",
];

const FOREIGN_OPTIONS: [&str; 2] = ["--std=c++17", "--generate-line-info"];

const OLDEST_MAJOR: u32 = 12;

/// CUDA 13 dropped the GPUs before this one.
const OLDEST_SM_OF_13: u32 = 75;

/// A GPU, and the driver that must load cubins for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub sm: u32,
    pub driver_major: u32,
}

/// NVRTC, and the disk cache in front of it. It needs neither a GPU nor a driver.
#[derive(Debug)]
pub struct Nvrtc {
    path: PathBuf,
    library: Library,
    cache: Option<Cache>,
}

impl Nvrtc {
    /// Opens the first NVRTC 12 or 13 that `settings` lead to.
    pub fn open(settings: &Settings) -> Result<Self> {
        Self::open_for(settings, None)
    }

    /// Opens the first that also suits `target`.
    pub(crate) fn open_for(settings: &Settings, target: Option<Target>) -> Result<Self> {
        let candidates: Box<dyn Iterator<Item = PathBuf>> = match &settings.nvrtc {
            Some(path) => Box::new(search::named_by(path).into_iter()),
            None => Box::new(search::everywhere(&settings.prefixes)),
        };
        let mut rejected = Vec::new();
        for path in candidates {
            let reason = match Library::open(&path) {
                Ok(library) => match objection(library.version, &library.architectures, target) {
                    Some(objection) => format!("{} {objection}", path.display()),
                    None => {
                        let cache = settings.cache_dir.as_deref().map(Cache::under);
                        return Ok(Self {
                            path,
                            library,
                            cache,
                        });
                    }
                },
                // A bare name is only a guess at what the loader has.
                Err(_) if path.is_relative() => continue,
                Err(reason) => reason,
            };
            if !rejected.contains(&reason) {
                rejected.push(reason);
            }
        }
        Err(not_found(settings, target, &rejected))
    }

    /// The library's file, or its bare name if the loader found it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The major and minor version.
    pub fn version(&self) -> (u32, u32) {
        (self.library.version.major, self.library.version.minor)
    }

    /// Compiles a valid kernel to a cubin for a GPU such as `90`, or finds it in the cache.
    pub fn compile(&self, kernel: &Kernel, sm: u32) -> Result<Vec<u8>> {
        self.compile_ours(&source(kernel), sm)
    }

    /// Compiles C++ that this crate wrote.
    pub(crate) fn compile_ours(&self, source: &str, sm: u32) -> Result<Vec<u8>> {
        self.compile_with(self.cache.as_ref(), source, &OPTIONS, sm)
    }

    /// Compiles a user's C++, which has no NUL, with CUDA's usual arithmetic.
    pub(crate) fn compile_foreign(&self, source: &str, sm: u32) -> Result<Vec<u8>> {
        // A header could change while the key stays the same.
        let includes = |line: &str| {
            let directive = line.trim_start().strip_prefix('#');
            directive.is_some_and(|directive| directive.trim_start().starts_with("include"))
        };
        let cache = (self.cache.as_ref()).filter(|_| !source.lines().any(includes));
        self.compile_with(cache, source, &FOREIGN_OPTIONS, sm)
    }

    fn compile_with(
        &self,
        cache: Option<&Cache>,
        source: &str,
        options: &[&str],
        sm: u32,
    ) -> Result<Vec<u8>> {
        let architecture = format!("--gpu-architecture=sm_{sm}");
        let options = [&[architecture.as_str()], options].concat();
        let Some(cache) = cache else {
            return self.library.compile(source, &options);
        };
        let (version, flags) = (self.library.version, options.join(" "));
        let key = format!("{KEY_START}{version} {flags}\n{source}");
        if let Some(cubin) = cache.get(&key) {
            return Ok(cubin);
        }
        let cubin = self.library.compile(source, &options)?;
        // If the cache cannot be written, the next run compiles again.
        let _ = cache.put(&key, &cubin);
        Ok(cubin)
    }
}

/// Why a copy of NVRTC will not do, if it will not.
fn objection(version: Version, architectures: &[u32], target: Option<Target>) -> Option<String> {
    let problem = match target {
        _ if version.major < OLDEST_MAJOR => format!("older than {OLDEST_MAJOR}"),
        Some(Target { driver_major, .. }) if version.major > driver_major => {
            format!("newer than the driver's CUDA {driver_major}")
        }
        Some(Target { sm, .. }) if !architectures.contains(&sm) => format!("which lacks sm_{sm}"),
        _ => return None,
    };
    Some(format!("is version {version}, {problem}"))
}

fn not_found(settings: &Settings, target: Option<Target>, rejected: &[String]) -> Error {
    let names = search::NAMES.join(" or ");
    let looked = match &settings.nvrtc {
        Some(path) => format!("at {}, which WARPLOOM_NVRTC names", path.display()),
        None => format!(
            "on the loader's path, and in toolkits, conda environments and pip wheels under \
             CUDA_HOME, CUDA_PATH, CONDA_PREFIX, VIRTUAL_ENV, ~/.local, the folders of PATH, {}",
            search::SYSTEM_PREFIXES.join(", ")
        ),
    };
    let rejected: String = rejected.iter().map(|why| format!(" ({why})")).collect();
    let wheel = match target {
        Some(target) if target.driver_major < 13 || target.sm < OLDEST_SM_OF_13 => {
            "nvidia-cuda-nvrtc-cu12"
        }
        _ => "nvidia-cuda-nvrtc",
    };
    Error::Unavailable(format!(
        "no usable NVRTC: looked for {names} {looked}{rejected}; get it with `pip install {wheel}` \
         or a CUDA toolkit, or set WARPLOOM_NVRTC to the library or its folder"
    ))
}

#[cfg(test)]
mod tests {
    use warploom_testkit::{Need, skip};

    use super::*;

    impl Nvrtc {
        pub(crate) fn for_test() -> Option<Self> {
            let settings = Settings {
                nvrtc: std::env::var_os("WARPLOOM_NVRTC").map(PathBuf::from),
                ..Settings::default()
            };
            let opened = Self::open(&settings);
            opened.inspect_err(|why| skip(Need::Nvrtc, why)).ok()
        }
    }

    fn target(sm: u32, driver_major: u32) -> Option<Target> {
        Some(Target { sm, driver_major })
    }

    #[test]
    fn a_copy_must_suit_the_gpu_and_the_driver() {
        let judge = |major, target| objection(Version { major, minor: 1 }, &[75, 90], target);
        assert_eq!(judge(13, None), None);
        assert_eq!(judge(13, target(90, 13)), None);
        assert_eq!(judge(12, target(90, 13)), None);
        assert_eq!(judge(11, None).unwrap(), "is version 11.1, older than 12");
        assert_eq!(
            judge(13, target(90, 12)).unwrap(),
            "is version 13.1, newer than the driver's CUDA 12"
        );
        assert_eq!(
            judge(13, target(70, 13)).unwrap(),
            "is version 13.1, which lacks sm_70"
        );
    }

    #[test]
    fn the_advice_names_a_wheel_that_would_work() {
        let advice = |target| not_found(&Settings::default(), target, &[]).to_string();
        assert!(advice(target(90, 13)).contains("`pip install nvidia-cuda-nvrtc`"));
        assert!(advice(target(90, 12)).contains("`pip install nvidia-cuda-nvrtc-cu12`"));
        assert!(advice(target(70, 13)).contains("`pip install nvidia-cuda-nvrtc-cu12`"));
    }
}
