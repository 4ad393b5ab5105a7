//! Checks the `WARPLOOM_*` variables, as far as can be with the code that reads them.

use std::path::Path;
use std::{env, fs, io};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use warploom::__private::Settings;
use warploom::{Context, Place, Scope};
use warploom_cpu::LlvmLibrary;

use super::finding::{Finding, Verdict};

macro_rules! settings {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Setting {
            $($variant,)*
        }

        impl Setting {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

settings! {
    Place = "WARPLOOM_PLACE",
    Mode = "WARPLOOM_MODE",
    MemoryLimit = "WARPLOOM_MEMORY_LIMIT",
    Dot = "WARPLOOM_DOT",
    Trace = "WARPLOOM_TRACE",
    CheckSeed = "WARPLOOM_CHECK_SEED",
    CheckMemory = "WARPLOOM_CHECK_MEMORY",
    CheckProfile = "WARPLOOM_CHECK_PROFILE",
    Print = "WARPLOOM_PRINT",
    Workers = "WARPLOOM_WORKERS",
    GreenContextSize = "WARPLOOM_GREEN_CONTEXT_SIZE",
    Llvm = "WARPLOOM_LLVM",
    Nvrtc = "WARPLOOM_NVRTC",
    CacheDir = "WARPLOOM_CACHE_DIR",
}

impl Setting {
    /// Those that are set. An empty variable counts as unset.
    pub fn given() -> Vec<Self> {
        let is_set = |setting: &Self| env::var_os(setting.name()).is_some_and(|v| !v.is_empty());
        Self::ALL.iter().copied().filter(is_set).collect()
    }

    /// The doctor's own kernels have no business in the user's trace, or on the screen.
    pub fn asks_for_output(self) -> bool {
        matches!(
            self,
            Self::Dot | Self::Trace | Self::Print | Self::CheckProfile
        )
    }

    /// Checks it, in a process that has no other setting.
    pub fn examine(self) -> Finding {
        let value = env::var_os(self.name()).unwrap_or_default();
        match self.check(Path::new(&value)) {
            Ok(()) => Finding::new(Verdict::Ok, value.display()),
            Err(error) => Finding::new(Verdict::Failed, super::reason(&error))
                .and("the checks below go without it"),
        }
    }

    fn check(self, value: &Path) -> Result<()> {
        match self {
            // A context would write over the file.
            Self::Dot | Self::Trace => {
                can_write(value).with_context(|| format!("cannot write {}", value.display()))?
            }
            Self::CacheDir => {
                let nearest = value.ancestors().find(|path| path.exists());
                if let Some(path) = nearest {
                    ensure!(path.is_dir(), "{} is not a folder", path.display());
                }
            }
            Self::Llvm => drop(LlvmLibrary::find(&Settings::from_environment()?.cpu)?),
            Self::Nvrtc => drop(warploom_cuda::survey::nvrtc(
                &Settings::from_environment()?.cuda,
            )?),
            Self::GreenContextSize => {
                // The CPU may be too small for the size, which is no fault of the setting.
                if let Err(error) = Place::cpu().left_over(Scope::GreenContext) {
                    ensure!(!error.to_string().contains(self.name()), error);
                }
            }
            // Whether it opens depends on other settings, and is the last check of all.
            Self::Place => drop(value.to_string_lossy().parse::<Place>()?),
            Self::Mode
            | Self::MemoryLimit
            | Self::CheckSeed
            | Self::CheckMemory
            | Self::CheckProfile
            | Self::Print
            | Self::Workers => drop(Context::builder().place(Place::cpu_interp()).build()?),
        }
        Ok(())
    }
}

/// The variables that look like settings and are not, such as misspelt ones.
pub fn unknown() -> Vec<String> {
    let is_known = |name: &str| Setting::ALL.iter().any(|setting| setting.name() == name);
    let names = env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
    let mut names = Vec::from_iter(names.filter(|n| n.starts_with("WARPLOOM_") && !is_known(n)));
    names.sort();
    names
}

/// Leaves the file as it was, or absent.
fn can_write(path: &Path) -> io::Result<()> {
    match path.metadata() {
        Ok(found) if found.is_file() => fs::File::options().write(true).open(path).map(drop),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(_) => fs::File::create_new(path).and_then(|file| {
            drop(file);
            fs::remove_file(path)
        }),
    }
}
