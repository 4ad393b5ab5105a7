//! Copies of every size and shape, and what they do and do not wait for.

use warploom_hal::{Device, Direction, Order, Rows, Transfer};

use crate::gate::Gate;
use crate::harness::{Gpu, after, contents, host};
use crate::kernels::increment;

/// Lengths in words, of a copy that goes on a stream and of one that takes several chunks.
const LENS: [usize; 2] = [3, 700_001];

#[test]
fn rows_are_copied_and_the_bytes_between_them_left_alone() {
    let Some(gpu) = Gpu::open() else { return };
    let shapes = [
        (1, [1, 1], [0, 0]),
        (3, [1, 7], [0, 5]),
        (3, [2, 7], [40, 5]),
        (3, [50, 2], [11, 4]),
        (1000, [3, 1100], [1_200_000, 1003]),
        (2_500_001, [1, 2], [0, 2_500_010]),
    ];
    for (bytes, counts, pitches) in shapes {
        let rows = Rows {
            bytes,
            counts,
            pitches,
        };
        let len = rows.offsets().last().unwrap() + bytes + 9;
        let mut source = vec![0u8; len];
        fastrand::Rng::with_seed(1).fill(&mut source);
        let (host_offset, device_offset) = (3, 5);
        let cases = [
            (Direction::Upload, host_offset, device_offset),
            (Direction::Download, device_offset, host_offset),
        ];
        for (direction, from, to) in cases {
            let mut expected = vec![7u8; len];
            let (on_host, on_device) = match direction {
                Direction::Upload => (host(source.clone()), gpu.filled(&expected)),
                Direction::Download => (host(expected.clone()), gpu.filled(&source)),
            };
            let transfer = Transfer {
                direction,
                host: (on_host.clone(), host_offset),
                device: (on_device.buffer.clone(), device_offset),
                rows,
            };
            // SAFETY: the rows are inside both buffers, which nothing else uses.
            unsafe { gpu.0.transfer(transfer, Order::default()) }
                .unwrap()
                .wait();
            for row in rows.offsets() {
                expected[to + row..][..bytes].copy_from_slice(&source[from + row..][..bytes]);
            }
            let found: Vec<u8> = match direction {
                Direction::Upload => gpu.fetch(&on_device, &[]),
                Direction::Download => contents(&on_host),
            };
            assert!(found == expected, "{direction:?} of {rows:?}");
        }
    }
}

#[test]
fn a_copy_that_waits_for_a_kernel_holds_up_neither_its_caller_nor_other_copies() {
    for len in LENS {
        let Some(gpu) = Gpu::alone() else { return };
        let increment = gpu.load(&increment());
        let [a, b, c] = [1u64, 0, 0].map(|value| gpu.filled(&vec![value; len]));
        let (between, mut first) = (host(vec![9u64; len]), c.clone());
        first.bytes = 8;
        let unrelated = LENS.map(|len| gpu.allocate::<u64>(len).view);
        let gate = Gate::shut(&gpu);

        let download = [gpu.copy(Direction::Download, &between, &a, after(gate.events()))];
        let upload = [gpu.copy(Direction::Upload, &between, &b, after(&download))];
        let launch = [gpu.run(increment.on(1, &[], &[&b, &first]), after(&upload))];
        let others: Vec<_> = (0..12)
            .map(|_| {
                gpu.copy(
                    Direction::Download,
                    &host(vec![0u64; len]),
                    &a,
                    after(gate.events()),
                )
            })
            .collect();
        for (view, len) in unrelated.iter().zip(LENS) {
            let values: Vec<_> = (0..len as u64).collect();
            let upload = gpu.copy(
                Direction::Upload,
                &host(values.clone()),
                view,
                Order::default(),
            );
            assert!(gpu.fetch::<u64>(view, &[upload]) == values);
        }
        assert!(!others.iter().chain(&launch).any(|event| event.is_done()));

        gate.open();
        assert_eq!(gpu.fetch::<u64>(&first, &launch), [2]);
        assert!(gpu.fetch::<u64>(&b, &[]) == vec![1; len]);
    }
}

#[test]
fn an_upload_follows_a_download_that_it_does_not_name() {
    let Some(gpu) = Gpu::alone() else { return };
    let increment = gpu.load(&increment());
    let ([a, b, c], between) = (
        [5u64, 0, 0].map(|value| gpu.filled(&[value])),
        host(vec![9u64]),
    );
    let gate = Gate::shut(&gpu);
    let download = gpu.copy(Direction::Download, &between, &a, after(gate.events()));
    let launch = gpu.run(increment.on(1, &[], &[&b, &a]), after(&[download]));
    let upload = gpu.copy(Direction::Upload, &between, &c, after(&[launch]));
    gate.open();
    assert_eq!(gpu.fetch::<u64>(&c, &[upload]), [5]);
}

#[test]
fn held_work_outlives_its_device() {
    let Some(gpu) = Gpu::open() else { return };
    let values: Vec<_> = (0..LENS[1] as u64).collect();
    let (array, into) = (gpu.upload(&values), host(vec![0u64; values.len()]));
    let download = gpu.copy(
        Direction::Download,
        &into,
        &array.view,
        after(array.user.as_slice()),
    );
    drop((array, gpu));
    download.wait();
    assert!(contents::<u64>(&into) == values);
}
