//! A spoilt step stops those that it guards, and no others.

use std::slice;

use warploom_hal::{Event, Guard, Order, View};

use crate::gate::Gate;
use crate::harness::{Gpu, Loaded, after, faults, guard, guarded};
use crate::kernels::{FAIL, append, increment};

/// Whether a launch with these guards runs. It is submitted at once, and the answer comes later.
fn probe<'g>(gpu: &'g Gpu, append: &Loaded, order: Order<'_>) -> impl FnOnce() -> bool + use<'g> {
    let number = gpu.filled(&[0u64]);
    let launch = gpu.run(append.on(1, &[1], &[&number]), order);
    move || {
        assert_eq!(faults(&launch), [], "a report has only its own faults");
        gpu.fetch::<u64>(&number, &[launch]) == [1]
    }
}

/// Whether a step of some work is sound, in the same way.
pub fn is_sound<'g>(
    gpu: &'g Gpu,
    append: &Loaded,
    work: &Event,
    step: usize,
) -> impl FnOnce() -> bool + use<'g> {
    probe(
        gpu,
        append,
        guarded(slice::from_ref(work), &[guard(0, work, step)]),
    )
}

#[test]
fn a_fault_travels_along_guards_before_and_after_the_host_has_seen_it() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, [a, b]) = (
        gpu.load(&append()),
        [7u64, 0].map(|value| gpu.filled(&[value])),
    );
    let gate = Gate::shut(&gpu);
    let failed = gpu.run(append.on(1, &[FAIL], &[&a]), after(gate.events()));
    let sound = gpu.run(append.on(1, &[1], &[&b]), after(slice::from_ref(&failed)));
    let both = [failed.clone(), sound.clone()];
    let guards = [
        guard(0, &sound, 0),
        guard(0, &failed, 0),
        guard(0, &sound, 0),
    ];
    let skipped = gpu.run(append.on(1, &[2], &[&b]), guarded(&both, &guards));

    let probes = || [&failed, &sound, &skipped].map(|work| is_sound(&gpu, &append, work, 0));
    let in_flight = probes();
    gate.open();
    assert_eq!(in_flight.map(|ran| ran()), [false, true, false]);
    assert_eq!(probes().map(|ran| ran()), [false, true, false]);
    assert_eq!(faults(&failed)[0].1.values[0], 7);
    assert_eq!(gpu.fetch::<u64>(&b, &[]), [1]);
}

#[test]
fn a_guard_with_no_source_spoils_for_certain_and_keeps_the_order() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, number) = (gpu.load(&append()), gpu.filled(&[0u64]));
    let gate = Gate::shut(&gpu);
    let doom = [Guard {
        step: 0,
        source: None,
    }];
    let doomed = gpu.run(
        append.on(1, &[1], &[&number]),
        guarded(gate.events(), &doom),
    );
    let ran = is_sound(&gpu, &append, &doomed, 0);
    assert!(!doomed.is_done());
    gate.open();
    assert!(!ran());
    assert_eq!(gpu.fetch::<u64>(&number, &[doomed]), [0]);
}

#[test]
fn a_guard_outlasts_its_event_and_the_reuse_of_ledgers() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, increment) = (gpu.load(&append()), gpu.load(&increment()));
    let [number, from, to] = [1, 1000, 1000].map(|len| gpu.filled(&vec![0u64; len]));
    let [first, second] = [(); 2].map(|()| Gate::shut(&gpu));
    let failed = gpu.run(append.on(1, &[FAIL], &[&number]), after(first.events()));
    let (earlier, guards) = (
        [failed.clone(), second.event.clone()],
        [guard(0, &failed, 0)],
    );
    let skipped = gpu.run(
        increment.on(4, &[], &[&from, &to]),
        guarded(&earlier, &guards),
    );
    first.open();
    failed.wait();
    drop((failed, earlier, guards));
    for _ in 0..10 {
        gpu.run(append.on(1, &[1], &[&number]), Order::default())
            .wait();
    }
    second.open();
    assert_eq!(gpu.fetch::<u64>(&to, &[skipped]), [0; 1000]);
}

#[test]
fn foreign_work_runs_all_the_same_and_passes_its_guards_on() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, foreign) = (gpu.load(&append()), gpu.foreign_append());
    let gate = Gate::shut(&gpu);
    let sources = [1, 2, FAIL].map(|digit| {
        let number = gpu.filled(&[0u64]);
        gpu.run(append.on(1, &[digit], &[&number]), after(gate.events()))
    });
    let (mut probes, mut numbers) = (Vec::new(), Vec::<(View, Event)>::new());
    for chosen in [&[][..], &[0], &[2], &[0, 1], &[0, 1, 2]] {
        let guards: Vec<_> = chosen
            .iter()
            .map(|&source| guard(0, &sources[source], 0))
            .collect();
        let (order, number) = (guarded(&sources, &guards), gpu.filled(&[0u64]));
        let launch = gpu.run(foreign(4, &number), order);
        // SAFETY: the call queues nothing.
        let call = unsafe {
            gpu.foreign()
                .on_stream(None, &mut |_| {}, Vec::new(), order)
        };
        for work in [&launch, &call.unwrap()] {
            probes.push((is_sound(&gpu, &append, work, 0), chosen));
        }
        numbers.push((number, launch));
    }
    gate.open();
    for (ran, chosen) in probes {
        assert_eq!(ran(), !chosen.contains(&2), "guarded by {chosen:?}");
    }
    for (number, launch) in numbers {
        assert_eq!(gpu.fetch::<u64>(&number, &[launch]), [4]);
    }
}
