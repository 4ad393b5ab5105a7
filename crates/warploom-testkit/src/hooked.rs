//! A device that a test can watch, and make fail.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use warploom_hal::{
    Brief, Buffer, Device, DeviceInfo, Event, Foreign, Graph, KernelId, Launch, LineProfile,
    Mapped, Meeting, Occupancy, Order, Program, Residency, Result, Share, Step, Transfer, Unit,
    View,
};
use warploom_ir::Kernel;

/// Sees a request before the device does, and may refuse it.
pub type Hook<T> = Arc<dyn Fn(&T) -> Result<()> + Send + Sync>;

/// Passes each call on to another device.
pub struct Hooked {
    device: Arc<dyn Device>,
    /// What it says of itself.
    pub info: DeviceInfo,
    /// Whether it shares its programs with the process's other devices that do. Those all have one engine,
    /// whose programs belong to no device.
    pub shares_programs: bool,
    /// Sees each kernel.
    pub before_compile: Hook<Kernel>,
    /// Sees the size of each buffer.
    pub before_allocate: Hook<usize>,
    /// Sees each new buffer.
    pub after_allocate: Hook<Buffer>,
    /// Sees each launch that is queued alone.
    pub before_launch: Hook<Launch>,
    /// Whether it puts off a resident launch, as if other work had to go first.
    pub is_crowded: Arc<dyn Fn() -> bool + Send + Sync>,
    /// Sees each copy.
    pub before_transfer: Hook<Transfer>,
}

impl Hooked {
    /// With hooks that do nothing.
    pub fn new(device: Arc<dyn Device>) -> Self {
        Self {
            info: device.info().clone(),
            device,
            shares_programs: false,
            before_compile: Arc::new(|_| Ok(())),
            before_allocate: Arc::new(|_| Ok(())),
            after_allocate: Arc::new(|_| Ok(())),
            before_launch: Arc::new(|_| Ok(())),
            is_crowded: Arc::new(|| false),
            before_transfer: Arc::new(|_| Ok(())),
        }
    }
}

impl Device for Hooked {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, kernel: &Kernel, id: KernelId) -> Result<Program> {
        (self.before_compile)(kernel)?;
        if !self.shares_programs {
            return self.device.compile(kernel, id);
        }
        type Programs = HashMap<(String, KernelId), Arc<OnceLock<Result<Program>>>>;
        static SHARED: LazyLock<Mutex<Programs>> = LazyLock::new(Mutex::default);
        let key = (kernel.to_string(), id);
        let program = Arc::clone(SHARED.lock().unwrap().entry(key).or_default());
        program
            .get_or_init(|| self.device.compile(kernel, id))
            .clone()
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        (self.before_allocate)(&bytes)?;
        let buffer = self.device.allocate(bytes)?;
        (self.after_allocate)(&buffer).map(|()| buffer)
    }

    fn allocate_mapped(&self, words: usize) -> Result<Mapped> {
        (self.before_allocate)(&words.saturating_mul(size_of::<u64>()))?;
        self.device.allocate_mapped(words)
    }

    fn check_peers(&self, peers: &[usize]) -> Result<()> {
        self.device.check_peers(peers)
    }

    fn allocate_across(&self, peers: &[usize], bytes: usize) -> Result<Buffer> {
        (self.before_allocate)(&bytes)?;
        let buffer = self.device.allocate_across(peers, bytes)?;
        (self.after_allocate)(&buffer).map(|()| buffer)
    }

    unsafe fn unit(&self, path: &[Share]) -> Result<Unit> {
        // SAFETY: the contract is the caller's own.
        unsafe { self.device.unit(path) }
    }

    fn occupancy(
        &self,
        program: &Program,
        unit: Option<&Unit>,
        block_size: u32,
        shared_bytes: usize,
    ) -> Result<Occupancy> {
        self.device
            .occupancy(program, unit, block_size, shared_bytes)
    }

    fn meeting(&self, launches: usize) -> Result<Arc<dyn Meeting>> {
        self.device.meeting(launches)
    }

    unsafe fn launch(&self, launch: Launch, order: Order<'_>) -> Result<Event> {
        (self.before_launch)(&launch)?;
        // SAFETY: the contract is the caller's own.
        unsafe { self.device.launch(launch, order) }
    }

    unsafe fn reside(&self, launch: &Launch) -> Result<Option<Box<dyn Residency>>> {
        if (self.is_crowded)() {
            return Ok(None);
        }
        // SAFETY: the contract is the caller's own.
        unsafe { self.device.reside(launch) }
    }

    unsafe fn transfer(&self, transfer: Transfer, order: Order<'_>) -> Result<Event> {
        (self.before_transfer)(&transfer)?;
        // SAFETY: the contract is the caller's own.
        unsafe { self.device.transfer(transfer, order) }
    }

    fn build_graph(&self, steps: &[Step], flag: Option<&View>) -> Result<Graph> {
        self.device.build_graph(steps, flag)
    }

    fn update_graph(&self, graph: &Graph, steps: &[Step], flag: Option<&View>) -> Result<()> {
        self.device.update_graph(graph, steps, flag)
    }

    unsafe fn run_graph(
        &self,
        graph: &Graph,
        buffers: Vec<Buffer>,
        order: Order<'_>,
    ) -> Result<Event> {
        // SAFETY: the contract is the caller's own.
        unsafe { self.device.run_graph(graph, buffers, order) }
    }

    fn waits(&self) -> u64 {
        self.device.waits()
    }

    fn profile(&self) -> Vec<LineProfile> {
        self.device.profile()
    }

    fn brief(&self) -> Option<&dyn Brief> {
        self.device.brief()
    }

    fn foreign(&self) -> Option<&dyn Foreign> {
        self.device.foreign()
    }
}
