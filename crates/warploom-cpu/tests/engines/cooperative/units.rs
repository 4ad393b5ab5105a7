//! Sets of workers, and how many blocks they hold.

use std::collections::HashSet;
use std::sync::mpsc;
use std::thread::{self, ThreadId};

use warploom_cpu::partition;
use warploom_hal::{Cut, Error};
use warploom_ir::*;

use super::*;
use crate::harness::{devices, finish, settings};
use crate::work::rig::{Rendezvous, Rig, after, first, rigs, step, zeros};

fn half(number: u32) -> Share {
    Share::Part(Cut::Split(2), number)
}

fn on(unit: &Unit, mut launch: Launch) -> Launch {
    launch.venue.unit = Some(unit.clone());
    launch
}

#[test]
fn each_cut_gives_these_workers() {
    let parts = |workers, path: &[Share], cut| {
        let parts = partition(&settings(workers), path, cut).unwrap();
        (parts.processors, parts.left_over)
    };
    assert_eq!(parts(7, &[], Cut::Streams), (vec![7], 0));
    assert_eq!(parts(3, &[], Cut::Green(8)), (vec![1, 1, 1], 0));
    assert_eq!(parts(7, &[], Cut::Green(9)), (vec![2, 2, 2], 1));
    assert_eq!(parts(2, &[], Cut::Green(64)), (vec![2], 0));
    assert_eq!(parts(7, &[], Cut::Split(1)), (vec![7], 0));
    assert_eq!(parts(7, &[], Cut::Split(3)), (vec![3, 2, 2], 0));
    assert_eq!(parts(2, &[], Cut::Split(3)), (vec![1, 1, 1], 0));
    assert_eq!(parts(7, &[half(0)], Cut::Green(16)), (vec![2, 2], 0));
    assert_eq!(parts(7, &[half(1)], Cut::Green(16)), (vec![2], 1));
}

#[test]
fn a_bad_step_is_refused_with_its_numbers() {
    let (device, first_of) = (devices(4).next().unwrap(), |cut| Share::Part(cut, 0));
    let cases = [
        (first_of(Cut::Split(0)), "1 to 1024 parts, not 0"),
        (first_of(Cut::Split(5000)), "1 to 1024 parts, not 5000"),
        (first_of(Cut::Green(0)), "multiprocessors, not 0"),
        (
            first_of(Cut::Green(u32::MAX)),
            "multiprocessors, not 4294967295",
        ),
        (half(2), "no part 2 of 4 CPU workers: the last is part 1"),
        (Share::Stream(0x40), "the CUDA stream 0x40"),
    ];
    for (share, words) in cases {
        let refusals = [
            unit(&device, &[share]).unwrap_err(),
            partition(&settings(4), &[share], Cut::Streams).unwrap_err(),
        ];
        for refusal in refusals {
            assert!(
                matches!(&refusal, Error::Invalid(text) if text.ends_with(words)),
                "{refusal}"
            );
        }
    }
}

/// The threads that end some launches and graphs on a unit, all of which follow work on the whole.
fn threads_of(rig: &Rig, unit: &Unit) -> HashSet<ThreadId> {
    let ((rendezvous, held), (sender, threads)) = (rig.hold(), mpsc::channel());
    for in_graph in [false, true].repeat(20) {
        let (from, to, earlier) = (zeros(50), zeros(50), [held.clone()]);
        let launch = on(unit, rig.add(&from, &to, 1));
        let event = if in_graph {
            let graph = rig.device.build_graph(&[step(launch, &[], &[])], None);
            rig.run(&graph.unwrap(), &[&from, &to], after(&earlier))
        } else {
            rig.queue(launch, after(&earlier))
        };
        let sender = sender.clone();
        assert!(event.on_done(Box::new(move || {
            sender.send(thread::current().id()).unwrap()
        })));
    }
    rendezvous.join();
    threads.iter().take(40).collect()
}

#[test]
fn a_unit_keeps_to_workers_of_its_own() {
    for rig in rigs(&[3]) {
        let threads = |path: &[Share]| threads_of(&rig, &unit(&rig.device, path).unwrap());
        let (larger, smaller) = (threads(&[half(0)]), threads(&[half(1)]));
        assert!(larger.len() <= 2 && smaller.len() == 1);
        assert!(larger.is_disjoint(&smaller));
        assert_eq!(threads(&[half(1)]), smaller);
        assert_eq!(threads(&[half(1), Share::Part(Cut::Streams, 0)]), smaller);
    }
}

#[test]
fn parts_of_one_worker_make_progress_together() {
    for rig in rigs(&[1]) {
        let rendezvous = Rendezvous::new();
        let events = [0, 1].map(|number| {
            let unit = unit(&rig.device, &[half(number)]).unwrap();
            rig.queue(on(&unit, rig.meet(&rendezvous)), after(&[]))
        });
        for event in events {
            assert_eq!(finish(&event).faults, []);
        }
    }
}

#[test]
fn work_that_waits_for_another_unit_outlives_the_device() {
    for rig in rigs(&[2]) {
        let ((rendezvous, held), out) = (rig.hold(), zeros(1));
        let part = unit(&rig.device, &[half(0)]).unwrap();
        let event = rig.queue(on(&part, rig.add(&zeros(1), &out, 5)), after(&[held]));
        drop((part, rig));
        rendezvous.join();
        finish(&event);
        assert_eq!(first(&out), 5);
    }
}

#[test]
fn the_workers_hold_between_them_what_an_h100_does() {
    for (workers, per_worker) in [(1, 1056), (2, 528), (7, 151)] {
        for device in devices(workers) {
            let program = compile(&device, rotate(256, &GRID_BARRIER));
            let holds = |unit: Option<&Unit>, shared_bytes| {
                let found = device.occupancy(&program, unit, 256, shared_bytes).unwrap();
                (found.processors, found.blocks_per_processor)
            };
            let part = unit(&device, &[Share::Part(Cut::Green(8), 0)]).unwrap();
            assert_eq!(holds(None, 0), (workers.into(), per_worker));
            assert_eq!(holds(Some(&part), 48 << 10), (1, per_worker));
            assert_eq!(holds(None, 228 << 10), (workers.into(), 0));
        }
    }
}

#[test]
fn large_frames_lower_the_occupancy() {
    for device in devices(1) {
        let mut b = rotate(256, &GRID_BARRIER);
        let private = Memory::Private(b.kernel.private.push(PrivateArray {
            name: "large".to_owned(),
            element: Type::U64.into(),
            len: 1 << 13,
        }));
        let seen = b.load(at(private, THREAD));
        let is_zero = b.equals(seen, 0);
        b.check(is_zero);
        let found = device.occupancy(&compile(&device, b), None, 256, 0);
        // A frame is just over 16 MiB, and there is 1 GiB for them all.
        assert_eq!(found.unwrap().blocks_per_processor, 63);
    }
}
