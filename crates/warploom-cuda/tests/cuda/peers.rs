//! Buffers and meetings across GPUs.

use warploom_cuda::{CudaDevice, gpu_count};
use warploom_hal::{Device, Direction, Error, Order, View};
use warploom_ir::Reach;

use crate::gate::Gate;
use crate::grids::{THREADS, rotate, rotated};
use crate::harness::{Gpu, after, child, faults, host, is_child, lacks, passed, settings};
use crate::kernels::increment;
use crate::meetings::seated;

/// The second GPU, if there is one that can share memory with the first.
fn peer_of(first: &Gpu) -> Option<Gpu> {
    if let Err(Error::Unavailable(why)) = first.0.check_peers(&[0, 1]) {
        return lacks(why);
    }
    Some(Gpu(CudaDevice::open(1, &settings()).unwrap(), Box::new(())))
}

fn spread(gpu: &Gpu, peers: &[usize], elements: Vec<u64>) -> View {
    let bytes = size_of_val(elements.as_slice());
    let buffer = gpu.0.allocate_across(peers, bytes).unwrap();
    let view = View {
        buffer,
        offset: 0,
        bytes,
    };
    gpu.copy(Direction::Upload, &host(elements), &view, Order::default())
        .wait();
    view
}

#[test]
fn one_gpu_is_its_own_peer_and_a_missing_one_is_named() {
    let Some(gpu) = Gpu::open() else { return };
    assert_eq!(gpu.fetch::<u64>(&spread(&gpu, &[0, 0], vec![5]), &[]), [5]);
    let missing = gpu_count().unwrap();
    let text = gpu.0.check_peers(&[0, missing]).unwrap_err().to_string();
    assert!(
        text.starts_with(&format!("there is no cuda:{missing}")),
        "{text}"
    );
}

#[test]
fn two_gpus_reach_every_page_of_a_buffer() {
    let Some(first) = Gpu::open() else { return };
    let Some(second) = peer_of(&first) else {
        return;
    };
    let gpus = [&first, &second].map(|gpu| (gpu, gpu.load(&increment())));
    // Less than a page, and more pages than owners. The last takes the range of the one before.
    for len in [200, 900_000, 900_000] {
        let all = spread(&first, &[0, 1, 0], Vec::from_iter(0..len as u64));
        let mut expected = Vec::from_iter(0..len as u64);
        let part = |start: usize| View {
            offset: start * 8,
            bytes: 80,
            ..all.clone()
        };
        for (turn, start) in (0..len - 20).step_by(len / 7).enumerate() {
            let ((gpu, increment), to) = (&gpus[turn % 2], len - 10 - turn * 10);
            gpu.run(
                increment.on(1, &[], &[&part(start), &part(to)]),
                Order::default(),
            )
            .wait();
            (0..10).for_each(|i| expected[to + i] = expected[start + i] + 1);
        }
        assert!(first.fetch::<u64>(&all, &[]) == expected);
    }
    let bytes = 1 << 45;
    assert_eq!(
        first.0.allocate_across(&[0, 1], bytes).err(),
        Some(Error::OutOfMemory { bytes })
    );
}

#[test]
fn two_gpus_keep_a_dropped_buffer_until_their_work_ends() {
    let Some(first) = Gpu::alone() else { return };
    let Some(second) = peer_of(&first) else {
        return;
    };
    let (increment, to) = (second.load(&increment()), second.filled(&[0u64]));
    let (from, gate) = (spread(&first, &[0, 1], vec![41]), Gate::shut(&second));
    let launch = second.run(increment.on(1, &[], &[&from, &to]), after(gate.events()));
    drop(from);
    let _next = spread(&first, &[0, 1], vec![0]);
    gate.open();
    assert_eq!(second.fetch::<u64>(&to, &[launch]), [42]);
}

#[test]
fn two_gpus_meet() {
    let Some(first) = Gpu::alone() else { return };
    let Some(second) = peer_of(&first) else {
        return;
    };
    let gpus = [&first, &second].map(|gpu| (gpu, gpu.load(&rotate(Reach::Places))));
    let (x, meeting) = (
        spread(&first, &[0, 1], rotated(4, 0)),
        first.0.meeting(2).unwrap(),
    );
    let launches = [0, 1].map(|rank| {
        let (gpu, rotate) = &gpus[rank];
        let launch = rotate.on(2, &[rank as u64 * 2 * THREADS, 3], &[&x]);
        gpu.run(seated(launch, &meeting, rank), Order::default())
    });
    assert!(launches.iter().all(|launch| faults(launch).is_empty()));
    assert_eq!(first.fetch::<u64>(&x, &[]), rotated(4, 3));
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_pair_passes_the_tests_for_two_gpus() {
    if !is_child() {
        passed(
            child()
                .arg("--ignored")
                .env("WARPLOOM_EMULATE_GPUS", "2")
                .output()
                .unwrap(),
        );
        return;
    }
    assert!(peer_of(&Gpu::open().unwrap()).is_some());
    two_gpus_reach_every_page_of_a_buffer();
    two_gpus_keep_a_dropped_buffer_until_their_work_ends();
    two_gpus_meet();
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_pair_with_no_peer_access_is_refused() {
    if !is_child() {
        let variables = [
            ("WARPLOOM_EMULATE_GPUS", "2"),
            ("WARPLOOM_EMULATE_NO_PEERS", "1"),
        ];
        passed(child().arg("--ignored").envs(variables).output().unwrap());
        return;
    }
    let gpu = Gpu::open().unwrap();
    let refused = gpu.0.check_peers(&[0, 1]).unwrap_err();
    assert!(
        refused
            .to_string()
            .starts_with("cuda:0 has no peer access to the memory of cuda:1")
    );
    assert_eq!(gpu.0.allocate_across(&[0, 1], 8).err(), Some(refused));
}
