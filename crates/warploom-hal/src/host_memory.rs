//! Buffers in the host's memory.

use std::any::Any;

use bytemuck::NoUninit;

use crate::{Error, Result};

const CACHE_LINE: usize = 64;

/// Initialised bytes on the host, aligned for the elements that they hold.
#[derive(Debug)]
pub struct HostMemory {
    start: *mut u8,
    len: usize,
    _owner: Box<dyn Any + Send + Sync>,
}

// SAFETY: `start` points into the heap block of `_owner`, which is `Send`.
unsafe impl Send for HostMemory {}
// SAFETY: shared access gives only a raw pointer.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    /// Takes over a vector without copying it.
    pub fn new<T: NoUninit + Send + Sync>(mut elements: Vec<T>) -> Self {
        Self {
            len: size_of_val(elements.as_slice()),
            start: elements.as_mut_ptr().cast(),
            _owner: Box::new(elements),
        }
    }

    /// Zeros that start on a cache line.
    pub fn zeroed(bytes: usize) -> Result<Self> {
        // Asking the allocator for that alignment would make it write the zeros, where otherwise it
        // can map fresh pages.
        let padded = bytemuck::try_zeroed_vec::<u8>(bytes.saturating_add(CACHE_LINE));
        let mut memory = Self::new(padded.map_err(|()| Error::OutOfMemory { bytes })?);
        memory.start = (memory.start).map_addr(|address| address.next_multiple_of(CACHE_LINE));
        Ok(memory.truncated(bytes))
    }

    /// Keeps no more than the first `bytes`.
    #[must_use]
    pub fn truncated(mut self, bytes: usize) -> Self {
        self.len = self.len.min(bytes);
        self
    }

    /// The size in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the size is 0.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The first byte, valid for reads and writes of [`Self::len`] bytes while `self` lives.
    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }
}
