//! Device memory, taken and given back in stream order.
//!
//! Each allocation is a header that ends in a [`Status`], and then the elements. Small ones are
//! kept for reuse, so the scratch buffer of a reduction costs no driver call at all.

use std::ptr::{from_mut, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys::{self, CUdeviceptr, CUresult, CUstream};
use parking_lot::Mutex;
use warploom_hal::{Error, Result};
use warploom_ir::Access;

use super::{Context, Gpu, Outcome, Raw, call};
use crate::status::Status;

/// The alignment of the driver's own allocations, which the elements keep.
const ALIGNMENT: usize = 256;

const HEADER_BYTES: usize = Status::BYTES.next_multiple_of(ALIGNMENT);

/// Small allocations come in powers of two, from the alignment to 256 KiB.
const SIZE_CLASSES: usize = 11;

const SPARES_PER_CLASS: usize = 16;

#[derive(Debug)]
pub(crate) struct Allocator {
    context: Arc<Context>,
    memory_bytes: usize,
    /// `None` where the GPU has no stream-ordered allocator.
    pool: Option<Raw<sys::CUmemPoolHandle_st>>,
    /// Blocks that only the compute stream may still be using, each with a well-formed status.
    spares: Mutex<[Vec<CUdeviceptr>; SIZE_CLASSES]>,
}

impl Allocator {
    pub fn new(context: Arc<Context>, gpu: &Gpu) -> Outcome<Self> {
        context.enter()?;
        Ok(Self {
            memory_bytes: gpu.memory_bytes,
            pool: gpu.has_memory_pools.then(|| new_pool(gpu)).transpose()?,
            spares: Mutex::default(),
            context,
        })
    }

    /// Makes a blank allocation for the compute stream.
    pub fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Allocation> {
        let class = (0..SIZE_CLASSES).find(|class| bytes <= ALIGNMENT << class);
        let spare = class.and_then(|class| self.spares.lock()[class].pop());
        let capacity = class.map_or(bytes, |class| ALIGNMENT << class);
        let block = match spare {
            Some(block) => block,
            None => self.take(bytes, capacity, self.context.enter()?)?,
        };
        Ok(Allocation {
            block,
            bytes,
            class,
            is_reused: spare.is_some(),
            is_blank: AtomicBool::new(true),
            owner: Arc::clone(self),
        })
    }

    /// Makes an allocation for `stream`, whose status and elements the caller must write there and
    /// wait for. The context is current.
    pub(super) fn allocate_on(
        self: &Arc<Self>,
        stream: CUstream,
        bytes: usize,
    ) -> Result<Allocation> {
        Ok(Allocation {
            block: self.take(bytes, bytes, stream)?,
            bytes,
            class: None,
            is_reused: false,
            is_blank: AtomicBool::new(false),
            owner: Arc::clone(self),
        })
    }

    /// Asks the driver for a block, and again after giving back all that we can.
    fn take(&self, bytes: usize, capacity: usize, stream: CUstream) -> Result<CUdeviceptr> {
        if capacity > self.memory_bytes {
            return Err(Error::OutOfMemory { bytes });
        }
        let attempt = || {
            let (mut block, size) = (0, HEADER_BYTES + capacity);
            // SAFETY: the context is current, and the pool and the stream are live.
            let outcome = unsafe {
                match &self.pool {
                    Some(pool) => call!(cuMemAllocFromPoolAsync(&mut block, size, pool.0, stream)),
                    None => call!(cuMemAlloc_v2(&mut block, size)),
                }
            };
            match outcome {
                Ok(()) => Ok(block),
                Err(failure) if failure.code == CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                    Err(Error::OutOfMemory { bytes })
                }
                Err(failure) => Err(failure.into()),
            }
        };
        match attempt() {
            Err(Error::OutOfMemory { .. }) => {
                self.free_spares()?;
                self.context.drain()?;
                attempt()
            }
            outcome => outcome,
        }
    }

    fn free_spares(&self) -> Outcome {
        let spares = std::mem::take(&mut *self.spares.lock());
        // SAFETY: the blocks have just left the only list that held them.
        let free = |block| unsafe { self.free(block) };
        spares.into_iter().flatten().try_for_each(free)
    }

    /// # Safety
    ///
    /// `block` is ours, and only work that is already on the compute stream still uses it.
    unsafe fn free(&self, block: CUdeviceptr) -> Outcome {
        // SAFETY: either way, the block is freed after that work.
        unsafe {
            if self.pool.is_some() {
                call!(cuMemFreeAsync(block, self.context.enter()?))
            } else {
                self.context.drain()?;
                call!(cuMemFree_v2(block))
            }
        }
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        let _ = self.free_spares();
        // The driver completes queued frees, and so returns their memory, when we wait.
        let _ = self.context.drain();
        if let Some(pool) = &self.pool {
            // SAFETY: every allocation is gone, as each held this allocator.
            let _ = unsafe { call!(cuMemPoolDestroy(pool.0)) };
        }
    }
}

/// Makes a pool of our own, so that its settings touch no other library.
fn new_pool(gpu: &Gpu) -> Outcome<Raw<sys::CUmemPoolHandle_st>> {
    // SAFETY: zero is a value of each field, and the driver wants it in those that we do not set.
    let mut properties: sys::CUmemPoolProps = unsafe { std::mem::zeroed() };
    properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = gpu.ordinal;

    // By default a pool hands its free memory back at every wait.
    let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    let (mut pool, mut never) = (null_mut(), u64::MAX);
    let never = from_mut(&mut never).cast();
    // SAFETY: the pointers outlive the calls, and this attribute is a `u64`.
    unsafe {
        call!(cuMemPoolCreate(&mut pool, &properties))?;
        call!(cuMemPoolSetAttribute(pool, threshold, never))?;
    }
    Ok(Raw(pool))
}

/// The memory of one buffer.
#[derive(Debug)]
pub(crate) struct Allocation {
    block: CUdeviceptr,
    bytes: usize,
    class: Option<usize>,
    /// Whether the block came with the status of an earlier buffer, and not with arbitrary bits.
    is_reused: bool,
    /// Whether nothing has written it. It is then sound, whatever its status says. Relaxed
    /// accesses do, as the caller orders the uses of a buffer around a write.
    is_blank: AtomicBool,
    owner: Arc<Allocator>,
}

impl Allocation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn elements(&self) -> CUdeviceptr {
        self.block + HEADER_BYTES as u64
    }

    pub(super) fn status(&self) -> CUdeviceptr {
        self.elements() - Status::BYTES as u64
    }

    pub(super) fn is_blank(&self) -> bool {
        self.is_blank.load(Ordering::Relaxed)
    }

    /// Queues what must come before a launch that has this access.
    pub fn prepare(&self, access: Access) -> Outcome {
        let kernel_clears_it = self.is_reused && access == Access::Overwrite;
        if self.is_blank() && !kernel_clears_it {
            self.clear_status(self.owner.context.enter()?)?;
        }
        Ok(())
    }

    /// Queues the clearing of the status, and of the elements' first `bytes`.
    pub fn reset(&self, bytes: usize) -> Outcome {
        assert!(bytes <= self.bytes, "a reset stays inside the allocation");
        let compute = self.owner.context.enter()?;
        // SAFETY: the elements follow the status, and both are ready on the compute stream.
        unsafe {
            call!(cuMemsetD8Async(
                self.status(),
                0,
                Status::BYTES + bytes,
                compute
            ))
        }?;
        self.mark_written();
        Ok(())
    }

    /// Notes that a launch which writes this has been queued.
    pub fn mark_written(&self) {
        self.is_blank.store(false, Ordering::Relaxed);
    }

    /// The context is current, and the allocation is ready on `stream`.
    pub(super) fn clear_status(&self, stream: CUstream) -> Outcome {
        // SAFETY: the status is inside the block.
        unsafe { call!(cuMemsetD8Async(self.status(), 0, Status::BYTES, stream)) }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let has_status = self.is_reused || !self.is_blank();
        if let Some(class) = self.class.filter(|_| has_status) {
            let spares = &mut self.owner.spares.lock()[class];
            if spares.len() < SPARES_PER_CLASS {
                return spares.push(self.block);
            }
        }
        // SAFETY: a copy borrows the allocation until it has ended, and launches are on the
        // compute stream.
        let _ = unsafe { self.owner.free(self.block) };
    }
}
