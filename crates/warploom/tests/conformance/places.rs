//! Opens each place for a test, or says why it cannot.

use std::sync::{Arc, OnceLock};

use warploom::__private::{Settings, context_on_device};
use warploom::{Context, Engine, ErrorKind, Place};
use warploom_cpu::CpuDevice;
use warploom_cuda::Nvrtc;
use warploom_hal::{Buffer, Device, DeviceInfo, Event, HostMemory, KernelId, Launch, Program};
use warploom_ir::Kernel;
use warploom_testkit::{Need, skip};

/// Makes a test on each place of each `fn(&Context)`.
macro_rules! on_every_place {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            on_every_place!(@one $test: cpu, cpu_interp, cuda, nvrtc);
        }
    )*};
    (@one $test:ident: $($place:ident),*) => {$(
        #[test]
        fn $place() {
            if let Some(ctx) = crate::places::$place() {
                super::$test(&ctx);
            }
        }
    )*};
}

pub fn cpu() -> Option<Context> {
    let ctx = Context::builder().place(Place::cpu()).build().unwrap();
    if ctx.engine() != Engine::Jit {
        skip(Need::Cpu, "there is no libLLVM");
        return None;
    }
    Some(ctx)
}

pub fn cpu_interp() -> Option<Context> {
    let builder = Context::builder().place(Place::cpu_interp());
    Some(builder.build().unwrap())
}

pub fn cuda() -> Option<Context> {
    let opened = Context::builder().place(Place::cuda(0)).build();
    let missing = |error: warploom::Error| {
        assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
        skip(Need::Cuda, error);
    };
    opened.map_err(missing).ok()
}

/// The interpreter, for which a kernel compiles only if NVRTC makes a cubin of it too.
pub fn nvrtc() -> Option<Context> {
    compiler().map(|_| watched(compile_to_cubin))
}

/// Does nothing, but for saying so, where there is no NVRTC.
pub fn compile_to_cubin(kernel: &Kernel) -> warploom_hal::Result<()> {
    if let Some(nvrtc) = compiler() {
        assert!(nvrtc.compile(kernel, 90)?.starts_with(b"\x7fELF"));
    }
    Ok(())
}

fn compiler() -> Option<&'static Nvrtc> {
    static NVRTC: OnceLock<warploom_hal::Result<Nvrtc>> = OnceLock::new();
    let mut settings = Settings::from_environment().unwrap().cuda;
    settings.cache_dir = None;
    let nvrtc = NVRTC.get_or_init(|| Nvrtc::open(&settings)).as_ref();
    nvrtc.map_err(|why| skip(Need::Nvrtc, why)).ok()
}

/// The interpreter, dealing out indices as a small GPU would, with a hook that sees each kernel
/// first and may refuse it.
pub fn watched<F>(before_compile: F) -> Context
where
    F: Fn(&Kernel) -> warploom_hal::Result<()> + Send + Sync + 'static,
{
    let cpu = CpuDevice::interpreter(&Default::default()).unwrap();
    let mut info = cpu.info().clone();
    info.element_tuning = warploom_hal::ElementTuning {
        block_size: 256,
        full_grid: 8,
        max_rounds: 4,
        min_reducing_rounds: 1,
    };
    let device = Watched {
        cpu,
        info,
        before_compile,
    };
    context_on_device(Place::cpu_interp(), Arc::new(device))
}

struct Watched<F> {
    cpu: CpuDevice,
    info: DeviceInfo,
    before_compile: F,
}

impl<F: Fn(&Kernel) -> warploom_hal::Result<()> + Send + Sync> Device for Watched<F> {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, kernel: &Kernel, id: KernelId) -> warploom_hal::Result<Program> {
        (self.before_compile)(kernel)?;
        self.cpu.compile(kernel, id)
    }

    fn allocate(&self, bytes: usize) -> warploom_hal::Result<Buffer> {
        self.cpu.allocate(bytes)
    }

    fn upload(&self, host: &Arc<HostMemory>) -> warploom_hal::Result<Buffer> {
        self.cpu.upload(host)
    }

    unsafe fn launch(&self, launch: Launch, after: &[Event]) -> warploom_hal::Result<Event> {
        // SAFETY: the contract is the caller's own.
        unsafe { self.cpu.launch(launch, after) }
    }

    unsafe fn read(
        &self,
        buffer: &Buffer,
        after: Option<&Event>,
        into: &mut [u8],
    ) -> warploom_hal::Result<()> {
        // SAFETY: the contract is the caller's own.
        unsafe { self.cpu.read(buffer, after, into) }
    }
}

/// Checks that a device function gives the same in a kernel as on the host, for each input.
macro_rules! assert_maps {
    ($ctx:expr, $function:ident, $inputs:expr, $from:ty => $to:ty) => {{
        #[warploom::kernel]
        fn map(i: usize, x: &[$from], y: warploom::Out<[$to]>) {
            y[i] = $function(x[i]);
        }
        let inputs: Vec<$from> = $inputs.into_iter().collect();
        let expected: Vec<$to> = inputs.iter().map(|&x| $function(x)).collect();
        let y = $ctx.data(vec![<$to>::default(); inputs.len()]);
        $ctx.parallel_for(y.len(), map(&$ctx.data(inputs), &y))
            .unwrap();
        assert_eq!(y.to_vec().unwrap(), expected, stringify!($function));
    }};
}
