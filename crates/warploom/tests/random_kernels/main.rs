//! Seeded random kernels, on which every back end must agree with a plain reference.
//!
//! `WARPLOOM_TEST_SEEDS=FIRST..END` runs other seeds than the few that suit CI. The long
//! run, of the JIT and the interpreter together, is:
//!
//! ```text
//! WARPLOOM_TEST_SEEDS=0..100000 cargo test -p warploom --test random_kernels -- --exact cpu --nocapture
//! ```

mod census;
mod counted_loops;
mod generate;
mod reference;

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use warploom::__private::Settings;
use warploom_cpu::CpuDevice;
use warploom_cuda::{CudaDevice, Nvrtc};
use warploom_hal::{
    Buffer, Concurrency, Device, Direction, Event, HostMemory, KernelId, Launch, Memory, Order,
    Report, Rows, Transfer, Venue, View,
};
use warploom_ir::{Kernel, Reach, passes, validate};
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

fn finish(event: &Event) -> Report {
    let start = Instant::now();
    while !event.is_done() {
        assert!(start.elapsed() < WATCHDOG, "the work hangs");
        thread::sleep(start.elapsed() / 2);
    }
    event.report().unwrap()
}

/// Words on the host, and the view through which a device's kernels work on them.
struct Replicas {
    host: Buffer,
    view: View,
}

impl Replicas {
    fn upload(device: &dyn Device, words: &[u64]) -> Self {
        let (host, bytes) = (
            Buffer::new(HostMemory::new(words.to_vec())),
            size_of_val(words),
        );
        let buffer = match device.info().memory {
            Memory::Host => host.clone(),
            Memory::Own { .. } => device.allocate(bytes).unwrap(),
        };
        let view = View {
            buffer,
            offset: 0,
            bytes,
        };
        let replicas = Self { host, view };
        replicas.transfer(device, Direction::Upload, &[]);
        replicas
    }

    fn download(&self, device: &dyn Device, after: &[Event]) -> Vec<u64> {
        self.transfer(device, Direction::Download, after);
        let memory = self.host.get::<HostMemory>();
        // SAFETY: the memory is a vector of words, and all the work on it has ended.
        unsafe { std::slice::from_raw_parts(memory.as_ptr().cast(), memory.len() / 8) }.to_vec()
    }

    fn transfer(&self, device: &dyn Device, direction: Direction, after: &[Event]) {
        if device.info().memory == Memory::Host || self.view.bytes == 0 {
            return;
        }
        let transfer = Transfer {
            direction,
            host: (self.host.clone(), 0),
            device: (self.view.buffer.clone(), 0),
            rows: Rows::one(self.view.bytes),
        };
        let order = Order {
            after,
            ..Order::default()
        };
        // SAFETY: both buffers have this size, and no other work on them is unfinished.
        finish(&unsafe { device.transfer(transfer, order) }.unwrap());
    }
}

/// The buffers after the launch, or `None` if it faulted.
fn run(device: &dyn Device, kernel: &Kernel, case: &Case) -> Option<Vec<Vec<u64>>> {
    let upload = |words: &Vec<u64>| Replicas::upload(device, words);
    let buffers: Vec<_> = case.buffers.iter().map(upload).collect();
    let concurrency = match kernel.reach() > Some(Reach::Block) {
        true => Concurrency::Cooperative,
        false => Concurrency::Independent,
    };
    let launch = Launch {
        program: device.compile(kernel, KernelId(0)).unwrap(),
        blocks: case.blocks,
        params: case.params.clone(),
        views: buffers.iter().map(|buffer| buffer.view.clone()).collect(),
        venue: Venue {
            concurrency,
            ..Venue::default()
        },
    };
    // SAFETY: the generator keeps each index in range, and the buffers are distinct and idle.
    let done = [unsafe { device.launch(launch, Order::default()) }.unwrap()];
    let report = finish(&done[0]);
    let is_sound = report
        .check_ran()
        .map(|()| report.faults.is_empty())
        .unwrap();
    let download = |buffer: &Replicas| buffer.download(device, &done);
    is_sound.then(|| buffers.iter().map(download).collect())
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
    let lacks = devices.iter().flat_map(|device| &device.info().lacks);
    let lacks: Vec<_> = lacks.map(|(capability, _)| *capability).collect();
    for_each_seed(default_seeds, |seed| {
        let case = generate::case(seed, sizes, &lacks);
        let (kernel, expected) = (optimised(&case), reference::run(&case).ok());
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

#[cfg(feature = "wgpu")]
mod wgpu {
    use warploom_hal::Error;
    use warploom_wgpu::{Abilities, WgpuDevice, to_hlsl, to_msl};

    use super::*;

    fn assert_agrees(lower: fn(&mut Abilities), sizes: Sizes, default_seeds: u64) {
        match WgpuDevice::open_with(0, lower) {
            Err(Error::Unavailable(why)) => skip(Need::Wgpu, why),
            device => assert_agree(&[&device.unwrap()], sizes, default_seeds),
        }
    }

    #[test]
    fn as_it_is() {
        assert_agrees(|_| (), Sizes::Large, 40);
    }

    /// Most kernels then have too many buffers to bind apart.
    #[test]
    fn with_few_bindings_and_no_subgroups() {
        let lower = |a: &mut Abilities| (a.bindings, a.subgroup_lanes) = (8, 0);
        assert_agrees(lower, Sizes::Large, 40);
    }

    #[test]
    fn msl_and_hlsl() {
        let translated = Mutex::new([0; 2]);
        for_each_seed(200, |seed| {
            let kernel = optimised(&generate::case(seed, Sizes::Large, &[]));
            for (language, text) in [to_msl(&kernel), to_hlsl(&kernel)].into_iter().enumerate() {
                match text {
                    Ok(_) => translated.lock().unwrap()[language] += 1,
                    Err(error) => assert!(matches!(error, Error::Unsupported(_)), "{error}"),
                }
            }
        });
        let seeds = seeds(200).count();
        assert!(
            translated
                .into_inner()
                .unwrap()
                .iter()
                .all(|&count| 3 * count > seeds)
        );
    }
}

#[test]
fn nvrtc() {
    let nvrtc = match Nvrtc::open(&settings().cuda) {
        Ok(nvrtc) => nvrtc,
        Err(why) => return skip(Need::Nvrtc, why),
    };
    for_each_seed(40, |seed| {
        let cubin = nvrtc.compile(&optimised(&generate::case(seed, Sizes::Large, &[])), 90);
        assert!(cubin.unwrap().starts_with(b"\x7fELF"), "seed {seed}");
    });
}
