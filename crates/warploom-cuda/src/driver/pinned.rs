//! Host memory that every GPU can reach, at the same addresses as the host.
//!
//! Pinning is slow, and unpinning waits for every running kernel, so blocks are cut from slabs and
//! reused until the pool is dropped. Their sizes are powers of two.

use std::ops::Range;
use std::ptr::{NonNull, null_mut};
use std::slice;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use cudarc::driver::sys::{self, CUdeviceptr};
use parking_lot::Mutex;
use warploom_hal::{Buffer, Error, Mapped, Result};

use super::{Allocation, Context, Current, MAX_BYTES, Outcome, Raw, WORD, call, stall_or_leak};

const MIN_BLOCK_BYTES: usize = 64;
const MIN_SLAB_BYTES: usize = 128 << 10;

#[derive(Debug)]
pub(crate) struct PinnedPool {
    context: Context,
    slabs: Mutex<Vec<Raw<u8>>>,
    /// Indexed by the logarithm of the size.
    idle: [Mutex<Vec<Raw<u8>>>; usize::BITS as usize],
}

impl PinnedPool {
    pub fn new(context: Context) -> Arc<Self> {
        Arc::new(Self {
            context,
            slabs: Mutex::default(),
            idle: std::array::from_fn(|_| Mutex::default()),
        })
    }

    /// Gives a block of at least `bytes`, with unspecified contents.
    pub fn take(self: &Arc<Self>, current: Current, bytes: usize) -> Outcome<Pinned> {
        let bytes = bytes.max(MIN_BLOCK_BYTES).next_power_of_two();
        let idle = self.idle_of(bytes).lock().pop();
        let start = idle.map_or_else(|| self.grow(current, bytes), Ok)?;
        let pool = Arc::clone(self);
        Ok(Pinned { start, bytes, pool })
    }

    /// Gives a block that starts with `words`.
    pub fn holding(self: &Arc<Self>, current: Current, words: &[u64]) -> Outcome<Pinned> {
        let mut block = self.take(current, size_of_val(words))?;
        block.words_mut()[..words.len()].copy_from_slice(words);
        Ok(block)
    }

    /// Gives zeros that a kernel takes as a buffer.
    pub fn map(self: &Arc<Self>, words: usize) -> Result<Mapped> {
        let bytes = words.saturating_mul(WORD);
        if bytes > MAX_BYTES {
            return Err(Error::OutOfMemory { bytes });
        }
        let mut block = match self.take(self.context.enter()?, bytes) {
            Err(failure) if failure.is_out_of_memory() => return Err(Error::OutOfMemory { bytes }),
            taken => taken?,
        };
        block.words_mut()[..words].fill(0);
        let first = NonNull::new(block.as_ptr().cast()).expect("memory has an address");
        let buffer = Buffer::new(Allocation::new(block.address(0), block));
        let (words, owner) = (NonNull::slice_from_raw_parts(first, words), buffer.clone());
        // SAFETY: the words are aligned zeros, which the buffer owns and shows at the same address.
        Ok(unsafe { Mapped::new(buffer, words, Arc::new(owner)) })
    }

    fn idle_of(&self, bytes: usize) -> &Mutex<Vec<Raw<u8>>> {
        &self.idle[bytes.ilog2() as usize]
    }

    /// Cuts a new slab into blocks, and gives the first.
    fn grow(&self, _: Current, bytes: usize) -> Outcome<Raw<u8>> {
        let (mut slab, slab_bytes) = (null_mut(), bytes.max(MIN_SLAB_BYTES));
        let mapped = sys::CU_MEMHOSTALLOC_DEVICEMAP | sys::CU_MEMHOSTALLOC_PORTABLE;
        // SAFETY: the context is current, and the slab is written only once it is ours.
        unsafe {
            call!(cuMemHostAlloc(&mut slab, slab_bytes, mapped))?;
            slab.cast::<u8>().write_bytes(0, slab_bytes);
        }
        let block = |offset| Raw(slab.cast::<u8>().wrapping_add(offset));
        self.slabs.lock().push(block(0));
        let others = (bytes..slab_bytes).step_by(bytes).map(block);
        self.idle_of(bytes).lock().extend(others);
        Ok(block(0))
    }
}

impl Drop for PinnedPool {
    fn drop(&mut self) {
        if self.context.enter().is_ok() {
            // SAFETY: every block is gone, as each held this pool.
            let free = |slab: &Raw<u8>| _ = unsafe { call!(cuMemFreeHost(slab.0.cast())) };
            stall_or_leak(|| self.slabs.get_mut().iter().for_each(free));
        }
    }
}

/// Initialised, pinned words. Whoever shows a block to the device keeps it, and does not borrow it
/// mutably, until that work has ended.
#[derive(Debug)]
pub(crate) struct Pinned {
    start: Raw<u8>,
    bytes: usize,
    pool: Arc<PinnedPool>,
}

impl Pinned {
    pub fn as_ptr(&self) -> *mut u8 {
        self.start.0
    }

    /// Where a kernel finds a word.
    pub fn address(&self, word: usize) -> CUdeviceptr {
        (self.start.0.expose_provenance() + word * WORD) as u64
    }

    pub fn words_mut(&mut self) -> &mut [u64] {
        // SAFETY: the block is aligned and initialised, and the borrow is the only use of it.
        unsafe { slice::from_raw_parts_mut(self.start.0.cast(), self.bytes / WORD) }
    }

    /// # Safety
    ///
    /// Nothing writes these words while they are borrowed.
    pub unsafe fn words(&self, range: Range<usize>) -> &[u64] {
        assert!(range.start <= range.end && range.end <= self.bytes / WORD);
        // SAFETY: the words are inside the block, and the caller rules out a race.
        unsafe { slice::from_raw_parts(self.start.0.cast::<u64>().add(range.start), range.len()) }
    }

    /// # Safety
    ///
    /// Every access to the word is atomic while it is borrowed.
    pub unsafe fn atomic(&self, word: usize) -> &AtomicU64 {
        assert!(word < self.bytes / WORD);
        // SAFETY: the word is aligned and inside the block, and the caller rules out a race.
        unsafe { AtomicU64::from_ptr(self.start.0.cast::<u64>().add(word)) }
    }

    /// # Safety
    ///
    /// Nothing writes the word meanwhile.
    pub unsafe fn read(&self, word: usize) -> u64 {
        // SAFETY: the caller rules out a race.
        unsafe { self.words(word..word + 1)[0] }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        self.pool.idle_of(self.bytes).lock().push(self.start);
    }
}
