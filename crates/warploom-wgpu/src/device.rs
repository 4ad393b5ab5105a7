//! The [`Device`] of a wgpu adapter.

use std::ptr::NonNull;
use std::sync::Arc;

use parking_lot::Mutex;
use warploom_hal::{
    self as hal, Buffer, Device, DeviceInfo, ElementTuning, Engine, Error, Event, Graph, KernelId,
    Launch, LaunchTuning, Limits, Mapped, Meeting, Memory, Occupancy, Order, Residency, Result,
    Share, Step, Transfer, Unit, View,
};
use warploom_ir::Kernel;
use wgpu::DeviceType;

use crate::gpu::Gpu;
use crate::mirror::Mirror;
use crate::program::Program;
use crate::queue::{Call, MOST_HELD_BLOCKS, Queue, Traffic, Work, held_blocks};
use crate::storage::Storage;
use crate::{Abilities, adapters};

/// An adapter of Vulkan, Metal or DirectX 12.
pub struct WgpuDevice {
    ordinal: usize,
    info: DeviceInfo,
    gpu: Arc<Gpu>,
    queue: Queue,
}

impl WgpuDevice {
    /// Opens the adapter with this number. Discrete GPUs come first, and software adapters last.
    pub fn open(ordinal: usize) -> Result<Self> {
        Self::open_with(ordinal, |_| ())
    }

    /// The same, as if it could do only what `lower` leaves of its abilities.
    pub fn open_with(ordinal: usize, lower: impl FnOnce(&mut Abilities)) -> Result<Self> {
        let adapter = adapters::find(ordinal)?;
        let mut abilities = adapter.abilities()?;
        lower(&mut abilities);
        let gpu = Arc::new(Gpu::open(adapter, abilities)?);
        Ok(Self {
            ordinal,
            info: describe(&gpu.abilities, adapter.kind),
            queue: Queue::start(&gpu)?,
            gpu,
        })
    }

    /// What it can do.
    pub fn abilities(&self) -> &Abilities {
        &self.gpu.abilities
    }

    /// What it has given to wgpu so far.
    pub fn traffic(&self) -> Traffic {
        self.queue.traffic()
    }

    /// Loses the device, as a driver's reset would.
    pub fn destroy(&self) {
        self.gpu.destroy();
    }
}

fn describe(abilities: &Abilities, kind: DeviceType) -> DeviceInfo {
    // wgpu does not say how large an adapter is.
    let (full_grid, max_rounds) = match kind {
        DeviceType::DiscreteGpu => (512, 4),
        DeviceType::Cpu => (16, 64),
        _ => (128, 4),
    };
    let block_size = abilities.block_size.min(256);
    DeviceInfo {
        engine: Engine::Wgpu,
        limits: Limits {
            block_size: abilities.block_size,
            blocks: i32::MAX as u64,
            shared_bytes: abilities.shared_bytes,
        },
        element_tuning: ElementTuning {
            block_size,
            full_grid: full_grid.into(),
            max_rounds,
            min_reducing_rounds: 1,
        },
        launch_tuning: LaunchTuning {
            block_size,
            blocks_per_processor: full_grid / 2,
        },
        // Nor how much memory it has. An allocation fails when that is nearly used up.
        memory: Memory::Own {
            bytes: isize::MAX as usize,
        },
        lacks: abilities
            .lacks()
            .map(|lack| {
                (
                    lack,
                    format!("the adapter {} has no {lack}", abilities.adapter),
                )
            })
            .collect(),
    }
}

impl Device for WgpuDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, kernel: &Kernel, id: KernelId) -> Result<hal::Program> {
        Ok(hal::Program::new(Arc::new(Program::compile(
            &self.gpu, kernel, id,
        )?)))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        Ok(Buffer::new(Arc::new(Storage::new(&self.gpu, bytes)?)))
    }

    fn allocate_mapped(&self, words: usize) -> Result<Mapped> {
        let mut storage = Storage::new(&self.gpu, words.saturating_mul(size_of::<u64>()))?;
        let words = Arc::clone(&storage.mirror.insert(Mirror::new(words)?).words);
        let (buffer, address) = (Buffer::new(Arc::new(storage)), NonNull::from(&*words));
        // SAFETY: the words are the host's copy of the buffer, and the owner has a share in them.
        Ok(unsafe { Mapped::new(buffer, address, Arc::new(words)) })
    }

    fn check_peers(&self, _: &[usize]) -> Result<()> {
        let adapter = &self.gpu.abilities.adapter;
        Err(Error::Unsupported(format!(
            "the adapter {adapter} cannot reach another's memory"
        )))
    }

    fn allocate_across(&self, peers: &[usize], bytes: usize) -> Result<Buffer> {
        self.check_peers(peers).and_then(|()| self.allocate(bytes))
    }

    unsafe fn unit(&self, path: &[Share]) -> Result<Unit> {
        adapters::partition(self.ordinal, path, hal::Cut::Streams).map(|_| Unit::new(()))
    }

    /// Blocks are held in their frames, and need not run at once.
    fn occupancy(
        &self,
        program: &hal::Program,
        _: Option<&Unit>,
        _: u32,
        shared_bytes: usize,
    ) -> Result<Occupancy> {
        let root = &program.get::<Arc<Program>>().members[0];
        // A shared array whose length a launch gives may be rounded up to twice that.
        let frame = (root.least.frame_bytes).map(|least| least.saturating_add(2 * shared_bytes));
        let held = frame.map_or(MOST_HELD_BLOCKS, |frame| held_blocks(&self.gpu, frame));
        Ok(Occupancy {
            processors: 1,
            blocks_per_processor: held as u32,
        })
    }

    fn meeting(&self, launches: usize) -> Result<Arc<dyn Meeting>> {
        Ok(self.queue.meeting(launches))
    }

    unsafe fn launch(&self, launch: Launch, order: Order<'_>) -> Result<Event> {
        if let Some(seat) = &launch.venue.seat {
            return self.queue.seat(&launch, seat, order);
        }
        let work = Work::launch(Call::of(&launch));
        let buffers = launch.views.into_iter().map(|view| view.buffer);
        self.queue.push(work, buffers.collect(), order)
    }

    unsafe fn reside(&self, launch: &Launch) -> Result<Option<Box<dyn Residency>>> {
        self.queue.reside(launch).map(Some)
    }

    unsafe fn transfer(&self, transfer: Transfer, order: Order<'_>) -> Result<Event> {
        self.queue.push(
            Work::Transfer(transfer, order.after.to_vec()),
            Vec::new(),
            order,
        )
    }

    fn build_graph(&self, steps: &[Step], flag: Option<&View>) -> Result<Graph> {
        Ok(Graph::new(Mutex::new(Work::graph(steps, flag))))
    }

    fn update_graph(&self, graph: &Graph, steps: &[Step], flag: Option<&View>) -> Result<()> {
        *graph.get::<Mutex<Work>>().lock() = Work::graph(steps, flag);
        Ok(())
    }

    unsafe fn run_graph(
        &self,
        graph: &Graph,
        buffers: Vec<Buffer>,
        order: Order<'_>,
    ) -> Result<Event> {
        let work = graph.get::<Mutex<Work>>().lock().clone();
        self.queue.push(work, buffers, order)
    }

    /// Its one queue implies every order.
    fn waits(&self) -> u64 {
        0
    }
}
