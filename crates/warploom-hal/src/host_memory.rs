//! A user's vector with its element type erased.

use std::any::Any;

use bytemuck::NoUninit;

/// Initialised bytes on the host, aligned for the elements that they were made from.
#[derive(Debug)]
pub struct HostMemory {
    start: *mut u8,
    len: usize,
    _owner: Box<dyn Any + Send + Sync>,
}

// SAFETY: `start` points into the heap block of `_owner`, which is `Send`.
unsafe impl Send for HostMemory {}
// SAFETY: shared access gives only a raw pointer, or bytes under `as_bytes`' contract.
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

    /// The contents.
    ///
    /// # Safety
    ///
    /// Nothing writes them while the slice lives.
    pub unsafe fn as_bytes(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, since `T: NoUninit`, and the caller rules out writes.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }
}
