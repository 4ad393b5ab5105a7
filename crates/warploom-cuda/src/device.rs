//! One GPU as a [`Device`].

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use warploom_hal::{
    Buffer, Device, DeviceInfo, ElementTuning, Engine, Error, Event, HostMemory, KernelId, Launch,
    Limits, Program, Result, Signal,
};
use warploom_ir::Kernel;

use crate::Settings;
use crate::codegen::{OWN_SHARED_BYTES, entry_point};
use crate::driver::{
    Allocation, Allocator, Context, Driver, Events, Gpu, Modules, Recorded, Transfers,
};
use crate::nvrtc::{Nvrtc, Target};
use crate::prints::{Prints, Ticket};
use crate::program::{Compiled, check_private_memory};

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
    transfers: Arc<Transfers>,
    prints: Arc<Prints>,
}

/// The end of a launch, which includes showing what it and those before it have printed.
struct Launched {
    end: Arc<Recorded>,
    ticket: Ticket,
    prints: Arc<Prints>,
}

impl Signal for Launched {
    fn is_done(&self) -> bool {
        self.end.is_done() && self.prints.try_show_finished(self.ticket)
    }

    fn wait(&self) -> Result<()> {
        self.end.wait()?;
        self.prints.show_finished(self.ticket)
    }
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
        let allocator = Arc::new(Allocator::new(context.clone(), &gpu)?);
        let transfers = Arc::new(Transfers::new(context.clone()));
        Ok(Self {
            info: DeviceInfo {
                engine: Engine::Cuda,
                limits: Limits {
                    shared_bytes: gpu.limits.shared_bytes - OWN_SHARED_BYTES,
                    ..gpu.limits
                },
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
            events: Arc::new(Events::new(context)),
            prints: Arc::new(Prints::new(allocator.clone(), transfers.clone())),
            allocator,
            transfers,
        })
    }
}

impl Device for CudaDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, kernel: &Kernel, id: KernelId) -> Result<Program> {
        check_private_memory(kernel)?;
        let cubin = self.nvrtc.compile(kernel, self.sm)?;
        // SAFETY: the cubin is NVRTC's, or a copy that has passed its checksum.
        let module = unsafe { self.modules.load(&cubin, &entry_point(kernel)) }?;
        Compiled::new(kernel, id, module, self.info.limits).map(Program::new)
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
        let serial = self.next_serial.fetch_add(1, Ordering::Relaxed);
        let queue = |log: Option<&Allocation>| {
            // SAFETY: the caller vouches for the kernel, and a log is given if it prints.
            unsafe { program.queue(&launch, serial, log) }?;
            Ok(Arc::new(self.events.record()?))
        };
        let (ticket, end) = match &program.script {
            Some(script) => self.prints.with_log(script, |log| queue(Some(log)))?,
            None => (self.prints.ticket(), queue(None)?),
        };
        let prints = Arc::clone(&self.prints);
        Ok(Event::new(Arc::new(Launched {
            end,
            ticket,
            prints,
        })))
    }

    unsafe fn read(&self, buffer: &Buffer, after: Option<&Event>, into: &mut [u8]) -> Result<()> {
        let from: &Allocation = buffer.get();
        assert_eq!(into.len(), from.bytes(), "a read takes the whole buffer");
        let writer = after.map(Event::get::<Launched>);
        let fault = self
            .transfers
            .read(from, writer.map(|writer| &*writer.end), into)?;
        let ticket = writer.map_or_else(|| self.prints.ticket(), |writer| writer.ticket);
        self.prints.show_finished(ticket)?;
        fault.map_or(Ok(()), |fault| Err(Error::Fault(Box::new(fault))))
    }
}
