//! The driver calls that the fault-free paths make, which only the emulator can count.

use std::cell::Cell;

use cudarc::driver::sys;
use warploom_hal::{Device, Direction, Event, Order};

use crate::gate::Gate;
use crate::harness::{Gpu, after, guard, guarded, host};
use crate::kernels::{Directed, append, chain};
use crate::nests::{Buffers, SOUND, tally};
use crate::units::stream;

/// The number of driver calls that `action` makes on this thread.
fn calls<T>(action: impl FnOnce() -> T) -> (u64, T) {
    // SAFETY: the emulator's function has this type.
    let made =
        unsafe { sys::culib().get::<extern "C" fn() -> u64>("emulator_calls_made") }.unwrap();
    let (before, result) = (made(), action());
    (made() - before, result)
}

/// The most calls that one link of a guarded chain takes, once the device's pools have filled.
fn calls_a_link(gpu: &Gpu, link: impl Fn(Order<'_>) -> Event) -> u64 {
    let run_chain = |links| {
        let gate = Gate::shut(gpu);
        let (mut last, mut most) = ([gate.event.clone()], 0);
        for _ in 0..links {
            let (count, next) = calls(|| link(guarded(&last, &[guard(0, &last[0], 0)])));
            (last, most) = ([next], most.max(count));
        }
        assert_eq!(calls(|| last[0].is_done()), (0, false));
        gate.open();
        last[0].wait();
        assert_eq!(calls(|| last[0].report().is_ok()), (0, true));
        most
    };
    run_chain(40);
    run_chain(20)
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_work_takes_one_call_beside_its_context_and_its_marker() {
    let gpu = Gpu::alone().unwrap();
    let (append, foreign, number) = (
        gpu.load(&append()),
        gpu.foreign_append(),
        gpu.filled(&[0u64]),
    );
    let launch = || append.on(1, &[1], &[&number]);
    let graph = gpu
        .0
        .build_graph(&chain([launch(), launch()]), None)
        .unwrap();
    let into = host(vec![0u64]);
    let download =
        |order: Order<'_>| gpu.copy(Direction::Download, &into, &number, after(order.after));

    assert_eq!(calls_a_link(&gpu, |order| gpu.run(launch(), order)), 3);
    assert_eq!(
        calls_a_link(&gpu, |order| gpu.run(foreign(1, &number), order)),
        3
    );
    assert_eq!(
        calls_a_link(&gpu, |order| gpu.run_graph(&graph, &[&number], order)),
        3
    );
    assert_eq!(calls_a_link(&gpu, download), 3);
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_update_takes_one_call_for_each_node_that_changes() {
    let gpu = Gpu::open().unwrap();
    let (append, number) = (gpu.load(&append()), gpu.filled(&[0u64]));
    let steps = |digits: [u64; 5]| chain(digits.map(|digit| append.on(1, &[digit], &[&number])));
    let graph = gpu.0.build_graph(&steps([1; 5]), None).unwrap();
    let update = |digits| calls(|| gpu.0.update_graph(&graph, &steps(digits), None).unwrap()).0;
    let unchanged = update([1; 5]);
    assert_eq!((unchanged, update([1, 2, 1, 3, 1]) - unchanged), (1, 2));
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_launch_with_waves_updates_one_node_unless_its_arguments_change() {
    let gpu = Gpu::alone().unwrap();
    let (tally, buffers) = (gpu.load(&tally()), Buffers::for_tally(&gpu, &[]));
    let unit = gpu.unit(&[stream(0)]);
    let launch =
        |params, order: Order<'_>| gpu.run(buffers.launch(&tally, params).at(&unit), order);
    assert_eq!(calls_a_link(&gpu, |order| launch(SOUND, order)), 4);

    let fresh = Cell::new(100);
    let changing = |order: Order<'_>| launch([fresh.replace(fresh.get() + 1); 2], order);
    // `open`, the root, `steer` twice and two children.
    assert_eq!(calls_a_link(&gpu, changing), 3 + 6);
}
