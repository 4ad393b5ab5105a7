//! Buffers and views, and dropping things while they are in use.

use std::thread;

use warploom_cuda::{CudaDevice, gpu_count};
use warploom_hal::{Device, Error, Memory, Order, View};

use crate::harness::{Gpu, after, settings};
use crate::kernels::increment;

#[test]
fn buffers_of_any_size_go_there_and_back() {
    let Some((gpu, [increment])) = Gpu::with([&increment()]) else {
        return;
    };
    // The last two are each side of the largest copy that goes on a stream like a launch.
    for len in [0u64, 1, 33, 4096, 4097] {
        let values: Vec<_> = (0..len).collect();
        let (mut from, mut to) = (gpu.upload(&values), gpu.allocate::<u64>(values.len()));
        assert_eq!(gpu.read::<u64>(&from).unwrap(), values);
        assert_eq!(gpu.read::<u64>(&to).unwrap().len(), values.len());
        gpu.launch(&increment, len / 256 + 1, &[], &mut [&mut from, &mut to]);
        assert_eq!(gpu.read::<u64>(&to).unwrap(), (1..=len).collect::<Vec<_>>());
    }
}

#[test]
fn a_view_is_any_run_of_elements() {
    let Some((gpu, [increment])) = Gpu::with([&increment()]) else {
        return;
    };
    let whole = gpu.filled(&[0u64, 10, 20, 30, 40, 50]);
    let [from, to] = [8, 24].map(|offset| View {
        offset,
        bytes: 16,
        ..whole.clone()
    });
    let launch = gpu.run(increment.on(1, &[], &[&from, &to]), Order::default());
    assert_eq!(gpu.fetch::<u64>(&whole, &[launch]), [0, 10, 20, 11, 21, 50]);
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
    let (event, device) = (b.user.take().unwrap(), gpu.0);
    // Another thread has never had the context current.
    thread::spawn(move || drop((device, increment, a, b)))
        .join()
        .unwrap();
    event.wait();
    assert!(event.report().is_ok());
    assert!(event.is_done());
}

#[test]
fn too_much_memory_is_an_error_that_the_device_survives() {
    let Some(gpu) = Gpu::open() else { return };
    for bytes in [1 << 42, usize::MAX] {
        assert_eq!(
            gpu.0.allocate(bytes).err(),
            Some(Error::OutOfMemory { bytes })
        );
    }
    assert_eq!(gpu.read::<u8>(&gpu.upload(&[7u8])).unwrap(), [7]);
}

#[test]
fn a_dropped_buffer_is_free_as_soon_as_its_work_is_done() {
    let Some(gpu) = Gpu::alone() else { return };
    let Memory::Own { bytes } = gpu.0.info().memory else {
        panic!("a GPU has its own memory");
    };
    let (increment, from) = (gpu.load(&increment()), gpu.filled(&[0u64]));
    for _ in 0..2 {
        // Two of these are more than there is.
        let mut to = gpu.allocate::<u8>(bytes / 5 * 3).view;
        to.bytes = 8;
        let launch = gpu.run(increment.on(1, &[], &[&from, &to]), after(&[]));
        drop(to);
        launch.wait();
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
