//! The memory through which the kernels of `actors.cu` talk, and their launches.

use std::ffi::{CStr, c_void};
use std::slice;
use std::sync::atomic::AtomicU64;

use anyhow::Result;
use cudarc::driver::result as driver;

use super::gpu::{Buffer, Function, Gpu};

pub const SOURCE: &str = concat!(include_str!("mix.cu"), include_str!("actors.cu"));

/// One kernel, and zeroed words on the device and on the host.
pub struct Words {
    pub gpu: Gpu,
    function: Function,
    pub device: Buffer,
    pub host: *mut AtomicU64,
    host_len: usize,
}

impl Words {
    pub fn open(ordinal: usize, kernel: &CStr, device_len: usize, host_len: usize) -> Result<Self> {
        let mut gpu = Gpu::open(ordinal, SOURCE)?;
        Ok(Self {
            function: gpu.function(kernel)?,
            device: gpu.upload(&vec![0; device_len * size_of::<u64>()])?,
            host: gpu.map(host_len * size_of::<u64>())?.cast(),
            host_len,
            gpu,
        })
    }

    pub fn mapped(&self) -> &[AtomicU64] {
        // SAFETY: they are initialised and last as long as `self`, and kernels access whole words.
        unsafe { slice::from_raw_parts(self.host, self.host_len) }
    }

    pub fn clear_device(&self) -> Result<()> {
        self.gpu.clear(0)
    }

    /// Several blocks are launched cooperatively, so that all run at once.
    ///
    /// # Safety
    ///
    /// The kernel has these parameters. In this shape it stays within the words.
    pub unsafe fn launch(
        &self,
        [blocks, threads]: [u32; 2],
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let launch = match blocks {
            1 => driver::launch_kernel,
            _ => driver::launch_cooperative_kernel,
        };
        let (grid, block) = ((blocks, 1, 1), (threads, 1, 1));
        // SAFETY: the caller vouches for it, and the words are freed only after the stream has ended.
        unsafe { launch(self.function.0, grid, block, 0, self.gpu.stream, arguments)? };
        Ok(())
    }
}
