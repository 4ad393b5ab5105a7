//! Copies between the host and the device.
//!
//! Each has a stream to itself while it lasts, so it waits for no kernel but the one that it names,
//! and for no other thread's copy. Each has ended by the time it returns.

use std::ptr::null_mut;
use std::slice;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdeviceptr};
use parking_lot::Mutex;
use warploom_hal::{Fault, Result};

use super::context::new_stream;
use super::{Allocation, Allocator, Context, Outcome, Raw, Recorded, call};
use crate::status::Status;

/// A buffer that fits here with its status is read in one copy.
const STAGING_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct Transfers {
    context: Arc<Context>,
    idle: Mutex<Vec<Channel>>,
}

impl Transfers {
    pub fn new(context: Arc<Context>) -> Self {
        let idle = Mutex::default();
        Self { context, idle }
    }

    pub fn upload(&self, allocator: &Arc<Allocator>, bytes: &[u8]) -> Result<Allocation> {
        self.with_channel(|channel| {
            let allocation = allocator.allocate_on(channel.stream.0, bytes.len())?;
            channel.complete(|stream| {
                allocation.clear_status(stream)?;
                if bytes.is_empty() {
                    return Ok(());
                }
                let (to, from) = (allocation.elements(), bytes.as_ptr().cast());
                // SAFETY: both have this size, and outlive the wait.
                unsafe { call!(cuMemcpyHtoDAsync_v2(to, from, bytes.len(), stream)) }
            })?;
            Ok(allocation)
        })
    }

    /// Copies the start of `from`, as it is once `after` has happened, and gives its fault.
    pub fn read(
        &self,
        from: &Allocation,
        after: Option<&Recorded>,
        into: &mut [u8],
    ) -> Result<Option<Fault>> {
        assert!(into.len() <= from.bytes(), "a read stays inside the buffer");
        if from.is_blank() {
            // Its contents are unspecified, and the compute stream may not have allocated it yet.
            into.fill(0);
            return Ok(None);
        }
        let is_small = Status::BYTES + into.len() <= STAGING_BYTES;
        let staged = Status::BYTES + if is_small { into.len() } else { 0 };
        self.with_channel(|channel| {
            // SAFETY: the event is live. The status is just before the elements, each target has
            // room for its copy, and all of them outlive the wait.
            channel.complete(|stream| unsafe {
                let fetch = |to: *mut u8, from: CUdeviceptr, bytes| {
                    call!(cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream))
                };
                if let Some(event) = after {
                    call!(cuStreamWaitEvent(stream, event.raw.0, 0))?;
                }
                fetch(channel.staging.0, from.status(), staged)?;
                if is_small {
                    return Ok(());
                }
                // A copy to pageable memory blocks inside the driver, where it can hold up other
                // threads. So the wait for the kernel comes first.
                call!(cuStreamSynchronize(stream))?;
                fetch(into.as_mut_ptr(), from.elements(), into.len())
            })?;
            // SAFETY: the copy has written these bytes and ended, and the channel is ours alone.
            let staged = unsafe { slice::from_raw_parts(channel.staging.0, staged) };
            let (status, elements) = staged.split_at(Status::BYTES);
            into[..elements.len()].copy_from_slice(elements);
            Ok(Status::from_bytes(status).fault())
        })
    }

    fn with_channel<T>(&self, transfer: impl FnOnce(&Channel) -> Result<T>) -> Result<T> {
        self.context.enter()?;
        let idle = self.idle.lock().pop();
        let channel = match idle {
            Some(channel) => channel,
            None => Channel::new(&self.context)?,
        };
        let result = transfer(&channel);
        self.idle.lock().push(channel);
        result
    }
}

/// A stream, and pinned memory for it to copy into.
#[derive(Debug)]
struct Channel {
    context: Arc<Context>,
    stream: Raw<sys::CUstream_st>,
    staging: Raw<u8>,
}

impl Channel {
    fn new(context: &Arc<Context>) -> Outcome<Self> {
        context.enter()?;
        let mut channel = Self {
            context: Arc::clone(context),
            // SAFETY: the context is current.
            stream: unsafe { new_stream() }?,
            staging: Raw(null_mut()),
        };
        let mut staging = null_mut();
        // SAFETY: the context is current.
        unsafe { call!(cuMemHostAlloc(&mut staging, STAGING_BYTES, 0)) }?;
        channel.staging = Raw(staging.cast());
        Ok(channel)
    }

    /// Waits for what `queue` puts on the stream, even if it fails part of the way.
    fn complete(&self, queue: impl FnOnce(sys::CUstream) -> Outcome) -> Outcome {
        let queued = queue(self.stream.0);
        // SAFETY: the stream lives as long as `self`.
        let ended = unsafe { call!(cuStreamSynchronize(self.stream.0)) };
        queued.and(ended)
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        if self.context.enter().is_ok() {
            // SAFETY: the channel is idle, and nothing uses either again.
            unsafe {
                let _ = call!(cuStreamDestroy_v2(self.stream.0));
                if !self.staging.0.is_null() {
                    let _ = call!(cuMemFreeHost(self.staging.0.cast()));
                }
            }
        }
    }
}
