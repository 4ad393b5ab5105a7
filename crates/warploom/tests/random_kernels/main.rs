//! Seeded random kernels, on which every back end must agree with a plain reference.
//!
//! `WARPLOOM_TEST_SEEDS=FIRST..END` runs other seeds than the few that suit CI. The long
//! run, of the JIT and the interpreter together, is:
//!
//! ```text
//! WARPLOOM_TEST_SEEDS=0..100000 cargo test -p warploom --test random_kernels -- --exact cpu --nocapture
//! ```

mod census;
mod generate;
mod reference;

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use warploom::__private::Settings;
use warploom_cpu::CpuDevice;
use warploom_cuda::{CudaDevice, Nvrtc};
use warploom_hal::{Device, Error, HostMemory, KernelId, Launch};
use warploom_ir::{Kernel, passes, validate};
use warploom_testkit::{Need, skip};

use census::Census;
use generate::{Case, Sizes};

const WATCHDOG: Duration = Duration::from_secs(300);

fn seeds(default: u64) -> Range<u64> {
    let Ok(range) = std::env::var("WARPLOOM_TEST_SEEDS") else {
        return 0..default;
    };
    let (first, end) = range.split_once("..").expect("a range such as 0..1000");
    first.parse().unwrap()..end.parse().unwrap()
}

fn optimised(case: &Case) -> Kernel {
    let mut kernel = case.kernel.clone();
    validate(&kernel).unwrap();
    passes::optimise(&mut kernel);
    validate(&kernel).unwrap();
    kernel
}

/// The buffers after the launch, or `None` if it faulted.
fn run(device: &dyn Device, kernel: &Kernel, case: &Case) -> Option<Vec<Vec<u64>>> {
    let upload = |words: &Vec<u64>| device.upload(&Arc::new(HostMemory::new(words.clone())));
    let buffers: Vec<_> = case.buffers.iter().map(|b| upload(b).unwrap()).collect();
    let launch = Launch {
        program: device.compile(kernel, KernelId(0)).unwrap(),
        blocks: case.blocks,
        params: case.params.clone(),
        buffers: buffers.clone(),
    };
    // SAFETY: the generator keeps each index in range, and the buffers are new and distinct.
    let done = unsafe { device.launch(launch, &[]) }.unwrap();
    let start = Instant::now();
    while !done.is_done() {
        assert!(start.elapsed() < WATCHDOG, "the launch hangs");
        thread::sleep(start.elapsed() / 2);
    }
    let mut results = case.buffers.clone();
    for (buffer, words) in buffers.iter().zip(&mut results) {
        // SAFETY: `done` is the only launch on these buffers.
        match unsafe { device.read(buffer, Some(&done), bytemuck::cast_slice_mut(words)) } {
            Err(Error::Fault(_)) => return None,
            read => read.unwrap(),
        }
    }
    Some(results)
}

/// Runs `check` for each seed, on all the cores, and names the seeds for which it panics.
fn for_each_seed(default_seeds: u64, check: impl Fn(u64) + Sync) {
    const MAX_FAILURES: usize = 5;
    let (seeds, failed) = (Mutex::new(seeds(default_seeds)), Mutex::new(Vec::new()));
    let next = || seeds.lock().unwrap().next();
    let work = || {
        while failed.lock().unwrap().len() < MAX_FAILURES
            && let Some(seed) = next()
        {
            if panic::catch_unwind(AssertUnwindSafe(|| check(seed))).is_err() {
                failed.lock().unwrap().push(seed);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            // LLVM and NVRTC expect the stack of a main thread.
            let builder = thread::Builder::new().stack_size(16 << 20);
            builder.spawn_scoped(scope, work).unwrap();
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn assert_agree(devices: &[&dyn Device], sizes: Sizes, default_seeds: u64) {
    let census = Mutex::new(Census::default());
    for_each_seed(default_seeds, |seed| {
        let case = generate::case(seed, sizes);
        let (kernel, expected) = (optimised(&case), reference::run(&case));
        for &device in devices {
            let (found, engine) = (run(device, &kernel, &case), device.info().engine);
            assert!(found == expected, "seed {seed} on {engine}:\n{kernel}");
        }
        let mut census = census.lock().unwrap();
        census.count(&kernel);
        census.faults += usize::from(expected.is_none());
    });
    let census = census.into_inner().unwrap();
    print!("{census}");
    census.assert_is_broad();
}

fn settings() -> Settings {
    let mut settings = Settings::from_environment().unwrap();
    settings.cuda.cache_dir = None;
    settings
}

fn interpreter() -> CpuDevice {
    CpuDevice::interpreter(&settings().cpu).unwrap()
}

fn assert_engines_agree(sizes: Sizes, default_seeds: u64) {
    match CpuDevice::jit(&settings().cpu) {
        Ok(jit) => assert_agree(&[&interpreter(), &jit], sizes, default_seeds),
        Err(why) => skip(Need::Cpu, why),
    }
}

#[test]
fn cpu() {
    assert_engines_agree(Sizes::MostlySmall, 400);
}

#[test]
fn cpu_large() {
    assert_engines_agree(Sizes::Large, 40);
}

#[test]
fn cpu_interp() {
    assert_agree(&[&interpreter()], Sizes::Large, 1000);
}

#[test]
fn cuda() {
    match CudaDevice::open(0, &settings().cuda) {
        Ok(device) => assert_agree(&[&device], Sizes::Large, 40),
        Err(why) => skip(Need::Cuda, why),
    }
}

#[test]
fn nvrtc() {
    let nvrtc = match Nvrtc::open(&settings().cuda) {
        Ok(nvrtc) => nvrtc,
        Err(why) => return skip(Need::Nvrtc, why),
    };
    for_each_seed(40, |seed| {
        let cubin = nvrtc.compile(&optimised(&generate::case(seed, Sizes::Large)), 90);
        assert!(cubin.unwrap().starts_with(b"\x7fELF"), "seed {seed}");
    });
}
