//! A GPU's facts, and its primary context with our compute stream.

use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use warploom_hal::{Error, Limits, Result};

use super::{Driver, Outcome, Raw, call};

/// The generated code relies on Volta's memory model and its independent threads.
const OLDEST_SM: u32 = 70;

/// What the driver says about one GPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gpu {
    pub(super) device: sys::CUdevice,
    pub(super) ordinal: i32,
    pub(super) memory_bytes: usize,
    pub(super) has_memory_pools: bool,
    /// The compute capability, as in `sm_90`.
    pub sm: u32,
    pub multiprocessors: u32,
    pub limits: Limits,
}

impl Gpu {
    pub fn find(driver: Driver, ordinal: usize) -> Result<Self> {
        if ordinal >= driver.gpus {
            let shown = match driver.gpus {
                0 => "no GPU".to_owned(),
                1 => "only cuda:0".to_owned(),
                gpus => format!("only cuda:0 to cuda:{}", gpus - 1),
            };
            return Err(Error::Unavailable(format!(
                "there is no cuda:{ordinal}: the driver shows {shown}; check `nvidia-smi` and \
                 CUDA_VISIBLE_DEVICES"
            )));
        }
        let gpu = Self::query(ordinal as i32)?;
        if gpu.sm < OLDEST_SM {
            return Err(Error::Unavailable(format!(
                "cuda:{ordinal} is an sm_{} GPU, but sm_{OLDEST_SM} (Volta) or later is needed",
                gpu.sm
            )));
        }
        Ok(gpu)
    }

    fn query(ordinal: i32) -> Outcome<Self> {
        let (mut device, mut memory_bytes) = (0, 0);
        // SAFETY: the driver is initialised, and these need no context.
        unsafe {
            call!(cuDeviceGet(&mut device, ordinal))?;
            call!(cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
        }
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: as above.
            unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, device)) }?;
            Ok(value as u32)
        };
        let major = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let shared_bytes = get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        Ok(Self {
            device,
            ordinal,
            memory_bytes,
            has_memory_pools: get(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
            sm: major * 10 + minor,
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            limits: Limits {
                block_size: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                blocks: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?.into(),
                shared_bytes: shared_bytes as usize,
            },
        })
    }
}

/// The primary context of a GPU, which other CUDA libraries in the process share.
///
/// Like CUDA's own runtime we never release it, as making it again takes a good part of a second.
#[derive(Debug)]
pub(crate) struct Context {
    raw: Raw<sys::CUctx_st>,
    compute: Raw<sys::CUstream_st>,
}

impl Context {
    pub fn new(gpu: &Gpu) -> Outcome<Self> {
        let mut raw = null_mut();
        // SAFETY: the device is the driver's, and the context is current when the stream is made.
        let compute = unsafe {
            call!(cuDevicePrimaryCtxRetain(&mut raw, gpu.device))?;
            call!(cuCtxSetCurrent(raw))?;
            new_stream()?
        };
        let raw = Raw(raw);
        Ok(Self { raw, compute })
    }

    /// Makes the context current on this thread, and gives the compute stream.
    pub(super) fn enter(&self) -> Outcome<sys::CUstream> {
        // SAFETY: the context is retained for good.
        unsafe { call!(cuCtxSetCurrent(self.raw.0)) }?;
        Ok(self.compute.0)
    }

    /// Waits for all that is on the compute stream, and leaves the context current.
    pub(super) fn drain(&self) -> Outcome {
        // SAFETY: the stream lives as long as `self`.
        unsafe { call!(cuStreamSynchronize(self.enter()?)) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Ok(compute) = self.enter() {
            // SAFETY: nothing uses the stream again, and the driver lets queued work finish.
            let _ = unsafe { call!(cuStreamDestroy_v2(compute)) };
        }
    }
}

/// Makes a stream that does not synchronise with the null stream.
///
/// # Safety
///
/// A context is current.
pub(super) unsafe fn new_stream() -> Outcome<Raw<sys::CUstream_st>> {
    let (mut stream, flags) = (null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING);
    // SAFETY: the caller has made a context current.
    unsafe { call!(cuStreamCreate(&mut stream, flags as u32)) }?;
    Ok(Raw(stream))
}
