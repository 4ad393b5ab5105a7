//! The driver's objects that the bare kernels need.

use std::ffi::{CStr, c_void};
use std::ptr;

use anyhow::Result;
use bytemuck::Pod;
use cudarc::driver::result::{self as driver, device, module, stream};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use super::nvrtc;

/// Some kernels, a stream, and the memory that they use. It stays on its own thread.
pub struct Gpu {
    module: sys::CUmodule,
    pub stream: sys::CUstream,
    /// In the order of their uploads.
    pub buffers: Vec<Buffer>,
    mappings: Vec<*mut c_void>,
}

/// One of the kernels of a [`Gpu`].
#[derive(Clone, Copy)]
pub struct Function(pub sys::CUfunction);

/// Device memory, which lasts as long as its [`Gpu`].
#[derive(Clone, Copy)]
pub struct Buffer {
    pub address: sys::CUdeviceptr,
    pub bytes: usize,
}

impl Gpu {
    /// Warploom has opened this GPU.
    pub fn open(ordinal: usize, source: &str) -> Result<Self> {
        let (device, mut version) = (device::get(ordinal as i32)?, 0);
        // SAFETY: each handle comes from the driver, and the cubin from NVRTC.
        unsafe {
            driver::ctx::set_current(driver::primary_ctx::retain(device)?)?;
            sys::cuDriverGetVersion(&mut version).result()?;
            let cubin = nvrtc::compile(source, architecture(ordinal)?, version / 1000)?;
            Ok(Self {
                module: module::load_data(cubin.as_ptr().cast())?,
                stream: stream::create(stream::StreamKind::NonBlocking)?,
                buffers: Vec::new(),
                mappings: Vec::new(),
            })
        }
    }

    pub fn function(&self, name: &CStr) -> Result<Function> {
        // SAFETY: the module is loaded.
        let function = unsafe { module::get_function(self.module, name.to_owned()) };
        Ok(Function(function?))
    }

    pub fn upload(&mut self, contents: &[u8]) -> Result<Buffer> {
        let bytes = contents.len();
        // SAFETY: the copy below initialises it.
        let address = unsafe { driver::malloc_sync(bytes)? };
        self.buffers.push(Buffer { address, bytes });
        // SAFETY: the sizes are the same, and the copy ends while `contents` is borrowed.
        unsafe { driver::memcpy_htod_async(address, contents, self.stream)? };
        self.synchronize().map(|()| Buffer { address, bytes })
    }

    /// Queues the zeroing of the buffer with this number.
    pub fn clear(&self, number: usize) -> Result<()> {
        let Buffer { address, bytes } = self.buffers[number];
        // SAFETY: that is the allocation's size, and all that uses it is on this stream.
        unsafe { driver::memset_d8_async(address, 0, bytes, self.stream)? };
        Ok(())
    }

    /// The values in its buffers, from the one with this number on.
    pub fn download<T: Pod>(&self, first: usize) -> Result<Vec<T>> {
        let mut values = Vec::new();
        for buffer in &self.buffers[first..] {
            let start = values.len();
            values.resize(start + buffer.bytes / size_of::<T>(), T::zeroed());
            // SAFETY: the buffer is at least that long, any bytes are a `T`, and the copy is waited for.
            unsafe {
                driver::memcpy_dtoh_async(&mut values[start..], buffer.address, self.stream)?
            };
            self.synchronize()?;
        }
        Ok(values)
    }

    /// Zeroed host memory, which lasts as long as `self`. With unified addressing, a kernel knows it
    /// by the same address.
    pub fn map(&mut self, bytes: usize) -> Result<*mut c_void> {
        // SAFETY: it is new, and has that size.
        unsafe {
            let start = driver::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            start.cast::<u8>().write_bytes(0, bytes);
            self.mappings.push(start);
            Ok(start)
        }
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
                for buffer in &self.buffers {
                    let _ = driver::free_sync(buffer.address);
                }
                for &start in &self.mappings {
                    let _ = driver::free_host(start);
                }
            }
        }
    }
}

/// The driver only reads an argument.
pub fn argument<T>(value: &T) -> *mut c_void {
    ptr::from_ref(value).cast_mut().cast()
}

/// Of this GPU, which Warploom has opened: 90 for `sm_90`.
pub fn architecture(ordinal: usize) -> Result<i32> {
    let device = device::get(ordinal as i32)?;
    let [major, minor] = [
        Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    ]
    // SAFETY: the handle comes from the driver.
    .map(|attribute| unsafe { device::get_attribute(device, attribute) });
    Ok(major? * 10 + minor?)
}

/// Whether this GPU, which Warploom has opened, is the emulator's.
pub fn is_emulated(ordinal: usize) -> Result<bool> {
    Ok(device::get_name(device::get(ordinal as i32)?)? == "Emulated GPU")
}
