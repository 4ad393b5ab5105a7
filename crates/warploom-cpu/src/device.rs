//! The CPU as a [`Device`].

use std::collections::hash_map::Entry;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::{io, thread};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use warploom_hal::{
    Brief, Buffer, Device, DeviceInfo, ElementTuning, Engine, Error, Event, Graph, HostMemory,
    KernelId, Launch, LaunchTuning, Limits, LineProfile, Mapped, Meeting, Memory, Occupancy, Order,
    Program, Residency, Result, Share, Step, Transfer, Unit, View,
};
use warploom_ir::analysis::accessed_arrays;
use warploom_ir::passes::make_resumable;
use warploom_ir::{Kernel, WARP};

use crate::brief::{self, OnThisThread};
use crate::check::{CheckSettings, Checker, MarkedMemory};
use crate::engine::Executable;
use crate::graph::CpuGraph;
use crate::interp::Interpreted;
use crate::jit::{Compiled, Llvm};
use crate::launch::{CpuLaunch, CpuProgram};
use crate::partition::Team;
use crate::phases::CpuMeeting;
use crate::queue::{Body, Queue, checked_meeting};
use crate::transfer::CpuTransfer;
use crate::waves::CpuWaves;

/// An H100's limits, so that what runs here runs there.
pub(crate) const LIMITS: Limits = Limits {
    block_size: 1024,
    blocks: i32::MAX as u64,
    shared_bytes: 227 << 10,
};

/// The most that CUDA gives one thread for its arrays.
const MAX_PRIVATE_BYTES: usize = 512 << 10;

/// One warp a block, so that a block's indices are consecutive and it needs no barrier.
const ELEMENT_TUNING: ElementTuning = ElementTuning {
    block_size: WARP as u32,
    full_grid: 1024,
    max_rounds: u64::MAX,
    min_reducing_rounds: 8,
};

/// One warp a block, and a few blocks a worker so that uneven work evens out.
const LAUNCH_TUNING: LaunchTuning = LaunchTuning {
    block_size: WARP as u32,
    blocks_per_processor: 4,
};

/// Blocks as on a GPU, and an index for each thread, whose clocks then speak of that index alone.
const CHECK_TUNING: ElementTuning = ElementTuning {
    block_size: 256,
    full_grid: u64::MAX,
    max_rounds: 1,
    min_reducing_rounds: 1,
};

/// The same on every machine, so that launches have the same shapes and give the same reports.
const CHECK_WORKERS: NonZero<u16> = NonZero::new(2).unwrap();

/// What the environment asks of the CPU back end.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The libLLVM to open. If this is set, no other is tried.
    pub llvm: Option<PathBuf>,
    /// Where rustup keeps its toolchains, which bring a libLLVM on Linux.
    pub rustup_home: Option<PathBuf>,
    /// The active conda environment.
    pub conda_prefix: Option<PathBuf>,
    /// The number of worker threads; by default, one for each core that the process may use.
    pub workers: Option<NonZero<u16>>,
    /// For the checker.
    pub check: CheckSettings,
}

impl Settings {
    /// Those that the checker goes by.
    #[must_use]
    pub fn for_checker(&self) -> Self {
        Self {
            workers: Some(CHECK_WORKERS),
            ..self.clone()
        }
    }

    pub(crate) fn worker_count(&self) -> NonZero<usize> {
        let cores = || thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        self.workers.map_or_else(cores, NonZero::from)
    }
}

/// The host's cores.
///
/// A [`Program`] is not tied to the `CpuDevice` that compiled it: it runs on any with the same
/// engine, even once that one is dropped. Work in flight when a device is dropped still finishes.
pub struct CpuDevice {
    info: DeviceInfo,
    /// None for the interpreter.
    llvm: Option<&'static Llvm>,
    checker: Option<Arc<Checker>>,
    queue: Queue,
    /// Each wraps a [`Queue`]. That of the whole CPU wraps the device's own.
    units: Mutex<FxHashMap<Team, Unit>>,
}

impl CpuDevice {
    /// Opens the CPU with the JIT, which needs a libLLVM.
    pub fn jit(settings: &Settings) -> Result<Self> {
        Self::open(Engine::Jit, Some(Llvm::open(settings)?), settings)
    }

    /// Opens the CPU with the interpreter.
    pub fn interpreter(settings: &Settings) -> Result<Self> {
        Self::open(Engine::Interpreter, None, settings)
    }

    /// Opens the checker's device with this number, which has a memory of its own.
    pub fn checker(number: usize, settings: &Settings) -> Result<Self> {
        let mut device = Self::open(Engine::Checker, None, &settings.for_checker())?;
        device.checker = Some(Arc::new(Checker::new(number, settings.check)));
        device.info.element_tuning = CHECK_TUNING;
        device.info.launch_tuning.block_size = CHECK_TUNING.block_size;
        Ok(device.with_own_memory())
    }

    /// Makes this a simulated device, which has a memory of its own that only transfers reach.
    #[must_use]
    pub fn with_own_memory(mut self) -> Self {
        self.info.memory = Memory::Own { bytes: usize::MAX };
        self
    }

    fn open(engine: Engine, llvm: Option<&'static Llvm>, settings: &Settings) -> Result<Self> {
        let workers = settings.worker_count();
        let queue = Queue::new(workers).map_err(cannot_start(workers))?;
        let whole = (Team::find(workers, &[])?, Unit::new(queue.clone()));
        let info = DeviceInfo {
            engine,
            limits: LIMITS,
            element_tuning: ELEMENT_TUNING,
            launch_tuning: LAUNCH_TUNING,
            memory: Memory::Host,
            lacks: Vec::new(),
        };
        Ok(Self {
            info,
            llvm,
            checker: None,
            queue,
            units: Mutex::new(FxHashMap::from_iter([whole])),
        })
    }

    fn compile_member(&self, kernel: &Kernel, id: KernelId) -> Result<CpuProgram> {
        check_private_arrays(kernel)?;
        let resumable = make_resumable(kernel);
        let executable: Box<dyn Executable> = match self.llvm {
            Some(llvm) => Box::new(Compiled::new(llvm, &resumable)?),
            None => Box::new(Interpreted::new(resumable.clone())),
        };
        let mut program = CpuProgram::new(&resumable, id, executable);
        program.effort = brief::effort(kernel);
        Ok(program)
    }

    fn queue_of<'a>(&'a self, unit: Option<&'a Unit>) -> &'a Queue {
        unit.map_or(&self.queue, Unit::get)
    }
}

fn cannot_start(workers: NonZero<usize>) -> impl Fn(io::Error) -> Error {
    move |error| Error::Driver(format!("cannot start {workers} workers: {error}"))
}

fn check_private_arrays(kernel: &Kernel) -> Result<()> {
    let size = |memory| match memory {
        warploom_ir::Memory::Private(array) => kernel.private[array].bytes(),
        _ => 0,
    };
    let sizes = accessed_arrays(&kernel.body).into_iter().map(size);
    match sizes.fold(0, usize::saturating_add) {
        ..=MAX_PRIVATE_BYTES => Ok(()),
        bytes => Err(Error::Compile(format!(
            "its local arrays need {bytes} bytes, and a thread has {MAX_PRIVATE_BYTES}"
        ))),
    }
}

impl Device for CpuDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, kernel: &Kernel, id: KernelId) -> Result<Program> {
        let probed = self.checker.as_ref().map(|checker| checker.prepare(kernel));
        let mut probed = probed.transpose()?.into_iter().flatten();
        let mut members = kernel.members().zip(id.0..).map(|(member, id)| {
            let (with_probes, checked) = probed.next().unzip();
            let program = self.compile_member(with_probes.as_ref().unwrap_or(member), KernelId(id));
            program.map(|program| program.with_checks(checked))
        });
        let mut root = members.next().expect("a kernel is its own first member")?;
        if let Some(waves) = &kernel.waves {
            let others = members.map(|other| other.map(Program::new));
            root.waves = Some(CpuWaves::new(waves, others.collect::<Result<_>>()?));
        }
        Ok(Program::new(root))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        match self.checker {
            Some(_) => MarkedMemory::zeroed(bytes).map(Buffer::new),
            None => HostMemory::zeroed(bytes).map(Buffer::new),
        }
    }

    /// Simulated devices all work in the host's memory.
    fn check_peers(&self, _: &[usize]) -> Result<()> {
        Ok(())
    }

    fn allocate_mapped(&self, words: usize) -> Result<Mapped> {
        Mapped::in_host_memory(words)
    }

    /// No other work ever has to go first.
    unsafe fn reside(&self, launch: &Launch) -> Result<Option<Box<dyn Residency>>> {
        let residence = self.queue_of(launch.venue.unit.as_ref()).residence();
        // SAFETY: the caller's promises are the same.
        Ok(Some(Box::new(unsafe { residence.admit(launch) }?)))
    }

    fn allocate_across(&self, _: &[usize], bytes: usize) -> Result<Buffer> {
        self.allocate(bytes)
    }

    unsafe fn unit(&self, path: &[Share]) -> Result<Unit> {
        let team = Team::find(self.queue.workers(), path)?;
        let workers = team.workers;
        Ok(match self.units.lock().entry(team) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                let queue = self.queue.branch(workers).map_err(cannot_start(workers))?;
                new.insert(Unit::new(queue)).clone()
            }
        })
    }

    fn occupancy(
        &self,
        program: &Program,
        unit: Option<&Unit>,
        block_size: u32,
        shared_bytes: usize,
    ) -> Result<Occupancy> {
        let can_run = block_size <= LIMITS.block_size && shared_bytes <= LIMITS.shared_bytes;
        let blocks = match can_run {
            true => program.get::<CpuProgram>().most_residents(shared_bytes),
            false => 0,
        };
        Ok(Occupancy {
            processors: self.queue_of(unit).workers().get() as u32,
            blocks_per_processor: blocks.div_ceil(self.queue.workers().get()) as u32,
        })
    }

    fn meeting(&self, launches: usize) -> Result<Arc<dyn Meeting>> {
        match launches {
            2.. if self.checker.is_some() => Ok(checked_meeting(launches)),
            2.. => Ok(Arc::new(CpuMeeting::new(launches))),
            _ => Err(Error::Invalid(format!(
                "a meeting needs at least 2 launches, not {launches}"
            ))),
        }
    }

    unsafe fn launch(&self, launch: Launch, order: Order<'_>) -> Result<Event> {
        let Launch {
            program,
            blocks,
            params,
            views,
            venue,
        } = launch;
        let body = Body::Launch(CpuLaunch::new(program, blocks, params, &views, &venue));
        let buffers = views.into_iter().map(|view| view.buffer).collect();
        let queue = self.queue_of(venue.unit.as_ref());
        // SAFETY: these are the launch's buffers, and the caller vouches for the rest.
        Ok(unsafe { queue.submit(body, buffers, order) })
    }

    unsafe fn transfer(&self, transfer: Transfer, order: Order<'_>) -> Result<Event> {
        let body = Body::Transfer(CpuTransfer::new(&transfer));
        let buffers = vec![transfer.host.0, transfer.device.0];
        // SAFETY: these are the transfer's buffers, and the caller vouches for the rest.
        Ok(unsafe { self.queue.submit(body, buffers, order) })
    }

    fn build_graph(&self, steps: &[Step], flag: Option<&View>) -> Result<Graph> {
        Ok(Graph::new(CpuGraph::new(steps, flag)))
    }

    fn update_graph(&self, graph: &Graph, steps: &[Step], flag: Option<&View>) -> Result<()> {
        graph.get::<CpuGraph>().update(steps, flag);
        Ok(())
    }

    unsafe fn run_graph(
        &self,
        graph: &Graph,
        buffers: Vec<Buffer>,
        order: Order<'_>,
    ) -> Result<Event> {
        let graph = graph.get::<CpuGraph>();
        let queue = self.queue_of(graph.unit.as_ref());
        // SAFETY: the caller's promises are the ones that `submit` asks for.
        Ok(unsafe { queue.submit(Body::Graph(graph.new_run()), buffers, order) })
    }

    /// The interpreter is too slow for any launch to be, and a simulated device stands for a GPU.
    fn brief(&self) -> Option<&dyn Brief> {
        let is_here = self.llvm.is_some() && matches!(self.info.memory, Memory::Host);
        is_here.then_some(&OnThisThread)
    }

    fn profile(&self) -> Vec<LineProfile> {
        self.checker.iter().flat_map(|own| own.profile()).collect()
    }

    fn waits(&self) -> u64 {
        self.queue.waits()
    }
}
