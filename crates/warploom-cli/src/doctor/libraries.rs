//! Finds the libraries that Warploom opens at run time.

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use warploom::__private::Settings;
use warploom::Place;
use warploom_cpu::LlvmLibrary;
use warploom_cuda::survey;

use super::finding::{Finding, Verdict};
use super::loaded;
use crate::output::counted;

const VULKAN_LOADER: &str = "libvulkan.so.1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Library {
    Llvm,
    Cuda,
    Nvrtc,
    Vulkan,
    Wgpu,
}

impl Library {
    /// Elsewhere than on Linux, wgpu has Metal or DirectX and needs no Vulkan.
    pub fn of_this_system() -> impl Iterator<Item = Self> {
        let all = [
            Self::Llvm,
            Self::Cuda,
            Self::Nvrtc,
            Self::Vulkan,
            Self::Wgpu,
        ];
        all.into_iter()
            .filter(|&library| library != Self::Vulkan || cfg!(target_os = "linux"))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Llvm => "libLLVM",
            Self::Cuda => "libcuda",
            Self::Nvrtc => "NVRTC",
            Self::Vulkan => "Vulkan",
            Self::Wgpu => "wgpu",
        }
    }

    pub fn examine(self) -> Result<Finding> {
        let settings = Settings::from_environment()?;
        Ok(match self {
            Self::Llvm => match LlvmLibrary::find(&settings.cpu) {
                Ok(llvm) => found(llvm.version, Some(llvm.path)),
                Err(why) => Finding::new(Verdict::Missing, why),
            },
            Self::Cuda => cuda(),
            Self::Nvrtc => nvrtc(&settings.cuda),
            Self::Vulkan => vulkan(),
            Self::Wgpu => wgpu(),
        })
    }
}

fn found(version: impl Display, file: Option<PathBuf>) -> Finding {
    let at = file.map(|file| format!(", at {}", file.display()));
    Finding::new(
        Verdict::Ok,
        format_args!("{version}{}", at.unwrap_or_default()),
    )
}

fn with_places(mut finding: Finding, count: usize, place: fn(usize) -> Place) -> Finding {
    finding
        .places
        .extend((0..count).map(|number| place(number).to_string()));
    finding
}

fn cuda() -> Finding {
    let driver = survey::driver_version().and_then(|v| Ok((v, warploom_cuda::gpu_count()?)));
    match (driver, loaded::file_of("libcuda.so")) {
        (Ok(((major, minor), gpus)), file) => {
            let shown = format!("CUDA {major}.{minor} with {}", counted(gpus, "GPU"));
            match gpus {
                0 => found(shown, file).and("check `nvidia-smi` and CUDA_VISIBLE_DEVICES"),
                _ => with_places(found(shown, file), gpus, Place::cuda),
            }
        }
        (Err(why), Some(file)) => {
            Finding::new(Verdict::Failed, why).and(format_args!("it is at {}", file.display()))
        }
        (Err(why), None) => Finding::new(Verdict::Missing, why),
    }
}

fn nvrtc(settings: &warploom_cuda::Settings) -> Finding {
    match survey::nvrtc(settings) {
        Ok(nvrtc) => {
            let ((major, minor), path) = (nvrtc.version(), nvrtc.path());
            let file = match path.is_absolute() {
                true => Some(path.to_owned()),
                false => loaded::file_of(&path.to_string_lossy()),
            };
            found(format_args!("{major}.{minor}"), file)
        }
        // If a GPU needs it, that place fails.
        Err(why) => Finding::new(Verdict::Missing, why),
    }
}

fn vulkan() -> Finding {
    type GetVersion = unsafe extern "system" fn(*mut u32) -> i32;

    // SAFETY: a library with the loader's name is the loader, which wgpu opens too.
    let Ok(loader) = (unsafe { libloading::Library::new(VULKAN_LOADER) }) else {
        let advice = format!(
            "no Vulkan loader: looked for {VULKAN_LOADER} on the loader's path; install the package \
             `libvulkan1` or `vulkan-loader`"
        );
        return Finding::new(Verdict::Missing, advice);
    };
    // Only a loader for Vulkan 1.0 lacks the function.
    let mut version = 1 << 22;
    // SAFETY: the type is that in `vulkan_core.h`, and the library is open.
    unsafe {
        if let Ok(get_version) = loader.get::<GetVersion>("vkEnumerateInstanceVersion") {
            get_version(&raw mut version);
        }
    }
    let (major, minor, patch) = (version >> 22 & 0x7f, version >> 12 & 0x3ff, version & 0xfff);
    found(
        format_args!("{major}.{minor}.{patch}"),
        loaded::file_of("libvulkan.so"),
    )
}

fn wgpu() -> Finding {
    if let Err(why) = warploom_wgpu::adapter(0) {
        return Finding::new(Verdict::Missing, why);
    }
    let count = warploom_wgpu::adapter_count();
    let shown = format!(
        "{}, for programs with the `wgpu` feature",
        counted(count, "adapter")
    );
    with_places(Finding::new(Verdict::Ok, shown), count, Place::wgpu)
}
