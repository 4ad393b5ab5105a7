//! The CPU as a [`Device`].

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::{ptr, thread};

use warploom_hal::{
    Buffer, Device, DeviceInfo, ElementTuning, Engine, Error, Event, HostMemory, KernelId, Launch,
    Limits, Program, Result,
};
use warploom_ir::analysis::accessed_arrays;
use warploom_ir::passes::make_resumable;
use warploom_ir::{Kernel, Memory, WARP};

use crate::buffer::CpuBuffer;
use crate::interp::Interpreted;
use crate::jit::{Compiled, Llvm};
use crate::launch::{CpuLaunch, CpuProgram};
use crate::pool::{Completion, Pool};
use crate::turns::Rules;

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
}

/// The host's cores.
pub struct CpuDevice {
    info: DeviceInfo,
    /// None for the interpreter.
    llvm: Option<&'static Llvm>,
    pool: Pool<CpuLaunch>,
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

    fn open(engine: Engine, llvm: Option<&'static Llvm>, settings: &Settings) -> Result<Self> {
        let cores = || thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        let workers = settings.workers.map_or_else(cores, NonZero::from);
        let pool = Pool::new(workers)
            .map_err(|error| Error::Driver(format!("cannot start {workers} workers: {error}")))?;
        let info = DeviceInfo {
            engine,
            limits: LIMITS,
            element_tuning: ELEMENT_TUNING,
        };
        Ok(Self { info, llvm, pool })
    }
}

fn check_private_arrays(kernel: &Kernel) -> Result<()> {
    let size = |memory| match memory {
        Memory::Private(array) => kernel.private[array].bytes(),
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
        check_private_arrays(kernel)?;
        let resumable = make_resumable(kernel);
        let rules = Rules::new(&resumable);
        Ok(Program::new(match self.llvm {
            Some(llvm) => CpuProgram::new(kernel, id, rules, Compiled::new(llvm, &resumable)?),
            None => CpuProgram::new(kernel, id, rules, Interpreted::new(resumable)),
        }))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        CpuBuffer::zeroed(bytes).map(Buffer::new)
    }

    fn upload(&self, host: &Arc<HostMemory>) -> Result<Buffer> {
        Ok(Buffer::new(CpuBuffer::adopt(Arc::clone(host))))
    }

    unsafe fn launch(&self, launch: Launch, after: &[Event]) -> Result<Event> {
        let after = after.iter().map(Event::get::<Completion<CpuLaunch>>);
        let blocks = launch.blocks;
        // SAFETY: the caller's promises are the ones that `new` asks for.
        let work = unsafe { CpuLaunch::new(launch) };
        Ok(Event::new(self.pool.submit(work, blocks, after)))
    }

    unsafe fn read(&self, buffer: &Buffer, after: Option<&Event>, into: &mut [u8]) -> Result<()> {
        after.map(Event::wait).transpose()?;
        let buffer = buffer.get::<CpuBuffer>();
        if let Some(fault) = buffer.fault.lock().clone() {
            return Err(Error::Fault(fault));
        }
        assert_eq!(into.len(), buffer.len(), "a read takes a whole buffer");
        // SAFETY: both have this length, and the caller rules out a writer.
        unsafe { ptr::copy_nonoverlapping(buffer.start(), into.as_mut_ptr(), into.len()) };
        Ok(())
    }
}
