//! Runs a kernel on each engine, with one worker and with several, under a watchdog.

use std::env::var_os;
use std::num::NonZero;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use warploom_cpu::{CpuDevice, Settings};
use warploom_hal::{Device, Error, Fault, HostMemory, KernelId, Launch, Program};
use warploom_ir::{Builder, Kernel, passes, validate};
use warploom_testkit::{Need, skip};

const WATCHDOG: Duration = Duration::from_secs(120);

/// The words of each buffer after a launch, or its fault.
pub type Outcome = Result<Vec<Vec<u64>>, Box<Fault>>;

/// A kernel, compiled for one engine and number of workers.
pub struct Runner {
    pub name: String,
    device: CpuDevice,
    program: Program,
}

pub fn optimised(builder: Builder) -> Kernel {
    let mut kernel = builder.kernel;
    validate(&kernel).unwrap();
    passes::optimise(&mut kernel);
    validate(&kernel).unwrap();
    kernel
}

pub fn devices(workers: u16) -> impl Iterator<Item = CpuDevice> {
    let settings = Settings {
        llvm: var_os("WARPLOOM_LLVM").map(Into::into),
        rustup_home: var_os("RUSTUP_HOME").map(Into::into),
        conda_prefix: var_os("CONDA_PREFIX").map(Into::into),
        workers: NonZero::new(workers),
    };
    let jit = CpuDevice::jit(&settings).map_err(|why| skip(Need::Cpu, why));
    let interpreter = CpuDevice::interpreter(&settings).unwrap();
    [interpreter].into_iter().chain(jit)
}

pub fn runners(kernel: &Kernel, worker_counts: &[u16]) -> Vec<Runner> {
    let runner = |workers: u16, device: CpuDevice| Runner {
        name: format!("{} with {workers} workers", device.info().engine),
        program: device.compile(kernel, KernelId(0)).unwrap(),
        device,
    };
    let each = |&workers| devices(workers).map(move |device| runner(workers, device));
    worker_counts.iter().flat_map(each).collect()
}

impl Runner {
    pub fn run(&self, blocks: u64, params: &[u64], buffers: &[Vec<u64>]) -> Outcome {
        let upload = |words: &Vec<u64>| {
            let host = Arc::new(HostMemory::new(words.clone()));
            self.device.upload(&host).unwrap()
        };
        let uploaded: Vec<_> = buffers.iter().map(upload).collect();
        let launch = Launch {
            program: self.program.clone(),
            blocks,
            params: params.to_vec(),
            buffers: uploaded.clone(),
        };
        // SAFETY: each test keeps its indices in range, and the buffers are new and distinct.
        let done = unsafe { self.device.launch(launch, &[]) }.unwrap();
        let start = Instant::now();
        while !done.is_done() {
            assert!(start.elapsed() < WATCHDOG, "{} hangs", self.name);
            thread::sleep(Duration::from_millis(1));
        }
        let mut results = buffers.to_vec();
        for (buffer, words) in uploaded.iter().zip(&mut results) {
            // SAFETY: the only launch on these buffers has ended.
            match unsafe { (self.device).read(buffer, None, bytemuck::cast_slice_mut(words)) } {
                Err(Error::Fault(fault)) => return Err(fault),
                read => read.unwrap(),
            }
        }
        Ok(results)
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
