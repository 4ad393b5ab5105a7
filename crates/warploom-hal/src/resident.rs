//! Launches that stay on a device, and the memory through which the host talks to them.

use std::any::Any;
use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::{Buffer, Fault, HostMemory, Result, View};

/// A launch of a kernel with [`Cycles`](warploom_ir::Cycles). Every block that has not failed goes on
/// making cycles until the launch ends, so none is ever waited for in vain. It ends by itself, once each
/// block has made a cycle, when:
///
/// - all have been idle for a while; or
/// - it has been asked to park, and no block is in a cycle or has left one unfinished. Blocks then
///   begin no new work, unless another is so slow to finish that it may be waiting for them.
///
/// The back end also asks it to park, when other work needs that and after a bounded time. So an end
/// says nothing of whether there is more to do.
///
/// A fault ends only its own block, for the rest of the launch. Dropping this aborts the launch, and
/// may wait for it. No method blocks, and each is cheap enough to call in a loop.
pub trait Residency: Send + Sync {
    /// Asks it to end soon.
    fn park(&self);

    /// Ends it even if threads are waiting in loops. Their cycles are left half done.
    fn abort(&self);

    /// The faults that have not been taken yet, while it runs or afterwards. No thread of those blocks
    /// is still running.
    fn take_faults(&self) -> Vec<Fault>;

    /// Whether it has ended, and all that it wrote and printed can be seen. It is an error if the
    /// device has been lost.
    fn has_ended(&self) -> Result<bool>;
}

/// Words in the host's memory, which a device's kernels and the host may use at the same time. Kernels
/// only load and store them, atomically, and each word has one writer at a time.
///
/// A device may keep a copy, which it reconciles between cycles. The host then sees a kernel's changes from
/// the last word to the first, so a word that releases others must come before them.
#[derive(Clone)]
pub struct Mapped {
    buffer: Buffer,
    words: NonNull<[AtomicU64]>,
    _owner: Arc<dyn Any + Send + Sync>,
}

// SAFETY: the pointer is only ever a shared reference to atomics, which the owner keeps alive.
unsafe impl Send for Mapped {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapped {}

impl Mapped {
    /// # Safety
    ///
    /// `words` are the host's view of `buffer`, and are initialised and valid while `owner` lives.
    pub unsafe fn new(
        buffer: Buffer,
        words: NonNull<[AtomicU64]>,
        owner: Arc<dyn Any + Send + Sync>,
    ) -> Self {
        Self {
            buffer,
            words,
            _owner: owner,
        }
    }

    /// Zeros, for a device whose buffers are [`HostMemory`].
    pub fn in_host_memory(words: usize) -> Result<Self> {
        let memory = HostMemory::zeroed(words.saturating_mul(size_of::<u64>()))?;
        let first = NonNull::new(memory.as_ptr().cast()).expect("memory has an address");
        let buffer = Buffer::new(memory);
        let (words, owner) = (NonNull::slice_from_raw_parts(first, words), buffer.clone());
        // SAFETY: they are zeros that start on a cache line, and the buffer owns them.
        Ok(unsafe { Self::new(buffer, words, Arc::new(owner)) })
    }

    /// The host's view of them.
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: as `new` was promised.
        unsafe { self.words.as_ref() }
    }

    /// A kernel's view of them.
    pub fn view(&self) -> View {
        View {
            buffer: self.buffer.clone(),
            offset: 0,
            bytes: size_of_val(self.words()),
        }
    }
}

impl fmt::Debug for Mapped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mapped({} words)", self.words.len())
    }
}
