//! Seeded random kernels, on which every back end must agree with a plain reference.
//!
//! `WARPLOOM_TEST_SEEDS=FIRST..END` runs other seeds than the few that suit CI.

mod generate;
mod reference;

use std::ops::Range;
use std::sync::Arc;

use warploom::__private::Settings;
use warploom_cpu::CpuDevice;
use warploom_cuda::{CudaDevice, Nvrtc};
use warploom_hal::{Device, Error, HostMemory, KernelId, Launch};
use warploom_ir::{Kernel, passes, validate};
use warploom_testkit::{Need, skip};

use generate::Case;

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

fn assert_agrees(device: &dyn Device, default_seeds: u64) {
    let (seeds, mut sound) = (seeds(default_seeds), 0);
    for seed in seeds.clone() {
        let case = generate::case(seed);
        let (kernel, expected) = (optimised(&case), reference::run(&case));
        assert!(
            run(device, &kernel, &case) == expected,
            "seed {seed}:\n{kernel}"
        );
        sound += usize::from(expected.is_some());
    }
    assert!(
        2 * sound > seeds.count(),
        "most kernels should run to their end"
    );
}

fn settings() -> Settings {
    let mut settings = Settings::from_environment().unwrap();
    settings.cuda.cache_dir = None;
    settings
}

#[test]
fn cpu() {
    match CpuDevice::jit(&settings().cpu) {
        Ok(device) => assert_agrees(&device, 60),
        Err(why) => skip(Need::Cpu, why),
    }
}

#[test]
fn cpu_interp() {
    assert_agrees(&CpuDevice::interpreter(&settings().cpu).unwrap(), 400);
}

#[test]
fn cuda() {
    match CudaDevice::open(0, &settings().cuda) {
        Ok(device) => assert_agrees(&device, 30),
        Err(why) => skip(Need::Cuda, why),
    }
}

#[test]
fn nvrtc() {
    let nvrtc = match Nvrtc::open(&settings().cuda) {
        Ok(nvrtc) => nvrtc,
        Err(why) => return skip(Need::Nvrtc, why),
    };
    for seed in seeds(30) {
        let cubin = nvrtc.compile(&optimised(&generate::case(seed)), 90);
        assert!(cubin.unwrap().starts_with(b"\x7fELF"), "seed {seed}");
    }
}
