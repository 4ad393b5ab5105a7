//! Buffers in host memory.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::{Error, Fault, HostMemory, Result};

use crate::frame::Line;

pub(crate) struct CpuBuffer {
    bytes: Bytes,
    pub fault: Mutex<Option<Box<Fault>>>,
}

enum Bytes {
    /// A user's vector, used where it lies.
    Adopted(Arc<HostMemory>),
    Owned(Allocation),
}

impl CpuBuffer {
    pub fn adopt(memory: Arc<HostMemory>) -> Self {
        Self::new(Bytes::Adopted(memory))
    }

    pub fn zeroed(bytes: usize) -> Result<Self> {
        let allocation = Allocation::zeroed(bytes).ok_or(Error::OutOfMemory { bytes })?;
        Ok(Self::new(Bytes::Owned(allocation)))
    }

    fn new(bytes: Bytes) -> Self {
        let fault = Mutex::new(None);
        Self { bytes, fault }
    }

    /// The first of [`Self::len`] initialised bytes.
    pub fn start(&self) -> *mut u8 {
        match &self.bytes {
            Bytes::Adopted(memory) => memory.as_ptr(),
            Bytes::Owned(allocation) => allocation.start(),
        }
    }

    pub fn len(&self) -> usize {
        match &self.bytes {
            Bytes::Adopted(memory) => memory.len(),
            Bytes::Owned(allocation) => allocation.layout.size() - SLACK,
        }
    }
}

/// Room to move the start up to a cache line. Asking the allocator for that alignment would make
/// it write the zeros, where otherwise it can map fresh pages.
const SLACK: usize = align_of::<Line>();

struct Allocation {
    block: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it owns its block, and hands out only raw pointers.
unsafe impl Send for Allocation {}
// SAFETY: as for `Send`.
unsafe impl Sync for Allocation {}

impl Allocation {
    fn zeroed(bytes: usize) -> Option<Self> {
        let layout = Layout::array::<u8>(bytes.checked_add(SLACK)?).ok()?;
        // SAFETY: the size is at least `SLACK`, so it is not zero.
        let block = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        Some(Self { block, layout })
    }

    fn start(&self) -> *mut u8 {
        (self.block.as_ptr()).map_addr(|address| address.next_multiple_of(SLACK))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `zeroed` allocated this block with this layout.
        unsafe { alloc::dealloc(self.block.as_ptr(), self.layout) }
    }
}
