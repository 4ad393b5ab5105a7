//! Launches that a call makes on the stream that it is lent.

use warploom_hal::{Event, Launch, Order, Stream, View};
use warploom_ir::Reach;

use crate::gate::Gate;
use crate::grids::{rotate, rotated};
use crate::guards::is_sound;
use crate::harness::{Gpu, after, faults, guard, guarded, refusal};
use crate::kernels::{FAIL, append};

fn launch_all(gpu: &Gpu, launches: &[Launch], view: &View, order: Order<'_>) -> Event {
    let mut call = |stream: &dyn Stream| {
        for launch in launches {
            // SAFETY: each uses only the view, and the stream puts them in order.
            unsafe { stream.launch(launch.clone()) }.unwrap();
        }
    };
    gpu.on_stream(None, &mut call, &[view], order)
}

#[test]
fn launches_run_in_order_until_one_fails() {
    let Some((gpu, [append])) = Gpu::with([&append()]) else {
        return;
    };
    let foreign = gpu.foreign_append();
    for (third, result) in [(3, 12345), (FAIL, 124)] {
        let number = gpu.filled(&[0u64]);
        let ours = |digit| append.on(1, &[digit], &[&number]);
        let launches = [
            ours(1),
            foreign(2, &number),
            ours(third),
            foreign(4, &number),
            ours(5),
        ];
        let called = [launch_all(&gpu, &launches, &number, Order::default())];
        assert_eq!(is_sound(&gpu, &append, &called[0], 0)(), third != FAIL);
        assert_eq!(gpu.fetch::<u64>(&number, &called), [result]);
        let found = faults(&called[0])
            .into_iter()
            .map(|(step, fault)| (step, fault.values[0]));
        assert_eq!(
            Vec::from_iter(found),
            Vec::from_iter((third == FAIL).then_some((0, 12)))
        );
    }
}

#[test]
fn a_spoilt_guard_skips_them_all() {
    let Some((gpu, [append])) = Gpu::alone_with([&append()]) else {
        return;
    };
    let (number, gate) = (gpu.filled(&[0u64]), Gate::shut(&gpu));
    let launch = |digit| append.on(1, &[digit], &[&number]);
    let source = [gpu.run(launch(FAIL), after(gate.events()))];
    let guards = [guard(0, &source[0], 0)];
    let called = launch_all(
        &gpu,
        &[launch(1), launch(2)],
        &number,
        guarded(&source, &guards),
    );
    gate.open();
    assert!(faults(&called).is_empty() && !is_sound(&gpu, &append, &called, 0)());
    assert_eq!(gpu.fetch::<u64>(&number, &[]), [0]);
}

#[test]
fn they_may_be_cooperative_if_they_fit() {
    let Some((gpu, [rotate])) = Gpu::with([&rotate(Reach::Grid)]) else {
        return;
    };
    let x = gpu.filled(&rotated(3, 0));
    let mut call = |stream: &dyn Stream| {
        // SAFETY: each uses only `x`, and the stream puts them in order.
        let launch = |blocks| unsafe { stream.launch(rotate.on(blocks, &[0, 2], &[&x])) };
        launch(3).unwrap();
        assert!(refusal(launch(1 << 30)).contains("blocks at once"));
        launch(3).unwrap();
    };
    let called = gpu.on_stream(None, &mut call, &[&x], Order::default());
    assert_eq!(gpu.fetch::<u64>(&x, &[called]), rotated(3, 4));
}
