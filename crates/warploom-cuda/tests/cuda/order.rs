//! Work follows what it must and nothing else, and its end is seen.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use warploom_hal::{Device, Direction, Event, Order, Timing};

use crate::gate::{Gate, PATIENCE};
use crate::harness::{Gpu, after, contents, host};
use crate::kernels::{append, chain, increment};

#[test]
fn independent_work_passes_a_long_kernel() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, late, early) = (
        gpu.load(&append()),
        gpu.filled(&[0u64]),
        gpu.filled(&[0u64]),
    );
    let gate = Gate::shut(&gpu);
    let blocked = gpu.run(append.on(1, &[1], &[&late]), after(gate.events()));
    // More than there are streams.
    for _ in 0..12 {
        gpu.run(append.on(1, &[2], &[&early]), Order::default())
            .wait();
    }
    assert_eq!(gpu.fetch::<u64>(&early, &[]), [222_222_222_222]);
    assert!(!blocked.is_done());
    gate.open();
    assert_eq!(gpu.fetch::<u64>(&late, &[blocked]), [1]);
}

#[test]
fn only_waits_that_are_not_implied_are_made() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, numbers) = (gpu.load(&append()), [(); 2].map(|()| gpu.filled(&[0u64])));
    let run = |digit, number: usize, earlier: &[&Event]| {
        let earlier: Vec<_> = earlier.iter().map(|&event| event.clone()).collect();
        gpu.run(append.on(1, &[digit], &[&numbers[number]]), after(&earlier))
    };
    let finished = run(1, 0, &[]);
    finished.wait();
    let gate = Gate::shut(&gpu);

    let root = run(2, 0, &[&gate.event, &finished]);
    let left = run(3, 0, &[&root, &root, &gate.event]);
    assert_eq!(gpu.0.waits(), 0, "a chain stays on its stream");
    let right = run(4, 1, &[&gate.event, &root]);
    assert_eq!(gpu.0.waits(), 1, "a fork waits for the later of the two");
    let right = run(5, 1, &[&right, &root]);
    let join = run(6, 0, &[&left, &right, &root]);
    assert_eq!(gpu.0.waits(), 2, "a join waits for the other branch");
    let last = run(7, 1, &[&join, &right]);
    assert_eq!(gpu.0.waits(), 2, "what the join follows is implied");

    gate.open();
    last.wait();
    assert!(
        [root, left, right, join]
            .iter()
            .all(|event| event.is_done())
    );
    assert_eq!(
        numbers.map(|number| gpu.fetch::<u64>(&number, &[])),
        [[1236], [457]]
    );
}

#[test]
fn a_callback_is_not_held_up_by_an_unrelated_kernel() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, number) = (gpu.load(&append()), gpu.filled(&[0u64]));
    let [long, short] = [(); 2].map(|()| Gate::shut(&gpu));
    let quick = gpu.run(append.on(1, &[1], &[&number]), after(short.events()));
    let (sender, called) = mpsc::channel();
    for (name, event) in [("slow", &long.event), ("quick", &quick)] {
        let (sender, same, caller) = (sender.clone(), event.clone(), thread::current().id());
        let is_in_order = move || same.is_done() && thread::current().id() != caller;
        assert!(event.on_done(Box::new(move || {
            sender.send((name, is_in_order())).unwrap()
        })));
    }
    short.open();
    assert_eq!(called.recv_timeout(PATIENCE), Ok(("quick", true)));
    long.open();
    assert_eq!(called.recv_timeout(PATIENCE), Ok(("slow", true)));
    assert!(!quick.on_done(Box::new(|| unreachable!())));
}

#[test]
fn a_callback_may_panic_wait_for_new_work_and_drop_the_device() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, number) = (gpu.load(&append()), gpu.filled(&[0u64]));
    let launch = append.on(1, &[1], &[&number]);
    let gate = Gate::shut(&gpu);
    let (device, (sender, called)) = (Arc::new(gpu.0), mpsc::channel());
    gate.event
        .on_done(Box::new(|| panic!("a callback panics, as it may")));
    gate.event.on_done(Box::new(move || {
        // SAFETY: the kernel checks its index, and nothing else uses the number.
        let run = || unsafe { device.launch(launch.clone(), Order::default()) }.unwrap();
        run().wait();
        let last = run();
        drop(device);
        sender.send(last).unwrap();
    }));
    gate.open();
    assert!(called.recv_timeout(PATIENCE).unwrap().is_done());
}

#[test]
fn timed_work_lies_between_what_it_follows_and_its_end() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, number) = (gpu.load(&append()), gpu.filled(&[0u64]));
    let graph = (gpu
        .0
        .build_graph(&chain([append.on(1, &[2], &[&number])]), None))
    .unwrap();
    let (big, into) = (gpu.allocate::<u8>(1 << 20).view, host(vec![0u8; 1 << 20]));
    let timed = |after| Order {
        after,
        timing: Timing::On,
        ..Order::default()
    };
    let (gate, submitted) = (Gate::shut(&gpu), Instant::now());
    let untimed = [gate.event.clone()];
    let launch = [gpu.run(append.on(1, &[1], &[&number]), timed(&untimed))];
    let run = [gpu.run_graph(&graph, &[&number], timed(&launch))];
    let small = [gpu.copy(Direction::Download, &host(vec![0u64]), &number, timed(&run))];
    let large = [gpu.copy(Direction::Download, &into, &big, timed(&small))];
    gate.open();
    large[0].wait();

    assert_eq!(untimed[0].report().unwrap().time, None);
    let times =
        [&launch, &run, &small, &large].map(|[event]| event.report().unwrap().time.unwrap());
    assert!(times.iter().all(|time| time.start <= time.end));
    let starts = times.each_ref().map(|time| time.start);
    assert!(submitted <= starts[0] && starts.is_sorted(), "{times:?}");
    assert!(times[3].end <= Instant::now());
}

/// Launches, graphs and copies of both sizes, each ordered by no more than its conflicts.
#[test]
fn random_work_gives_the_sequential_result() {
    const LEN: usize = 5000;
    let Some((gpu, [increment])) = Gpu::with([&increment()]) else {
        return;
    };
    let program = |seed| {
        let (mut rng, len) = (fastrand::Rng::with_seed(seed), [3, LEN][seed as usize % 2]);
        let views = [(); 6].map(|()| gpu.filled(&vec![0u64; len]));
        let hosts = [100u64, 200].map(|value| host(vec![value; len]));
        let launch = |from: usize, to: usize| {
            increment.on(len as u64 / 256 + 1, &[], &[&views[from], &views[to]])
        };
        let graph = gpu.0.build_graph(&chain([launch(0, 1)]), None).unwrap();

        // The host's buffers come after the device's.
        let mut values = [0, 0, 0, 0, 0, 0, 100, 200];
        let mut writers: [Option<Event>; 8] = Default::default();
        let mut readers: [Vec<Event>; 8] = Default::default();
        for _ in 0..150 {
            let (from, to) = (rng.usize(0..8), rng.usize(0..8));
            if from == to || from.min(to) >= 6 {
                continue;
            }
            let mut conflicts = std::mem::take(&mut readers[to]);
            conflicts.extend([from, to].iter().filter_map(|&i| writers[i].clone()));
            let order = after(&conflicts);
            let event = match (from, to) {
                (6.., _) => gpu.copy(Direction::Upload, &hosts[from - 6], &views[to], order),
                (_, 6..) => gpu.copy(Direction::Download, &hosts[to - 6], &views[from], order),
                _ if rng.bool() => gpu.run(launch(from, to), order),
                _ => {
                    gpu.0
                        .update_graph(&graph, &chain([launch(from, to)]), None)
                        .unwrap();
                    gpu.run_graph(&graph, &[&views[from], &views[to]], order)
                }
            };
            values[to] = values[from] + u64::from(from.max(to) < 6);
            readers[from].push(event.clone());
            writers[to] = Some(event);
        }
        writers.iter().flatten().for_each(|writer| writer.wait());
        let found = views.iter().map(|view| gpu.fetch::<u64>(view, &[]));
        for (found, value) in found.chain(hosts.iter().map(contents)).zip(values) {
            assert!(
                found == vec![value; len],
                "{} is not {value} with seed {seed}",
                found[0]
            );
        }
    };
    thread::scope(|scope| {
        for seed in 0..8 {
            scope.spawn(move || program(seed));
        }
    });
}
