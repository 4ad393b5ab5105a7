//! One GPU as a [`Device`].

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use warploom_hal::{
    Buffer, Device, DeviceInfo, ElementTuning, Engine, Event, HostMemory, KernelId, Launch,
    Program, Result,
};
use warploom_ir::{Access, Element, Kernel};

use crate::Settings;
use crate::codegen::entry_point;
use crate::driver::{
    Allocation, Allocator, Context, Driver, Events, Gpu, Module, Modules, Recorded, Transfers,
};
use crate::nvrtc::{Nvrtc, Target};

/// The number of GPUs that the driver shows, which may be 0.
///
/// # Errors
///
/// [`Unavailable`](warploom_hal::Error::Unavailable) if there is no working driver for CUDA 12 or
/// later.
pub fn gpu_count() -> Result<usize> {
    Ok(Driver::get()?.gpus)
}

/// An NVIDIA GPU.
#[derive(Debug)]
pub struct CudaDevice {
    info: DeviceInfo,
    sm: u32,
    nvrtc: Nvrtc,
    next_serial: AtomicU64,
    modules: Arc<Modules>,
    allocator: Arc<Allocator>,
    events: Arc<Events>,
    transfers: Transfers,
}

/// A loaded kernel, and what a launch must know of its signature.
struct Compiled {
    module: Module,
    id: KernelId,
    block_size: u32,
    params: usize,
    buffers: Vec<(Element, Access)>,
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
            driver_major: driver.major,
        };
        let nvrtc = Nvrtc::open_for(settings, Some(target))?;
        let context = Arc::new(Context::new(&gpu)?);
        Ok(Self {
            info: DeviceInfo {
                engine: Engine::Cuda,
                limits: gpu.limits,
                element_tuning: ElementTuning {
                    block_size: 256,
                    full_grid: u64::from(gpu.multiprocessors) * 8,
                    max_rounds: 4,
                    min_reducing_rounds: 1,
                },
            },
            sm: gpu.sm,
            nvrtc,
            next_serial: AtomicU64::new(1),
            modules: Arc::new(Modules::new(context.clone())),
            allocator: Arc::new(Allocator::new(context.clone(), &gpu)?),
            events: Arc::new(Events::new(context.clone())),
            transfers: Transfers::new(context),
        })
    }
}

impl Device for CudaDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, kernel: &Kernel, id: KernelId) -> Result<Program> {
        let cubin = self.nvrtc.compile(kernel, self.sm)?;
        let buffers = kernel.buffers.items().iter();
        Ok(Program::new(Compiled {
            // SAFETY: the cubin is NVRTC's, or a copy that has passed its checksum.
            module: unsafe { self.modules.load(&cubin, &entry_point(kernel)) }?,
            id,
            block_size: kernel.block_size,
            params: kernel.params.len(),
            buffers: buffers.map(|b| (b.element, b.access)).collect(),
        }))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        self.allocator.allocate(bytes).map(Buffer::new)
    }

    fn upload(&self, host: &Arc<HostMemory>) -> Result<Buffer> {
        // SAFETY: only a device that has taken host memory as a buffer writes it, and after that
        // the caller starts no new use such as this.
        let bytes = unsafe { host.as_bytes() };
        let allocation = self.transfers.upload(&self.allocator, bytes)?;
        Ok(Buffer::new(allocation))
    }

    /// Every launch is on one stream, so it follows all of `after` without being told to.
    unsafe fn launch(&self, launch: Launch, _after: &[Event]) -> Result<Event> {
        let program: &Compiled = launch.program.get();
        let given = (launch.params.len(), launch.buffers.len());
        let wanted = (program.params, program.buffers.len());
        assert_eq!(given, wanted, "a launch gives each param and buffer");
        let blocks = u32::try_from(launch.blocks).expect("a launch is within the limits");
        let allocations = launch.buffers.iter().map(Buffer::get::<Allocation>);
        let buffers = allocations.zip(&program.buffers);

        let mut words = launch.params;
        for (allocation, &(element, access)) in buffers.clone() {
            allocation.prepare(access)?;
            let len = allocation.bytes() / element.size();
            words.extend([allocation.elements(), len as u64]);
        }
        let serial = self.next_serial.fetch_add(1, Ordering::Relaxed);
        let header = [serial, program.id.0.into()];
        let (module, threads) = (&program.module, program.block_size);
        // SAFETY: the arguments are in the order that `source` gives, the kernel checks each access
        // against these lengths, and the buffers are freed in stream order.
        unsafe { module.launch(blocks, threads, &header, &words) }?;
        for (allocation, _) in buffers.filter(|(_, (_, access))| access.writes()) {
            allocation.mark_written();
        }
        Ok(Event::new(Arc::new(self.events.record()?)))
    }

    unsafe fn read(&self, buffer: &Buffer, after: Option<&Event>, into: &mut [u8]) -> Result<()> {
        let after = after.map(Event::get::<Recorded>);
        self.transfers.read(buffer.get(), after, into)
    }
}
