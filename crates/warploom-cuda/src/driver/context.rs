//! A GPU's facts, and its primary context.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use warploom_hal::{Error, Result};

use super::{Driver, Outcome, Raw, call};

/// The generated code relies on Volta's memory model and its independent threads.
const OLDEST_SM: u32 = 70;

/// What the driver says about one GPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gpu {
    pub(super) device: sys::CUdevice,
    pub ordinal: i32,
    pub(super) has_memory_pools: bool,
    pub(super) has_virtual_memory: bool,
    /// The compute capability, as in `sm_90`.
    pub sm: u32,
    pub multiprocessors: u32,
    pub can_cooperate: bool,
    pub max_block_size: u32,
    /// The most threads of a block, and blocks of a grid, along x, y and z.
    pub max_block: [u32; 3],
    pub max_grid: [u32; 3],
    pub max_shared_bytes: usize,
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

    /// The name of the model.
    pub fn name(&self) -> Outcome<String> {
        let mut name = [0u8; 256];
        let (start, room) = (name.as_mut_ptr().cast(), name.len() as i32);
        // SAFETY: the driver is initialised, and writes no more than there is room for.
        unsafe { call!(cuDeviceGetName(start, room, self.device)) }?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        Ok(name.to_string_lossy().into_owned())
    }

    fn query(ordinal: i32) -> Outcome<Self> {
        let mut device = 0;
        // SAFETY: the driver is initialised, and this needs no context.
        unsafe { call!(cuDeviceGet(&mut device, ordinal)) }?;
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: as above.
            unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, device)) }?;
            Ok(value as u32)
        };
        let major = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let shared_bytes = get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let virtual_memory =
            get(Attribute::CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED)?;
        Ok(Self {
            device,
            ordinal,
            has_memory_pools: get(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
            has_virtual_memory: virtual_memory != 0,
            sm: major * 10 + minor,
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            can_cooperate: get(Attribute::CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
            max_block_size: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_block: [
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            max_grid: [
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            max_shared_bytes: shared_bytes as usize,
        })
    }
}

/// The primary context of a GPU, which other CUDA libraries in the process share.
///
/// Like CUDA's own runtime we never release it, as making it again takes a good part of a second.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Context(pub(super) Raw<sys::CUctx_st>);

impl Context {
    pub fn of(gpu: &Gpu) -> Outcome<Self> {
        let mut raw = null_mut();
        // SAFETY: the device is the driver's.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut raw, gpu.device)) }?;
        Ok(Self(Raw(raw)))
    }

    /// Makes the context current on this thread.
    pub fn enter(self) -> Outcome<Current> {
        // SAFETY: the context is retained for good.
        unsafe { call!(cuCtxSetCurrent(self.0.0)) }?;
        Ok(Current {
            context: self,
            _this_thread: PhantomData,
        })
    }

    /// Makes it current only for these calls.
    pub(super) fn visit(self, calls: impl FnOnce() -> Outcome) -> Outcome {
        // SAFETY: the context is retained for good.
        unsafe { call!(cuCtxPushCurrent_v2(self.0.0)) }?;
        let (outcome, mut popped) = (calls(), null_mut());
        // SAFETY: this undoes the push.
        outcome.and(unsafe { call!(cuCtxPopCurrent_v2(&mut popped)) })
    }
}

/// Proof that a context is current on this thread. It is not kept across a call to other code.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Current {
    pub context: Context,
    _this_thread: PhantomData<*const ()>,
}

impl Current {
    /// The memory that no one has allocated.
    pub fn free_bytes(self) -> Outcome<usize> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the context is current.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(free)
    }
}
