//! Buffers, copies and events, and dropping things while they are in use.

use std::thread;

use warploom_cuda::{CudaDevice, gpu_count};
use warploom_hal::{Device, Error};
use warploom_ir::{Access, BinaryOp, Builder, CompareOp, Kernel, Type};

use crate::build::{Build, index};
use crate::harness::{Gpu, settings};

/// Sets each element of `to` to one more than that of `from`.
fn increment() -> Kernel {
    let mut builder = Builder::new("increment", 256);
    let from = builder.buffer("from", Type::U64, Access::Read);
    let to = builder.buffer("to", Type::U64, Access::Overwrite);
    let rank = builder.rank();
    let in_range = builder.compare(CompareOp::Lt, rank, builder.len(to));
    builder.when(in_range, |builder| {
        let value = builder.load(from, rank);
        let value = builder.binary(BinaryOp::Add, value, index(1));
        builder.store(to, rank, value);
    });
    builder.finish()
}

#[test]
fn buffers_of_any_size_go_there_and_back() {
    let Some((gpu, [increment])) = Gpu::with([&increment()]) else {
        return;
    };
    // Each side of the largest read that takes one copy, and of the largest reused block.
    for len in [0u64, 1, 33, 8155, 8156, 32_768, 32_769] {
        let values: Vec<_> = (0..len).collect();
        let (mut from, mut to) = (gpu.upload(&values), gpu.allocate::<u64>(values.len()));
        assert_eq!(gpu.read::<u64>(&from).unwrap(), values);
        assert_eq!(gpu.read::<u64>(&to).unwrap().len(), values.len());
        gpu.launch(&increment, len / 256 + 1, &[], &mut [&mut from, &mut to]);
        assert_eq!(gpu.read::<u64>(&to).unwrap(), (1..=len).collect::<Vec<_>>());
    }
}

#[test]
fn threads_share_a_device_and_drop_buffers_in_flight() {
    let Some((gpu, [increment])) = Gpu::with([&increment()]) else {
        return;
    };
    let chain = |start: u64, len: usize| {
        let mut current = gpu.upload(&vec![start; len]);
        for _ in 0..20 {
            let mut next = gpu.allocate::<u64>(len);
            gpu.launch(
                &increment,
                len as u64 / 256 + 1,
                &[],
                &mut [&mut current, &mut next],
            );
            current = next;
        }
        assert_eq!(gpu.read::<u64>(&current).unwrap(), vec![start + 20; len]);
    };
    thread::scope(|scope| {
        for (start, len) in (0..8).zip([10, 10, 300, 40_000].into_iter().cycle()) {
            scope.spawn(move || chain(start, len));
        }
    });
}

#[test]
fn work_outlives_its_program_and_its_device() {
    let Some((gpu, [increment])) = Gpu::with([&increment()]) else {
        return;
    };
    let (mut a, mut b) = (gpu.upload(&[1u64]), gpu.allocate::<u64>(1));
    for _ in 0..4 {
        gpu.launch(&increment, 1, &[], &mut [&mut a, &mut b]);
        gpu.launch(&increment, 1, &[], &mut [&mut b, &mut a]);
    }
    drop((increment, b));
    assert_eq!(gpu.read::<u64>(&a).unwrap(), [9]);

    let (gpu, [increment]) = Gpu::with([&self::increment()]).unwrap();
    let (mut a, mut b) = (gpu.upload(&[1u64]), gpu.allocate::<u64>(1));
    gpu.launch(&increment, 1, &[], &mut [&mut a, &mut b]);
    let event = b.writer.take().unwrap();
    // Another thread has never had the context current.
    thread::spawn(move || drop((gpu, increment, a, b)))
        .join()
        .unwrap();
    assert_eq!(event.wait(), Ok(()));
    assert!(event.is_done());
}

#[test]
fn too_much_memory_is_an_error_that_the_device_survives() {
    let Some(gpu) = Gpu::open() else { return };
    for bytes in [1 << 50, usize::MAX] {
        assert_eq!(
            gpu.0.allocate(bytes).err(),
            Some(Error::OutOfMemory { bytes })
        );
    }
    assert_eq!(gpu.read::<u8>(&gpu.upload(&[7u8])).unwrap(), [7]);
}

#[test]
fn memory_that_is_queued_to_be_freed_counts_as_free() {
    let Some(gpu) = Gpu::open() else { return };
    // Two of these are more than the emulator has.
    for _ in 0..2 {
        assert_eq!(gpu.0.allocate(520 << 20).map(drop), Ok(()));
    }
}

#[test]
fn a_missing_driver_or_gpu_is_one_line_with_a_way_out() {
    let Err(Error::Unavailable(text)) = CudaDevice::open(9999, &settings()) else {
        panic!("cuda:9999 should be unavailable");
    };
    let (problem, advice) = match gpu_count() {
        Ok(_) => ("there is no cuda:9999: the driver shows", "nvidia-smi"),
        Err(_) => ("driver", "install NVIDIA's driver"),
    };
    assert!(text.contains(problem) && text.contains(advice), "{text}");
    assert_eq!(text.lines().count(), 1);
}
