//! What a back end provides.

use std::fmt;
use std::sync::Arc;

use warploom_ir::Kernel;

use crate::{
    Brief, Buffer, Capability, Event, Foreign, Graph, KernelId, Launch, LineProfile, Mapped,
    Meeting, Occupancy, Order, Program, Residency, Result, Share, Step, Transfer, Unit, View,
};

/// How a place runs kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// Vectorised machine code on the CPU. Prints as `jit`.
    Jit,
    /// The interpreter, on the CPU. Prints as `interp`.
    Interpreter,
    /// The interpreter, with a check of all that threads do to each other. Prints as `check`.
    Checker,
    /// An NVIDIA GPU. Prints as `cuda`.
    Cuda,
    /// An adapter of Vulkan, Metal or DirectX 12. Prints as `wgpu`.
    Wgpu,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Jit => "jit",
            Self::Interpreter => "interp",
            Self::Checker => "check",
            Self::Cuda => "cuda",
            Self::Wgpu => "wgpu",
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

/// What a device takes for a width that is left to it, where occupancy allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchTuning {
    /// Threads in a block.
    pub block_size: u32,
    /// The most blocks that pay on each multiprocessor or worker.
    pub blocks_per_processor: u32,
}

/// The memory in which a device's kernels work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// The host's. Any [`Buffer`] that wraps a [`HostMemory`](crate::HostMemory) is its own.
    Host,
    /// One of its own, which only a [`Transfer`] reaches.
    Own {
        /// How much of it was there for buffers when the device was opened, or `isize::MAX` if the device
        /// cannot tell.
        bytes: usize,
    },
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
    /// What it runs fastest, of thread kernels.
    pub launch_tuning: LaunchTuning,
    /// Where its buffers are.
    pub memory: Memory,
    /// Each capability that it does not have, with the reason.
    pub lacks: Vec<(Capability, String)>,
}

impl DeviceInfo {
    /// Why it lacks a capability, if it does.
    pub fn lack_of(&self, capability: Capability) -> Option<&str> {
        let lack = self.lacks.iter().find(|(lack, _)| *lack == capability);
        lack.map(|(_, reason)| reason.as_str())
    }

    /// Whether it checks kernels. It then wants their [notes](warploom_ir::Note), and a
    /// [`Meeting`] for any launches on several places that write the same memory.
    pub fn checks(&self) -> bool {
        self.engine == Engine::Checker
    }
}

/// Something that runs kernels. Every method may be called from any thread, and those that queue
/// work do not wait for the device.
///
/// The handles passed to a device are its own. They, and the device itself, may be dropped on any
/// thread while work is in flight: the device keeps what that work needs until it ends, and the
/// memory of a dropped buffer whose work is done is there for the next allocation.
pub trait Device: Send + Sync {
    /// The fixed facts about this device.
    fn info(&self) -> &DeviceInfo;

    /// Compiles a valid kernel that is within the limits, and blocks until it is done. The
    /// program's faults carry `id`.
    ///
    /// If the kernel has [`Waves`](warploom_ir::Waves), a launch of the program runs them all, as one
    /// step, and has no seat. A fault then carries `id` plus the position of its member, and its block
    /// counts from the start of that member's wave. Occupancy is the root's.
    fn compile(&self, kernel: &Kernel, id: KernelId) -> Result<Program>;

    /// Makes a buffer of `bytes`, which may be 0, with unspecified contents. Any later work may use
    /// it.
    fn allocate(&self, bytes: usize) -> Result<Buffer>;

    /// Makes this many words, at least 1, that are zero. Any launch on this device may use them.
    fn allocate_mapped(&self, words: usize) -> Result<Mapped>;

    /// Refuses, with the reason, to [spread](Self::allocate_across) buffers over these devices.
    fn check_peers(&self, peers: &[usize]) -> Result<()>;

    /// Makes a buffer that is one range of addresses, in equal runs of pages that live with each of
    /// `peers` in turn. Those are the numbers of devices of this back end, of which this is the first,
    /// and some may be repeated. Launches on any of them may use it, and this device's transfers.
    fn allocate_across(&self, peers: &[usize], bytes: usize) -> Result<Buffer>;

    /// The share that these steps, at least one, lead to. A back end has a function that says what
    /// each cut gives, with no device open. Asking again makes no new context or thread.
    ///
    /// # Safety
    ///
    /// A [`Share::Stream`] is a stream of the device's primary context, or of a green context on it,
    /// and outlives the work that is given to it.
    unsafe fn unit(&self, path: &[Share]) -> Result<Unit>;

    /// How many blocks of a program a unit, or the whole device, holds at once. `shared_bytes` is
    /// [`Kernel::shared_bytes`] for the launch, or a foreign kernel's dynamic shared memory. For a
    /// kernel of Warploom's, `block_size` is its own.
    fn occupancy(
        &self,
        program: &Program,
        unit: Option<&Unit>,
        block_size: u32,
        shared_bytes: usize,
    ) -> Result<Occupancy>;

    /// Makes a meeting of two or more launches, on any devices of this back end.
    fn meeting(&self, launches: usize) -> Result<Arc<dyn Meeting>>;

    /// Queues a launch.
    ///
    /// # Safety
    ///
    /// The kernel guards each access with a check. No element that it writes through one view is
    /// accessed through another. `order` puts it after all unfinished work that writes an element
    /// which it accesses, or accesses one which it writes.
    unsafe fn launch(&self, launch: Launch, order: Order<'_>) -> Result<Event>;

    /// Starts a launch of a kernel that has [`Cycles`](warploom_ir::Cycles), with no seat, and with no
    /// more blocks than its [occupancy](Self::occupancy). That is the only way to run such a kernel.
    /// Gives `None` if other work must go first, and the caller then tries again shortly.
    ///
    /// # Safety
    ///
    /// The kernel guards each access with a check. All that wrote its buffers before is known to have
    /// ended, and whatever uses them meanwhile conflicts with it only in atomic accesses.
    unsafe fn reside(&self, launch: &Launch) -> Result<Option<Box<dyn Residency>>>;

    /// Queues a copy between the host's memory and a device's [own](Memory::Own).
    ///
    /// # Safety
    ///
    /// The rows are inside both buffers. `order` puts it after all unfinished work that conflicts
    /// with it, and the host has no conflicting use of its own rows until the event is done.
    unsafe fn transfer(&self, transfer: Transfer, order: Order<'_>) -> Result<Event>;

    /// Prepares one or more steps to be run together, any number of times. The graph keeps their
    /// programs alive, but not their buffers.
    ///
    /// With a `flag`, which is one byte, a run is a loop: it tests the flag, and while that is not
    /// 0 runs all the steps and tests it again. It also ends after a round with a spoilt step. To
    /// [`Order::guards`] and to later work, a loop is the one step 0: it does not start if a guard
    /// is spoilt, and is spoilt if any of its steps was.
    fn build_graph(&self, steps: &[Step], flag: Option<&View>) -> Result<Graph>;

    /// Changes what later runs of a graph do, and not those already queued. The steps differ from
    /// those that it was built from only in their launches' blocks, params and views. After an
    /// error the graph is of no more use.
    fn update_graph(&self, graph: &Graph, steps: &[Step], flag: Option<&View>) -> Result<()>;

    /// Queues a run of a graph. Runs of one graph need not overlap.
    ///
    /// # Safety
    ///
    /// As for [`Self::launch`], for each step, given the steps that it follows. `buffers` has every
    /// buffer that the steps and the flag now name.
    unsafe fn run_graph(
        &self,
        graph: &Graph,
        buffers: Vec<Buffer>,
        order: Order<'_>,
    ) -> Result<Event>;

    /// How many times the device has made work wait for an event, when that was not implied.
    fn waits(&self) -> u64;

    /// What each line has cost so far, if it has been asked to count.
    fn profile(&self) -> Vec<LineProfile> {
        Vec::new()
    }

    /// Its means to run a launch on the calling thread, if it has any.
    fn brief(&self) -> Option<&dyn Brief> {
        None
    }

    /// Its support for code that is not Warploom's, if it has any.
    fn foreign(&self) -> Option<&dyn Foreign> {
        None
    }
}
