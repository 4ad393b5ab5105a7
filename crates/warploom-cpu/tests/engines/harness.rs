//! Runs a kernel on each engine, with one worker and with several, under a watchdog.

use std::env::var_os;
use std::num::NonZero;
use std::thread;
use std::time::{Duration, Instant};

use warploom_cpu::{CpuDevice, Settings};
use warploom_hal::{
    Buffer, Concurrency, Device, Event, Fault, HostMemory, KernelId, Launch, Order, Program,
    Report, Venue, View,
};
use warploom_ir::{Builder, Kernel, Reach, passes, validate};
use warploom_testkit::{Need, skip};

const WATCHDOG: Duration = Duration::from_secs(120);

/// The words of each buffer after a launch, or its fault.
pub type Outcome = Result<Vec<Vec<u64>>, Box<Fault>>;

/// A kernel, compiled for one engine and number of workers.
pub struct Runner {
    pub name: String,
    device: CpuDevice,
    program: Program,
    concurrency: Concurrency,
}

pub fn optimised(builder: Builder) -> Kernel {
    let mut kernel = builder.kernel;
    validate(&kernel).unwrap();
    passes::optimise(&mut kernel);
    validate(&kernel).unwrap();
    kernel
}

pub fn settings(workers: u16) -> Settings {
    Settings {
        llvm: var_os("WARPLOOM_LLVM").map(Into::into),
        rustup_home: var_os("RUSTUP_HOME").map(Into::into),
        conda_prefix: var_os("CONDA_PREFIX").map(Into::into),
        workers: NonZero::new(workers),
        ..Settings::default()
    }
}

pub fn devices(workers: u16) -> impl Iterator<Item = CpuDevice> {
    let settings = settings(workers);
    let jit = CpuDevice::jit(&settings).map_err(|why| skip(Need::Cpu, why));
    let interpreter = CpuDevice::interpreter(&settings).unwrap();
    [interpreter].into_iter().chain(jit)
}

pub fn runners(kernel: &Kernel, worker_counts: &[u16]) -> Vec<Runner> {
    let runner = |workers: u16, device: CpuDevice| Runner {
        name: format!("{} with {workers} workers", device.info().engine),
        program: device.compile(kernel, KernelId(0)).unwrap(),
        device,
        concurrency: match kernel.reach() > Some(Reach::Block) {
            true => Concurrency::Cooperative,
            false => Concurrency::Independent,
        },
    };
    let each = |&workers| devices(workers).map(move |device| runner(workers, device));
    worker_counts.iter().flat_map(each).collect()
}

/// Polls until `condition` holds.
pub fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < WATCHDOG, "the work hangs");
        thread::sleep(Duration::from_millis(1));
    }
}

pub fn finish(event: &Event) -> Report {
    eventually(|| event.is_done());
    event.report().unwrap()
}

/// All of a new buffer.
pub fn view_of<T: bytemuck::Pod + Send + Sync>(elements: &[T]) -> View {
    View {
        buffer: Buffer::new(HostMemory::new(elements.to_vec())),
        offset: 0,
        bytes: size_of_val(elements),
    }
}

/// What a view holds, which no work is writing.
pub fn contents<T: bytemuck::Pod>(view: &View) -> Vec<T> {
    let start = view.buffer.get::<HostMemory>().as_ptr();
    // SAFETY: the tests' views are inside their buffers, and are read only between writers.
    let bytes = unsafe { std::slice::from_raw_parts(start.add(view.offset), view.bytes) };
    bytemuck::cast_slice(bytes).to_vec()
}

impl Runner {
    pub fn run(&self, blocks: u64, params: &[u64], buffers: &[Vec<u64>]) -> Outcome {
        let views: Vec<_> = buffers.iter().map(|words| view_of(words)).collect();
        let launch = Launch {
            program: self.program.clone(),
            blocks,
            params: params.to_vec(),
            views: views.clone(),
            venue: Venue {
                concurrency: self.concurrency,
                ..Venue::default()
            },
        };
        // SAFETY: each test keeps its indices in range, and the buffers are new and distinct.
        let done = unsafe { self.device.launch(launch, Order::default()) }.unwrap();
        match finish(&done).faults[..] {
            [] => Ok(views.iter().map(contents).collect()),
            [(0, ref fault)] => Err(Box::new(fault.clone())),
            ref faults => panic!("{} reports {faults:?}", self.name),
        }
    }
}

/// Launches a kernel on buffers of zeros with these lengths, and hands `check` each outcome.
pub fn launch(builder: Builder, blocks: u64, lens: &[usize], check: impl Fn(Outcome)) {
    let buffers: Vec<_> = lens.iter().map(|&len| vec![0; len]).collect();
    for runner in runners(&optimised(builder), &[1, 3]) {
        println!("{}", runner.name);
        check(runner.run(blocks, &[], &buffers));
    }
}
