//! Graphs that repeat while a flag on the device is set.

use warploom_hal::{Capability, Device, Error, Event, Order, View};

use crate::gate::Gate;
use crate::guards::is_sound;
use crate::harness::{Gpu, after, child, faults, guard, guarded, is_child, passed};
use crate::kernels::{FAIL, append, chain, countdown, step};

/// A GPU whose graphs can loop. One whose graphs cannot must say so when asked for a loop.
fn looping() -> Option<Gpu> {
    let gpu = Gpu::alone()?;
    let Some(why) = gpu.0.info().lack_of(Capability::DeviceLoops) else {
        return Some(gpu);
    };
    assert!(
        why.starts_with("a loop in a graph needs CUDA 12.4, but the driver"),
        "{why}"
    );
    let refused = gpu
        .0
        .build_graph(&[step(None, &[], &[])], Some(&gpu.filled(&[0u8])));
    assert_eq!(refused.err(), Some(Error::Unavailable(why.to_owned())));
    None
}

fn rounds(run: &Event) -> u64 {
    run.wait();
    run.report().unwrap().rounds
}

#[test]
fn a_loop_tests_its_flag_first_and_after_each_round() {
    let Some(gpu) = looping() else { return };
    let (append, countdown, foreign) = (
        gpu.load(&append()),
        gpu.load(&countdown()),
        gpu.foreign_append(),
    );
    let steps = |[a, b, left, flag]: &[View; 4]| {
        [
            step(append.on(1, &[1], &[a]), &[], &[]),
            step(countdown.on(1, &[], &[left, flag]), &[], &[]),
            step(foreign(2, a), &[0], &[0]),
            step(append.on(1, &[3], &[b]), &[0], &[0]),
        ]
    };
    let views = |count: u64| {
        let [a, b, left] = [0, 0, count].map(|value| gpu.filled(&[value]));
        [a, b, left, gpu.filled(&[1u8])]
    };
    let (first, second) = (views(4), views(2));
    let graph = gpu.0.build_graph(&steps(&first), Some(&first[3])).unwrap();
    let full = [gpu.run_graph(&graph, &first.each_ref(), Order::default())];
    let idle = gpu.run_graph(&graph, &first.each_ref(), after(&full));
    gpu.0
        .update_graph(&graph, &steps(&second), Some(&second[3]))
        .unwrap();
    let updated = gpu.run_graph(&graph, &second.each_ref(), Order::default());

    assert_eq!([&full[0], &idle, &updated].map(rounds), [4, 0, 2]);
    let found = [&first[0], &first[1], &second[0]].map(|view| gpu.fetch::<u64>(view, &[])[0]);
    assert_eq!(found, [12_121_212, 3333, 1212]);
    assert!(is_sound(&gpu, &append, &updated, 0)());
}

#[test]
fn a_loop_ends_after_a_round_with_a_spoilt_step() {
    let Some(gpu) = looping() else { return };
    let (append, countdown) = (gpu.load(&append()), gpu.load(&countdown()));
    let [a, b, left] = [0u64, 0, 2].map(|value| gpu.filled(&[value]));
    let [always, unused] = [(); 2].map(|()| gpu.filled(&[1u8]));
    let mut steps = chain([
        append.on(1, &[1], &[&a]),
        countdown.on(1, &[], &[&left, &unused]),
        append.on(1, &[2], &[&a]),
    ]);
    steps.push(step(append.on(1, &[3], &[&b]), &[1], &[]));
    let graph = gpu.0.build_graph(&steps, Some(&always)).unwrap();
    let gate = Gate::shut(&gpu);
    let run = gpu.run_graph(
        &graph,
        &[&a, &b, &left, &always, &unused],
        after(gate.events()),
    );
    let in_flight = is_sound(&gpu, &append, &run, 0);
    gate.open();

    assert!(!in_flight() && !is_sound(&gpu, &append, &run, 0)());
    assert_eq!(
        (rounds(&run), faults(&run).len(), faults(&run)[0].0),
        (3, 1, 1)
    );
    assert_eq!(
        [a, b].map(|view| gpu.fetch::<u64>(&view, &[])[0]),
        [12121, 333]
    );
}

#[test]
fn a_loop_does_not_start_if_a_guard_is_spoilt() {
    let Some(gpu) = looping() else { return };
    let (append, foreign) = (gpu.load(&append()), gpu.foreign_append());
    let (number, always) = (gpu.filled(&[0u64]), gpu.filled(&[1u8]));
    let graph = gpu
        .0
        .build_graph(&chain([foreign(1, &number)]), Some(&always))
        .unwrap();
    let gate = Gate::shut(&gpu);
    let failed = [gpu.run(append.on(1, &[FAIL], &[&number]), after(gate.events()))];
    let guards = [guard(0, &failed[0], 0)];
    let run = gpu.run_graph(&graph, &[&number, &always], guarded(&failed, &guards));
    let ran = is_sound(&gpu, &append, &run, 0);
    gate.open();
    assert!(!ran());
    assert_eq!((rounds(&run), gpu.fetch::<u64>(&number, &[])[0]), (0, 0));
}

#[test]
fn a_step_with_no_launch_spoils_a_loop_only_if_it_starts() {
    let Some(gpu) = looping() else { return };
    let append = gpu.load(&append());
    for is_set in [false, true] {
        let flag = gpu.filled(&[u8::from(is_set)]);
        let graph = gpu
            .0
            .build_graph(&[step(None, &[], &[])], Some(&flag))
            .unwrap();
        let run = gpu.run_graph(&graph, &[&flag], Order::default());
        assert_eq!(is_sound(&gpu, &append, &run, 0)(), !is_set);
        assert_eq!(rounds(&run), u64::from(is_set));
    }
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_driver_for_12_0_has_graphs_but_no_loops() {
    if !is_child() {
        let mut command = child();
        command
            .arg("--ignored")
            .env("WARPLOOM_EMULATE_DRIVER", "12000");
        passed(command.output().unwrap());
        return;
    }
    assert!(looping().is_none());
    let gpu = Gpu::open().unwrap();
    let number = gpu.filled(&[0u64]);
    let graph = gpu
        .0
        .build_graph(&chain([gpu.foreign_append()(5, &number)]), None)
        .unwrap();
    let run = gpu.run_graph(&graph, &[&number], Order::default());
    assert_eq!(gpu.fetch::<u64>(&number, &[run]), [5]);
}
