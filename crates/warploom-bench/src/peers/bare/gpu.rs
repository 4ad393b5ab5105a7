//! The driver's objects that the bare kernels need.

use std::ffi::{CStr, c_void};
use std::sync::atomic::AtomicU64;
use std::{ptr, slice};

use anyhow::Result;
use cudarc::driver::result::{self as driver, device, module, stream};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use super::nvrtc;

pub const SOURCE: &str = include_str!("kernels.cu");

/// The kernels, a stream, and zeroed words on the device and on the host. It stays on its own thread.
pub struct Gpu {
    module: sys::CUmodule,
    stream: sys::CUstream,
    pub device_words: sys::CUdeviceptr,
    device_bytes: usize,
    /// With unified addressing, a kernel knows them by the same address.
    pub host_words: *mut AtomicU64,
    host_len: usize,
}

/// One of the kernels of a [`Gpu`].
#[derive(Clone, Copy)]
pub struct Function(sys::CUfunction);

impl Gpu {
    /// Warploom has opened this GPU.
    pub fn open(ordinal: usize, device_len: usize, host_len: usize) -> Result<Self> {
        let device = device::get(ordinal as i32)?;
        let (device_bytes, host_bytes) = (device_len * 8, host_len * 8);
        // SAFETY: each handle comes from the driver, the cubin from NVRTC, and `host_words` has `host_len`.
        let gpu = unsafe {
            driver::ctx::set_current(driver::primary_ctx::retain(device)?)?;
            let [major, minor] = [
                Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            ]
            .map(|attribute| device::get_attribute(device, attribute));
            let mut version = 0;
            sys::cuDriverGetVersion(&mut version).result()?;
            let cubin = nvrtc::compile(SOURCE, major? * 10 + minor?, version / 1000)?;
            let host_words = driver::malloc_host(host_bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            host_words.cast::<u64>().write_bytes(0, host_len);
            Self {
                module: module::load_data(cubin.as_ptr().cast())?,
                stream: stream::create(stream::StreamKind::NonBlocking)?,
                device_words: driver::malloc_sync(device_bytes)?,
                device_bytes,
                host_words: host_words.cast(),
                host_len,
            }
        };
        gpu.clear_device_words()?;
        Ok(gpu)
    }

    pub fn function(&self, name: &CStr) -> Result<Function> {
        // SAFETY: the module is loaded.
        let function = unsafe { module::get_function(self.module, name.to_owned()) };
        Ok(Function(function?))
    }

    pub fn mapped(&self) -> &[AtomicU64] {
        // SAFETY: they are initialised and last as long as `self`, and kernels access whole words.
        unsafe { slice::from_raw_parts(self.host_words, self.host_len) }
    }

    pub fn clear_device_words(&self) -> Result<()> {
        // SAFETY: that is the allocation's size, and all that uses it is on this stream.
        unsafe { driver::memset_d8_async(self.device_words, 0, self.device_bytes, self.stream)? };
        Ok(())
    }

    /// Several blocks are launched cooperatively, so that all run at once.
    ///
    /// # Safety
    ///
    /// The function is this `Gpu`'s and has these parameters. In this shape it stays within the words.
    pub unsafe fn launch(
        &self,
        Function(function): Function,
        [blocks, threads]: [u32; 2],
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let launch = match blocks {
            1 => driver::launch_kernel,
            _ => driver::launch_cooperative_kernel,
        };
        let (grid, block) = ((blocks, 1, 1), (threads, 1, 1));
        // SAFETY: the caller vouches for it, and the words are freed only after the stream has ended.
        unsafe { launch(function, grid, block, 0, self.stream, arguments)? };
        Ok(())
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lasts as long as `self`.
        unsafe { stream::synchronize(self.stream)? };
        Ok(())
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // Each kernel ends by itself, even if the host has given up on it.
        if self.synchronize().is_ok() {
            // SAFETY: nothing uses them any more.
            unsafe {
                let _ = stream::destroy(self.stream);
                let _ = module::unload(self.module);
                let _ = driver::free_sync(self.device_words);
                let _ = driver::free_host(self.host_words.cast());
            }
        }
    }
}

/// The driver only reads an argument.
pub fn argument<T>(value: &T) -> *mut c_void {
    ptr::from_ref(value).cast_mut().cast()
}

/// Whether this GPU, which Warploom has opened, is the emulator's.
pub fn is_emulated(ordinal: usize) -> Result<bool> {
    Ok(device::get_name(device::get(ordinal as i32)?)? == "Emulated GPU")
}
