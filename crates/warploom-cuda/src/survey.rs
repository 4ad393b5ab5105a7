//! Says what this machine has, without opening a device.

use warploom_hal::Result;

use crate::driver::{Driver, Gpu};
use crate::nvrtc::Target;
use crate::{Nvrtc, Settings};

/// The major and minor version of CUDA that the driver supports.
pub fn driver_version() -> Result<(u32, u32)> {
    Ok(Driver::get()?.version)
}

/// A GPU's model and compute capability.
pub fn model(ordinal: usize) -> Result<String> {
    let gpu = Gpu::find(Driver::get()?, ordinal)?;
    Ok(format!("{}, sm_{}", gpu.name()?, gpu.sm))
}

/// The NVRTC that the first usable GPU gets, or with no such GPU, the first that is found.
pub fn nvrtc(settings: &Settings) -> Result<Nvrtc> {
    let target = Driver::get().ok().and_then(|driver| {
        let gpu = (0..driver.gpus).find_map(|ordinal| Gpu::find(driver, ordinal).ok())?;
        Some(Target {
            sm: gpu.sm,
            driver_major: driver.version.0,
        })
    });
    Nvrtc::open_for(settings, target)
}
