//! Sets of multiprocessors, and green contexts on them.
//!
//! A green context is never made current, which only one thread at a time may do. Work reaches it
//! through its streams and through the nodes of graphs, and uses the primary context's memory,
//! code and events.

use std::mem;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUdevResourceType::CU_DEV_RESOURCE_TYPE_SM as SMS, CUresult};
use warploom_hal::{Error, Result};

use super::{Current, Driver, Gpu, Outcome, Raw, call};

/// The first version of CUDA with green contexts, and the first that makes streams for them.
const CONTEXTS_SINCE: (u32, u32) = (12, 4);
const STREAMS_SINCE: (u32, u32) = (12, 5);

/// How the driver may group multiprocessors.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Grain {
    /// Those that can run a cluster of blocks stay together: 8 on an H100.
    Clusters,
    Fine,
}

/// Some of a GPU's multiprocessors.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Multiprocessors(sys::CUdevResource);

impl Multiprocessors {
    /// All of them, if the driver has green contexts.
    pub fn of(driver: Driver, gpu: &Gpu) -> Result<Self> {
        if driver.version < STREAMS_SINCE {
            let [(major, minor), needed] = [driver.version, STREAMS_SINCE];
            return Err(Error::Unavailable(format!(
                "green contexts need a driver for CUDA {}.{} (release 555), but this one supports \
                 {major}.{minor}",
                needed.0, needed.1
            )));
        }
        let mut all = Self::none();
        // SAFETY: the driver has the function, which needs no context.
        unsafe { call!(cuDeviceGetDevResource(gpu.device, &mut all.0, SMS)) }?;
        Ok(all)
    }

    fn none() -> Self {
        // SAFETY: zero is a value of each field.
        Self(unsafe { mem::zeroed() })
    }

    pub fn count(&self) -> u32 {
        // SAFETY: the resource is of this type.
        unsafe { self.0.__bindgen_anon_1.sm.smCount }
    }

    /// Up to `most` disjoint groups of at least `least` each, which is at most [`Self::count`]. These
    /// are all those of a GPU or of a green context: a group cannot be split as it is.
    pub fn split(&self, least: u32, most: u32, grain: Grain) -> Outcome<Vec<Self>> {
        use sys::CUdevSmResourceSplit_flags::CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING as FINE;
        let flags = match grain {
            Grain::Clusters => 0,
            Grain::Fine => FINE as u32,
        };
        let (mut groups, mut made) = (vec![Self::none(); most as usize], most);
        let (out, rest) = (groups.as_mut_ptr().cast(), null_mut());
        // SAFETY: the driver that gave the resource has the function, and there is room for `made`.
        let outcome = unsafe {
            call!(cuDevSmResourceSplitByCount(
                out, &mut made, &self.0, rest, flags, least
            ))
        };
        let no_groups = [
            CUresult::CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION,
            CUresult::CUDA_ERROR_INVALID_VALUE,
        ];
        match outcome {
            Ok(()) => groups.truncate(made as usize),
            Err(failure) if no_groups.contains(&failure.code) => groups.clear(),
            Err(failure) => return Err(failure),
        }
        Ok(groups)
    }
}

/// A green context: one of ours, which lasts as long as the process, or that of a caller's stream.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Green {
    pub(super) raw: Raw<sys::CUgreenCtx_st>,
    /// What a node of a graph calls it.
    pub(super) context: Raw<sys::CUctx_st>,
}

impl PartialEq for Green {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address()
    }
}

impl Green {
    /// `group` comes from a split of this GPU.
    pub fn new(_: Current, gpu: &Gpu, mut group: Multiprocessors) -> Outcome<Self> {
        let (mut description, mut raw) = (null_mut(), null_mut());
        let required = sys::CUgreenCtxCreate_flags::CU_GREEN_CTX_DEFAULT_STREAM as u32;
        // SAFETY: the driver that gave the group has these functions.
        unsafe {
            call!(cuDevResourceGenerateDesc(&mut description, &mut group.0, 1))?;
            call!(cuGreenCtxCreate(
                &mut raw,
                description,
                gpu.device,
                required
            ))?;
            Self::from_raw(raw)
        }
    }

    /// # Safety
    ///
    /// The stream is live.
    pub unsafe fn of_stream(
        _: Current,
        driver: Driver,
        stream: sys::CUstream,
    ) -> Outcome<Option<Self>> {
        let mut raw = null_mut();
        // SAFETY: the driver has the function, and the caller vouches for the stream.
        unsafe {
            if driver.version >= CONTEXTS_SINCE {
                call!(cuStreamGetGreenCtx(stream, &mut raw))?;
            }
            (!raw.is_null()).then(|| Self::from_raw(raw)).transpose()
        }
    }

    /// # Safety
    ///
    /// The green context is live.
    unsafe fn from_raw(raw: sys::CUgreenCtx) -> Outcome<Self> {
        let mut context = null_mut();
        // SAFETY: the caller vouches for it.
        unsafe { call!(cuCtxFromGreenCtx(&mut context, raw)) }?;
        let (raw, context) = (Raw(raw), Raw(context));
        Ok(Self { raw, context })
    }

    pub fn multiprocessors(self) -> Outcome<Multiprocessors> {
        let mut all = Multiprocessors::none();
        // SAFETY: the green context is live.
        unsafe { call!(cuGreenCtxGetDevResource(self.raw.0, &mut all.0, SMS)) }?;
        Ok(all)
    }

    /// What tells it from other green contexts.
    pub fn address(self) -> usize {
        self.raw.0.addr()
    }
}
