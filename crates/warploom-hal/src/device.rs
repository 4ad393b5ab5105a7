//! What a back end provides.

use std::fmt;
use std::sync::Arc;

use warploom_ir::Kernel;

use crate::{Buffer, Event, HostMemory, KernelId, Program, Result};

/// How a place runs kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// Vectorised machine code on the CPU. Prints as `jit`.
    Jit,
    /// The interpreter, on the CPU. Prints as `interp`.
    Interpreter,
    /// An NVIDIA GPU. Prints as `cuda`.
    Cuda,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Jit => "jit",
            Self::Interpreter => "interp",
            Self::Cuda => "cuda",
        })
    }
}

/// The largest launch that a device accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Threads in a block.
    pub block_size: u32,
    /// Blocks in a launch.
    pub blocks: u64,
    /// Bytes of shared memory in a block, as [`Kernel::shared_bytes`] counts them.
    pub shared_bytes: usize,
}

/// How a device likes an index space to be dealt to threads. Each thread takes one index a round.
///
/// These numbers fix the tree of every reduction, so they must not depend on scheduling or on a
/// worker count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElementTuning {
    /// Threads in a block: a multiple of the warp.
    pub block_size: u32,
    /// Blocks that keep the device busy. Threads get more rounds before there are more blocks.
    pub full_grid: u64,
    /// The most rounds that pay, in a kernel with no reduction.
    pub max_rounds: u64,
    /// The fewest rounds that pay for a block's part of a reduction.
    pub min_reducing_rounds: u64,
}

/// The fixed facts about a device.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// How it runs kernels.
    pub engine: Engine,
    /// What it accepts.
    pub limits: Limits,
    /// What it runs fastest.
    pub element_tuning: ElementTuning,
}

/// One run of a program.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The compiled kernel.
    pub program: Program,
    /// The number of blocks: at least 1, and within the device's limit.
    pub blocks: u64,
    /// The bits of each of the kernel's params, extended to 64 by [`warploom_ir::Type::wrap`].
    /// With these, its shared memory is within the device's limit.
    pub params: Vec<u64>,
    /// One for each of the kernel's buffers. A length is the size over the element's size.
    pub buffers: Vec<Buffer>,
}

/// Something that runs kernels. Every method may be called from any thread.
///
/// The handles passed to a device are its own. They, and the device itself, may be dropped while
/// work is in flight: the device keeps what that work needs until it ends.
pub trait Device: Send + Sync {
    /// The fixed facts about this device.
    fn info(&self) -> &DeviceInfo;

    /// Compiles a valid kernel that is within the limits, and blocks until it is done. The
    /// program's faults carry `id`.
    fn compile(&self, kernel: &Kernel, id: KernelId) -> Result<Program>;

    /// Makes a sound buffer of `bytes`, which may be 0, with unspecified contents.
    fn allocate(&self, bytes: usize) -> Result<Buffer>;

    /// Makes a sound buffer with the contents of `host`, ready for any later call.
    ///
    /// A device that works in host memory keeps `host` as the buffer itself, so once this has
    /// succeeded the caller starts no new use of it.
    fn upload(&self, host: &Arc<HostMemory>) -> Result<Buffer>;

    /// Queues a launch that starts once all of `after` are done, and returns at once.
    ///
    /// # Safety
    ///
    /// The kernel guards each access with a check. A buffer that the launch writes appears in it
    /// once. `after` covers all unfinished work that writes a buffer of this launch, or that uses
    /// one which this launch writes.
    unsafe fn launch(&self, launch: Launch, after: &[Event]) -> Result<Event>;

    /// Waits for `after`, then copies the whole of `buffer` to `into`, which has its size. Returns
    /// [`Error::Fault`](crate::Error::Fault) if the buffer carries one.
    ///
    /// # Safety
    ///
    /// `after` is the last launch that writes the buffer, if that may be unfinished, and no other
    /// is queued until this returns.
    unsafe fn read(&self, buffer: &Buffer, after: Option<&Event>, into: &mut [u8]) -> Result<()>;
}
