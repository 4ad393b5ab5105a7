//! The wgpu back end, or in a build without it, errors that say how to get it.

#[cfg(feature = "wgpu")]
mod built {
    use std::sync::Arc;

    use warploom_hal::{Device, Result};
    pub use warploom_wgpu::{hardware_count, partition, source};

    pub fn open(ordinal: usize) -> Result<Arc<dyn Device>> {
        Ok(Arc::new(warploom_wgpu::WgpuDevice::open(ordinal)?))
    }
}

#[cfg(not(feature = "wgpu"))]
mod built {
    use std::sync::Arc;

    use warploom_hal::{Cut, Device, Error, Parts, Result, Share};

    const ABSENT: &str = "this program was built without wgpu; add `features = [\"wgpu\"]` to its dependency on `warploom`";

    pub fn hardware_count() -> usize {
        0
    }

    pub fn partition(_: usize, _: &[Share], _: Cut) -> Result<Parts> {
        Err(Error::Unavailable(ABSENT.to_owned()))
    }

    pub fn source(_: &warploom_ir::Kernel) -> String {
        format!("// {ABSENT}\n")
    }

    pub fn open(_: usize) -> Result<Arc<dyn Device>> {
        Err(Error::Unavailable(ABSENT.to_owned()))
    }
}

pub(crate) use built::{hardware_count, open, partition, source};
