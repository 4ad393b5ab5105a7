//! Streams, and the copies that go on them.

use std::ptr::{null_mut, with_exposed_provenance_mut};

use cudarc::driver::sys::{self, CUdeviceptr, CUmemorytype, CUresult};
use warploom_hal::{Direction, Error, Result};

use super::{Context, Current, Driver, Green, Marker, Outcome, Raw, call, stall};

/// Rows of device memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DeviceRows {
    pub start: CUdeviceptr,
    pub bytes: usize,
    pub count: usize,
    /// If there are several rows, at least their size and at most [`Self::MAX_PITCH`].
    pub pitch: usize,
}

impl DeviceRows {
    /// What every GPU allows.
    pub const MAX_PITCH: usize = i32::MAX as usize;

    pub fn one(start: CUdeviceptr, bytes: usize) -> Self {
        Self {
            start,
            bytes,
            count: 1,
            pitch: bytes,
        }
    }
}

/// `CU_STREAM_PER_THREAD`, which is another stream on each thread.
const PER_THREAD: usize = 2;

/// One of ours does not synchronise with the null stream.
const FLAGS: u32 = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;

/// The driver raises this to the most urgent priority that it has.
const URGENT: i32 = -100;

#[derive(Debug)]
pub(crate) struct Stream {
    raw: Raw<sys::CUstream_st>,
    /// The context in which to destroy it, or none if it is the caller's.
    owner: Option<Context>,
}

impl Stream {
    pub fn new(current: Current) -> Outcome<Self> {
        let mut raw = null_mut();
        // SAFETY: the context is current.
        stall(|| unsafe { call!(cuStreamCreate(&mut raw, FLAGS)) })?;
        let (raw, owner) = (Raw(raw), Some(current.context));
        Ok(Self { raw, owner })
    }

    /// The green context is one of ours.
    pub fn on_green(current: Current, green: Green) -> Outcome<Self> {
        let mut raw = null_mut();
        // SAFETY: the green context is live, and we make none on a driver without this function.
        stall(|| unsafe { call!(cuGreenCtxStreamCreate(&mut raw, green.raw.0, FLAGS, 0)) })?;
        let (raw, owner) = (Raw(raw), Some(current.context));
        Ok(Self { raw, owner })
    }

    /// Makes streams whose kernels start before those that wait on others. The green context is ours.
    pub fn urgent(current: Current, green: Option<Green>, count: usize) -> Outcome<Vec<Self>> {
        let make = |_| {
            let mut raw = null_mut();
            // SAFETY: as in `new` and `on_green`.
            unsafe {
                match green {
                    None => call!(cuStreamCreateWithPriority(&mut raw, FLAGS, URGENT)),
                    Some(green) => {
                        call!(cuGreenCtxStreamCreate(&mut raw, green.raw.0, FLAGS, URGENT))
                    }
                }
            }?;
            let (raw, owner) = (Raw(raw), Some(current.context));
            Ok(Self { raw, owner })
        };
        stall(|| (0..count).map(make).collect())
    }

    /// It is used only for work that its owner has promised that it will outlive.
    pub fn callers(address: usize) -> Self {
        let raw = Raw(with_exposed_provenance_mut(address));
        Self { raw, owner: None }
    }

    /// Checks that we can use a caller's stream, and gives its green context if it has one.
    ///
    /// # Safety
    ///
    /// The stream is live.
    pub unsafe fn identify(
        current: Current,
        driver: Driver,
        address: usize,
    ) -> Result<Option<Green>> {
        let refuse = |problem| Err(Error::Invalid(format!("stream {address:#x} {problem}")));
        if address == PER_THREAD {
            return refuse("is another stream on each thread; create one of your own");
        }
        let (raw, mut context) = (Self::callers(address).raw(), null_mut());
        // SAFETY: the caller vouches for the stream.
        unsafe {
            if let Some(green) = Green::of_stream(current, driver, raw)? {
                return Ok(Some(green));
            }
            call!(cuStreamGetCtx(raw, &mut context))?;
        }
        if context != current.context.0.0 {
            return refuse("does not belong to this GPU's primary context");
        }
        Ok(None)
    }

    pub fn is_ours(&self) -> bool {
        self.owner.is_some()
    }

    pub fn raw(&self) -> sys::CUstream {
        self.raw.0
    }

    pub fn synchronize(&self, _: Current) -> Outcome {
        // SAFETY: the stream is live.
        unsafe { call!(cuStreamSynchronize(self.raw())) }
    }

    /// Whether one of ours has done all its work. Any context may be current, and stays so.
    pub fn is_idle(&self) -> Outcome<bool> {
        // SAFETY: the stream is live.
        match self.in_own_context(|| unsafe { call!(cuStreamQuery(self.raw())) }) {
            Err(failure) if failure.code == CUresult::CUDA_ERROR_NOT_READY => Ok(false),
            done => done.map(|()| true),
        }
    }

    /// Waits until [it is](Self::is_idle).
    pub fn await_idle(&self) -> Outcome {
        // SAFETY: the stream is live.
        self.in_own_context(|| unsafe { call!(cuStreamSynchronize(self.raw())) })
    }

    fn in_own_context(&self, calls: impl FnOnce() -> Outcome) -> Outcome {
        self.owner.expect("the stream is ours").visit(calls)
    }

    /// Puts `marker` after all that is now on the stream.
    pub fn record(&self, _: Current, marker: &mut Marker) -> Outcome {
        // SAFETY: both are live. A wait that was queued on an earlier use of the event keeps the
        // meaning that it had then.
        unsafe { call!(cuEventRecord(marker.raw.0, self.raw())) }
    }

    /// Holds back what is queued next until the device has passed `marker`.
    pub fn follow(&self, _: Current, marker: &Marker) -> Outcome {
        // SAFETY: both are live.
        unsafe { call!(cuStreamWaitEvent(self.raw(), marker.raw.0, 0)) }
    }

    /// # Safety
    ///
    /// The bytes are this stream's to write until it has done so.
    pub unsafe fn clear(&self, _: Current, start: CUdeviceptr, bytes: usize) -> Outcome {
        // SAFETY: the caller vouches for the bytes.
        unsafe { call!(cuMemsetD8Async(start, 0, bytes, self.raw())) }
    }

    /// Queues a copy between `rows` and pinned memory in which they lie with no gaps.
    ///
    /// # Safety
    ///
    /// Both sides stay allocated, and have no conflicting use, until the copy has ended.
    pub unsafe fn copy(
        &self,
        _: Current,
        direction: Direction,
        pinned: *mut u8,
        rows: DeviceRows,
    ) -> Outcome {
        let (DeviceRows { start, bytes, .. }, stream) = (rows, self.raw());
        // SAFETY: the caller vouches for both sides, and the driver copies the description.
        unsafe {
            match (direction, rows.count) {
                (Direction::Upload, 1) => {
                    call!(cuMemcpyHtoDAsync_v2(start, pinned.cast(), bytes, stream))
                }
                (Direction::Download, 1) => {
                    call!(cuMemcpyDtoHAsync_v2(pinned.cast(), start, bytes, stream))
                }
                _ => call!(cuMemcpy2DAsync_v2(
                    &describe(direction, pinned, rows),
                    stream
                )),
            }
        }
    }
}

fn describe(direction: Direction, pinned: *mut u8, rows: DeviceRows) -> sys::CUDA_MEMCPY2D {
    let host = (CUmemorytype::CU_MEMORYTYPE_HOST, pinned, 0, rows.bytes);
    let device = (
        CUmemorytype::CU_MEMORYTYPE_DEVICE,
        null_mut(),
        rows.start,
        rows.pitch,
    );
    let (from, to) = match direction {
        Direction::Upload => (host, device),
        Direction::Download => (device, host),
    };
    sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: from.0,
        srcHost: from.1.cast(),
        srcDevice: from.2,
        srcArray: null_mut(),
        srcPitch: from.3,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: to.0,
        dstHost: to.1.cast(),
        dstDevice: to.2,
        dstArray: null_mut(),
        dstPitch: to.3,
        WidthInBytes: rows.bytes,
        Height: rows.count,
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.owner.is_some_and(|context| context.enter().is_ok()) {
            // SAFETY: nothing uses the stream again, and the driver lets queued work finish.
            let _ = unsafe { call!(cuStreamDestroy_v2(self.raw())) };
        }
    }
}
