//! Device memory.
//!
//! Work keeps its buffers alive until it has ended, so a block is idle when it is freed. Blocks are
//! taken and given back on a stream that does nothing else, because `cuMemFree` waits for every
//! running kernel.

use std::any::Any;
use std::ffi::c_void;
use std::mem;
use std::ops::Range;
use std::ptr::{from_mut, null_mut};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdeviceptr, CUpointer_attribute};
use parking_lot::Mutex;
use warploom_hal::{Error, Result, View};

use super::{
    Context, Current, Failure, Gpu, MAX_BYTES, Outcome, Peers, Raw, Stream, call, spread, stall,
    stall_or_leak,
};

/// The memory of one buffer.
#[derive(Debug)]
pub(crate) struct Allocation {
    pub address: CUdeviceptr,
    _owner: Box<dyn Any + Send + Sync>,
}

impl Allocation {
    /// Memory that lasts as long as `owner`.
    pub fn new(address: CUdeviceptr, owner: impl Any + Send + Sync) -> Self {
        let _owner = Box::new(owner);
        Self { address, _owner }
    }

    pub fn address_of(view: &View) -> CUdeviceptr {
        view.buffer.get::<Self>().address + view.offset as u64
    }
}

#[derive(Debug)]
enum Source {
    Pool(Raw<sys::CUmemPoolHandle_st>, Stream),
    /// The GPU has no stream-ordered allocator. These blocks wait for the next allocation to free
    /// them, so that a drop never blocks.
    Heap(Mutex<Vec<CUdeviceptr>>),
}

#[derive(Debug)]
pub(crate) struct Allocator {
    context: Context,
    source: Source,
}

impl Allocator {
    pub fn new(current: Current, gpu: &Gpu) -> Outcome<Self> {
        let source = if gpu.has_memory_pools {
            Source::Pool(new_pool(gpu)?, Stream::new(current)?)
        } else {
            Source::Heap(Mutex::default())
        };
        let context = current.context;
        Ok(Self { context, source })
    }

    /// Gives memory that any stream may use at once.
    pub fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Allocation> {
        self.allocate_by(bytes, |current| {
            let address = self.take(current, bytes)?;
            Ok(Allocation::new(address, Block(address, Arc::clone(self))))
        })
    }

    /// Gives memory that any stream of `peers` may use at once. Our GPU is the first of them.
    pub fn allocate_across(self: &Arc<Self>, peers: &Peers, bytes: usize) -> Result<Allocation> {
        if peers.are_one_gpu() {
            return self.allocate(bytes);
        }
        let take = || self.allocate_by(bytes, |current| peers.allocate(current, bytes));
        match take() {
            Err(Error::OutOfMemory { .. }) => {
                self.trim(self.context.enter()?)?;
                take()
            }
            taken => taken,
        }
    }

    fn allocate_by(
        &self,
        bytes: usize,
        take: impl Fn(Current) -> Outcome<Allocation>,
    ) -> Result<Allocation> {
        if bytes == 0 {
            return Ok(Allocation::new(0, ()));
        }
        if bytes > MAX_BYTES {
            return Err(Error::OutOfMemory { bytes });
        }
        let current = self.context.enter()?;
        let mut taken = take(current);
        if taken.as_ref().is_err_and(Failure::is_out_of_memory) {
            spread::release_idle(current);
            self.complete_frees(current)?;
            taken = take(current);
        }
        match taken {
            Err(failure) if failure.is_out_of_memory() => Err(Error::OutOfMemory { bytes }),
            taken => Ok(taken?),
        }
    }

    fn take(&self, current: Current, bytes: usize) -> Outcome<CUdeviceptr> {
        let mut address = 0;
        match &self.source {
            Source::Pool(pool, stream) => {
                let (pool, raw) = (pool.0, stream.raw());
                // SAFETY: the context is current, and the pool and the stream are live.
                unsafe { call!(cuMemAllocFromPoolAsync(&mut address, bytes, pool, raw)) }?;
                stream.synchronize(current)?;
            }
            Source::Heap(_) => {
                self.complete_frees(current)?;
                // SAFETY: the context is current.
                unsafe { call!(cuMemAlloc_v2(&mut address, bytes)) }?;
            }
        }
        Ok(address)
    }

    /// Hands back what the pool keeps for reuse, as a buffer across GPUs is not cut from it.
    fn trim(&self, _: Current) -> Outcome {
        match &self.source {
            // SAFETY: the pool is live, and keeps the blocks that are in use.
            Source::Pool(pool, _) => stall(|| unsafe { call!(cuMemPoolTrimTo(pool.0, 0)) }),
            Source::Heap(_) => Ok(()),
        }
    }

    fn complete_frees(&self, current: Current) -> Outcome {
        match &self.source {
            Source::Pool(_, stream) => stream.synchronize(current),
            Source::Heap(dropped) => {
                let dropped = mem::take(&mut *dropped.lock());
                // SAFETY: the blocks are idle, and have just left the only list that held them.
                let free = |block| stall(|| unsafe { call!(cuMemFree_v2(block)) });
                dropped.into_iter().try_for_each(free)
            }
        }
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        let Ok(current) = self.context.enter() else {
            return;
        };
        spread::release_idle(current);
        match &mut self.source {
            Source::Pool(pool, stream) => {
                let _ = stream.synchronize(current);
                // SAFETY: every block is gone, as each held this allocator.
                stall_or_leak(|| _ = unsafe { call!(cuMemPoolDestroy(pool.0)) });
            }
            Source::Heap(dropped) => {
                // SAFETY: the blocks are idle, and nothing reads the list again.
                let free = |&block| _ = unsafe { call!(cuMemFree_v2(block)) };
                stall_or_leak(|| dropped.get_mut().iter().for_each(free));
            }
        }
    }
}

struct Block(CUdeviceptr, Arc<Allocator>);

impl Drop for Block {
    fn drop(&mut self) {
        let Self(address, allocator) = self;
        match &allocator.source {
            Source::Pool(_, stream) => {
                if allocator.context.enter().is_ok() {
                    // SAFETY: the block is idle, and nothing uses it again.
                    let _ = unsafe { call!(cuMemFreeAsync(*address, stream.raw())) };
                }
            }
            Source::Heap(dropped) => dropped.lock().push(*address),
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

impl Current {
    /// The number of the GPU whose memory has this address, and the allocation round it.
    pub fn locate(self, address: CUdeviceptr) -> Outcome<Option<(i32, Range<u64>)>> {
        let mut attributes = [
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let (mut kind, mut ordinal, mut start, mut bytes) = (0u32, 0i32, 0u64, 0usize);
        let mut answers: [*mut c_void; 4] = [
            from_mut(&mut kind).cast(),
            from_mut(&mut ordinal).cast(),
            from_mut(&mut start).cast(),
            from_mut(&mut bytes).cast(),
        ];
        let (attributes, answers) = (attributes.as_mut_ptr(), answers.as_mut_ptr());
        // SAFETY: each answer has its attribute's type, and any address may be asked about.
        unsafe { call!(cuPointerGetAttributes(4, attributes, answers, address)) }?;
        let is_on_a_gpu = kind == sys::CUmemorytype::CU_MEMORYTYPE_DEVICE as u32;
        Ok(is_on_a_gpu.then(|| (ordinal, start..start + bytes as u64)))
    }
}
