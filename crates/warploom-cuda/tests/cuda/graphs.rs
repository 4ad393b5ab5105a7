//! Graphs: their order, their updates, and the faults of each run.

use std::slice;

use warploom_hal::{Device, Direction, Guard, Order};

use crate::gate::Gate;
use crate::guards::is_sound;
use crate::harness::{Gpu, after, faults, guard, guarded, host};
use crate::kernels::{FAIL, append, chain, increment, step};

#[test]
fn steps_run_in_order_each_time_and_outlive_their_graph_and_program() {
    let Some((gpu, [append])) = Gpu::with([&append()]) else {
        return;
    };
    let (foreign, [a, b]) = (gpu.foreign_append(), [(); 2].map(|()| gpu.filled(&[0u64])));
    let steps = [
        step(append.on(1, &[1], &[&a]), &[], &[]),
        step(foreign(2, &b), &[], &[]),
        step(foreign(3, &a), &[0], &[0]),
        step(append.on(1, &[4], &[&b]), &[1, 2], &[1, 2]),
        step(append.on(1, &[5], &[&a]), &[3], &[]),
    ];
    let graph = gpu.0.build_graph(&steps, None).unwrap();
    drop((steps, append, foreign));
    let mut last = None;
    for _ in 0..3 {
        last = Some(gpu.run_graph(&graph, &[&a, &b], after(last.as_slice())));
    }
    drop(graph);
    assert_eq!(gpu.fetch::<u64>(&a, last.as_slice()), [135_135_135]);
    assert_eq!(gpu.fetch::<u64>(&b, last.as_slice()), [242_424]);
}

#[test]
fn an_update_changes_later_runs_and_not_those_that_are_queued_or_held() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, increment) = (gpu.load(&append()), gpu.load(&increment()));
    let [number, from, to] = [1, 5000, 5000].map(|len| gpu.filled(&vec![0u64; len]));
    let steps = |digit| {
        chain([
            append.on(1, &[digit], &[&number]),
            increment.on(digit, &[], &[&from, &to]),
        ])
    };
    let graph = gpu.0.build_graph(&steps(1), None).unwrap();
    let gate = Gate::shut(&gpu);
    let mut last = [gate.event.clone()];
    for digit in 2..=5 {
        last = [gpu.run_graph(&graph, &[&number, &from, &to], after(&last))];
        if digit == 3 {
            // What follows a large upload is held.
            last = [gpu.copy(
                Direction::Upload,
                &host(vec![8u64; 5000]),
                &from,
                after(&last),
            )];
        }
        gpu.0.update_graph(&graph, &steps(digit), None).unwrap();
    }
    gate.open();
    assert_eq!(gpu.fetch::<u64>(&number, &last), [1234]);
    assert_eq!(gpu.fetch::<u64>(&to, &last)[1023..1025], [9, 0]);
}

#[test]
fn faults_stay_with_their_steps_and_travel_along_guards() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, foreign) = (gpu.load(&append()), gpu.foreign_append());
    let numbers = [1u64, 2, 3, 4, 5, 6, 7, 8].map(|value| gpu.filled(&[value]));
    let ours = |digit, number: usize| append.on(1, &[digit], &[&numbers[number]]);
    let steps = [
        step(ours(FAIL, 0), &[], &[]),
        step(ours(9, 1), &[0], &[]),
        step(foreign(9, &numbers[2]), &[1], &[0, 1]),
        step(ours(FAIL, 3), &[2], &[2]),
        step(ours(FAIL, 4), &[3], &[1]),
        step(None, &[1], &[]),
        step(ours(9, 6), &[5], &[5]),
        step(foreign(9, &numbers[7]), &[5], &[1]),
    ];
    let graph = gpu.0.build_graph(&steps, None).unwrap();
    let gate = Gate::shut(&gpu);
    let run = gpu.run_graph(&graph, &numbers.each_ref(), after(gate.events()));
    let probes = || [0, 1, 2, 3, 4, 5, 6, 7].map(|step| is_sound(&gpu, &append, &run, step));
    let in_flight = probes();
    gate.open();

    let sound = [false, true, false, false, false, false, false, true];
    assert_eq!(in_flight.map(|ran| ran()), sound);
    assert_eq!(probes().map(|ran| ran()), sound);
    let found = faults(&run)
        .into_iter()
        .map(|(step, fault)| (step, fault.values[0]));
    assert_eq!(found.collect::<Vec<_>>(), [(0, 1), (4, 5)]);
    let found = numbers
        .each_ref()
        .map(|number| gpu.fetch::<u64>(number, &[])[0]);
    assert_eq!(found, [1, 29, 39, 4, 5, 6, 7, 89]);
}

#[test]
fn each_run_has_its_own_guards_and_faults() {
    let Some(gpu) = Gpu::alone() else { return };
    let (append, foreign) = (gpu.load(&append()), gpu.foreign_append());
    let [a, b] = [(); 2].map(|()| gpu.filled(&[0u64]));
    let steps = |digit| chain([foreign(digit, &a), append.on(1, &[digit], &[&b])]);
    let graph = gpu.0.build_graph(&steps(1), None).unwrap();
    let gate = Gate::shut(&gpu);
    let mut runs = vec![gate.event.clone()];
    let doom = Guard {
        step: 1,
        source: None,
    };
    // Each is the run's digit, and its guard from an earlier run.
    let cases = [
        (1, None),
        (FAIL, None),
        (3, Some((0, 1, 1))),
        (4, Some((0, 2, 1))),
        (5, Some((1, 2, 0))),
        (6, Some((1, 4, 0))),
        (7, None),
        (8, None),
    ];
    for (digit, source) in cases {
        let guard = source.map(|(step, run, its_step)| guard(step, &runs[run], its_step));
        let guard = guard.or((digit == 7).then(|| doom.clone()));
        gpu.0.update_graph(&graph, &steps(digit), None).unwrap();
        let last = slice::from_ref(runs.last().unwrap());
        runs.push(gpu.run_graph(&graph, &[&a, &b], guarded(last, guard.as_slice())));
    }
    gate.open();
    assert_eq!(gpu.fetch::<u64>(&a, &runs), [10_345_678]);
    assert_eq!(gpu.fetch::<u64>(&b, &runs), [1358]);
    let counts: Vec<_> = runs[1..].iter().map(|run| faults(run).len()).collect();
    assert_eq!(counts, [0, 1, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn runs_that_nothing_orders_each_report_their_fault() {
    let Some((gpu, [append])) = Gpu::with([&append()]) else {
        return;
    };
    let number = gpu.filled(&[0u64]);
    let graph = gpu
        .0
        .build_graph(&chain([append.on(1, &[FAIL], &[&number])]), None)
        .unwrap();
    let runs = [(); 30].map(|()| gpu.run_graph(&graph, &[&number], Order::default()));
    assert_eq!(runs.map(|run| faults(&run).len()), [1; 30]);
}
