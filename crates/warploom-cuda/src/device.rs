//! One GPU as a [`Device`].

use std::fmt;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use warploom_hal::{
    Buffer, Capability, Device, DeviceInfo, ElementTuning, Engine, Event, Foreign, Graph, KernelId,
    Launch, LaunchTuning, Limits, Mapped, Meeting, Memory, Occupancy, Order, Program, Residency,
    Result, Share, Step, Transfer, Unit, View,
};
use warploom_ir::Kernel;

use crate::codegen::OWN_SHARED_BYTES;
use crate::driver::{Allocation, Allocator, Context, Driver, Gpu, Modules, Peers};
use crate::faults::Helpers;
use crate::graph::{Built, GraphRun};
use crate::launch::KernelLaunch;
use crate::meeting::Table;
use crate::nvrtc::{Nvrtc, Target};
use crate::nvtx::Nvtx;
use crate::program::{Compiled, Loaded};
use crate::resident::{Perches, Resident};
use crate::schedule::Scheduler;
use crate::transfer::Transfers;
use crate::unit::Portion;
use crate::{Settings, crew};

/// A sixteenth of the free memory, up to this, is left for code, graphs, stacks and libraries.
const MAX_MARGIN_BYTES: usize = 1 << 30;

/// What is kept back for the state of graphs, in case others take that margin.
const RESERVE_BYTES: usize = 256 << 10;

/// The number of GPUs that the driver shows, which may be 0.
///
/// # Errors
///
/// [`Unavailable`](warploom_hal::Error::Unavailable) if there is no working driver for CUDA 12 or
/// later.
pub fn gpu_count() -> Result<usize> {
    Ok(Driver::get()?.gpus)
}

/// An NVIDIA GPU. Dropping it waits for its work to end, but not for its resident launches.
pub struct CudaDevice {
    pub(crate) info: DeviceInfo,
    pub(crate) driver: Driver,
    pub(crate) gpu: Gpu,
    pub(crate) context: Context,
    pub(crate) nvrtc: Nvrtc,
    pub(crate) nvtx: Nvtx,
    pub(crate) modules: Arc<Modules>,
    pub(crate) allocator: Arc<Allocator>,
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) perches: Perches,
    reserve: Mutex<Option<Allocation>>,
    transfers: Transfers,
    watcher: Option<JoinHandle<()>>,
}

impl CudaDevice {
    /// Opens the GPU with this number, and an NVRTC that suits it.
    ///
    /// # Errors
    ///
    /// [`Unavailable`](warploom_hal::Error::Unavailable) if the driver, the GPU or NVRTC is
    /// missing.
    pub fn open(ordinal: usize, settings: &Settings) -> Result<Self> {
        let driver = Driver::get()?;
        let gpu = Gpu::find(driver, ordinal)?;
        let target = Target {
            sm: gpu.sm,
            driver_major: driver.version.0,
        };
        let nvrtc = Nvrtc::open_for(settings, Some(target))?;
        let context = Context::of(&gpu)?;
        let modules = Modules::new(driver, &gpu, context);
        let helpers = Helpers::load(&nvrtc, gpu.sm, &modules, driver.version)?;

        let current = context.enter()?;
        let allocator = Arc::new(Allocator::new(current, &gpu)?);
        let scheduler = Arc::new(Scheduler::new(current, &allocator, helpers)?);
        let reserve = Mutex::new(allocator.allocate(RESERVE_BYTES).ok());
        let info = describe(&gpu, current.free_bytes()?, &scheduler.helpers);
        let transfers = Transfers::new(Arc::clone(&scheduler))?;
        let watched = Arc::clone(&scheduler);
        Ok(Self {
            watcher: Some(crew::spawn("cuda-watcher", move || watched.watch())?),
            info,
            driver,
            gpu,
            context,
            nvrtc,
            nvtx: Nvtx::open(settings.nvtx_injection.as_deref()),
            modules,
            allocator,
            scheduler,
            perches: Perches::new(),
            reserve,
            transfers,
        })
    }

    /// Allocates for the back end's own needs, which no eviction makes room for.
    pub(crate) fn allocate_own(&self, bytes: usize) -> Result<Allocation> {
        self.allocator.allocate(bytes).or_else(|_| {
            drop(self.reserve.lock().take());
            self.allocator.allocate(bytes)
        })
    }
}

fn describe(gpu: &Gpu, free_bytes: usize, helpers: &Helpers) -> DeviceInfo {
    DeviceInfo {
        engine: Engine::Cuda,
        limits: Limits {
            block_size: gpu.max_block_size,
            blocks: gpu.max_grid[0].into(),
            shared_bytes: gpu.max_shared_bytes - OWN_SHARED_BYTES,
        },
        element_tuning: ElementTuning {
            block_size: 256,
            full_grid: u64::from(gpu.multiprocessors) * 8,
            max_rounds: 4,
            min_reducing_rounds: 1,
        },
        launch_tuning: LaunchTuning {
            block_size: 256,
            blocks_per_processor: 8,
        },
        memory: Memory::Own {
            bytes: free_bytes - (free_bytes / 16).min(MAX_MARGIN_BYTES),
        },
        lacks: Vec::from_iter(
            (helpers.loops.as_ref().err()).map(|why| (Capability::DeviceLoops, why.clone())),
        ),
    }
}

impl Device for CudaDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, kernel: &Kernel, id: KernelId) -> Result<Program> {
        Ok(Program::new(Loaded::Ours(Compiled::new(self, kernel, id)?)))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        self.allocator.allocate(bytes).map(Buffer::new)
    }

    fn allocate_mapped(&self, words: usize) -> Result<Mapped> {
        self.scheduler.pinned.map(words)
    }

    fn check_peers(&self, peers: &[usize]) -> Result<()> {
        Peers::find(self.driver, peers).map(drop)
    }

    fn allocate_across(&self, peers: &[usize], bytes: usize) -> Result<Buffer> {
        let peers = Peers::find(self.driver, peers)?;
        self.allocator
            .allocate_across(&peers, bytes)
            .map(Buffer::new)
    }

    unsafe fn unit(&self, path: &[Share]) -> Result<Unit> {
        Portion::new(self, path).map(Unit::new)
    }

    fn occupancy(
        &self,
        program: &Program,
        unit: Option<&Unit>,
        block_size: u32,
        shared_bytes: usize,
    ) -> Result<Occupancy> {
        self.occupancy_of(program.get(), &self.portion(unit), block_size, shared_bytes)
    }

    fn meeting(&self, launches: usize) -> Result<Arc<dyn Meeting>> {
        Ok(Arc::new(Table::new(&self.scheduler, launches)?))
    }

    unsafe fn launch(&self, launch: Launch, order: Order<'_>) -> Result<Event> {
        let _range = self.nvtx.range(order.name);
        let portion = self.portion(launch.venue.unit.as_ref());
        // SAFETY: the caller vouches for the kernel and the order.
        let launch = unsafe { KernelLaunch::new(self, launch, &portion) }?;
        self.scheduler.submit(launch, order)
    }

    unsafe fn reside(&self, launch: &Launch) -> Result<Option<Box<dyn Residency>>> {
        // SAFETY: the caller vouches for the kernel and its buffers.
        let resident = unsafe { Resident::start(self, launch) }?;
        Ok(resident.map(|resident| Box::new(resident) as _))
    }

    unsafe fn transfer(&self, transfer: Transfer, order: Order<'_>) -> Result<Event> {
        let _range = self.nvtx.range(order.name);
        // SAFETY: the caller vouches for the rows and the order.
        unsafe { self.transfers.submit(transfer, order) }
    }

    fn build_graph(&self, steps: &[Step], flag: Option<&View>) -> Result<Graph> {
        Built::new(self, steps, flag).map(Graph::new)
    }

    fn update_graph(&self, graph: &Graph, steps: &[Step], flag: Option<&View>) -> Result<()> {
        graph.get::<Built>().update(self, steps, flag)
    }

    unsafe fn run_graph(
        &self,
        graph: &Graph,
        buffers: Vec<Buffer>,
        order: Order<'_>,
    ) -> Result<Event> {
        let _range = self.nvtx.range(order.name);
        // SAFETY: the caller vouches for the steps, the buffers and the order.
        (self.scheduler).submit(unsafe { GraphRun::new(graph, buffers) }, order)
    }

    fn waits(&self) -> u64 {
        self.scheduler.waits()
    }

    fn foreign(&self) -> Option<&dyn Foreign> {
        Some(self)
    }
}

impl Drop for CudaDevice {
    /// No thread that calls the driver is left to race with the end of the process. None of those
    /// runs a callback, so this is never one of them.
    fn drop(&mut self) {
        self.scheduler.close();
        // The panic may have left work that never ends.
        if thread::panicking() {
            return;
        }
        if let Some(watcher) = self.watcher.take() {
            let _ = watcher.join();
        }
        self.transfers.join();
    }
}

impl fmt::Debug for CudaDevice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut device = f.debug_struct("CudaDevice");
        device.field("gpu", &self.gpu).finish_non_exhaustive()
    }
}
