//! How a resident launch starts, answers and ends.

use std::ffi::c_int;
use std::{process, slice, thread};

use warploom_hal::{Cause, Device, Error, Order, Share};

use crate::desks::{
    ASKED, BEGUN, DONE, Desks, EFFORT, ELAPSED, ENDLESS, FINISHES_AT, LEAD, POISON, await_end,
    clerk, until,
};
use crate::harness::{Gpu, KERNEL_ID, Loaded, child, is_child, passed, refusal};
use crate::kernels::{Directed, ONE_THREAD, append, chain, foreign_launch, increment};
use crate::meetings::seated;
use crate::units::{half, stream};

/// The nanoseconds after which a launch parks itself.
pub const LEASE: u64 = 20_000_000;

/// Parking is the process's, so these tests have the GPU alone.
pub fn office(desks: usize) -> Option<(Gpu, Loaded, Desks)> {
    let (gpu, [clerk]) = Gpu::alone_with([&clerk()])?;
    let desks = Desks::new(&gpu, desks);
    Some((gpu, clerk, desks))
}

/// Gives a desk one job, which waits until the desk `other` has done one.
pub fn make_stuck(desks: &Desks, desk: usize, other: usize) {
    desks.make_await(desk, other, DONE);
    desks.set(desk, ASKED, 1);
}

#[test]
fn mapped_words_start_as_zeros_and_suit_any_launch() {
    let Some((gpu, [increment])) = Gpu::with([&increment()]) else {
        return;
    };
    for _ in 0..3 {
        let [from, to] = [(); 2].map(|()| gpu.0.allocate_mapped(5).unwrap());
        let launch = increment.on(1, &[], &[&from.view(), &to.view()]);
        drop(from);
        gpu.run(launch, Order::default()).wait();
        assert_eq!(format!("{:?}", to.words()), "[1, 1, 1, 1, 1]");
    }
    for words in [1 << 44, usize::MAX] {
        let refused = gpu.0.allocate_mapped(words);
        assert!(matches!(refused, Err(Error::OutOfMemory { .. })));
    }
}

#[test]
fn each_of_many_blocks_answers_each_request_once() {
    const BLOCKS: usize = 64;
    let Some((gpu, clerk, desks)) = office(BLOCKS) else {
        return;
    };
    gpu.keeping(&[desks.launch(&gpu, &clerk, 0, BLOCKS)], || {
        for round in 1..=20 {
            (0..BLOCKS).for_each(|desk| desks.set(desk, ASKED, round));
            (0..BLOCKS).for_each(|desk| desks.await_count(desk, DONE, round));
        }
    });
    assert!((0..BLOCKS).all(|desk| desks.get(desk, BEGUN) == 20));
}

#[test]
fn an_idle_launch_ends_before_its_lease_does_and_a_busy_one_after() {
    let Some((gpu, clerk, desks)) = office(2) else {
        return;
    };
    let launch = desks.launch(&gpu, &clerk, 0, 2);
    let last_cycle = || {
        await_end(&*gpu.reside(&launch));
        desks.get(0, ELAPSED).max(desks.get(1, ELAPSED))
    };
    // The emulator may hold up a block for any time, which makes it seem either.
    until(|| (last_cycle() < LEASE / 2).then_some(()));
    desks.set(1, ASKED, ENDLESS);
    until(|| (last_cycle() > LEASE / 2).then_some(()));
    assert_eq!(desks.get(1, BEGUN), desks.get(1, DONE));
}

#[test]
fn a_request_that_races_the_end_is_answered_whole_or_left() {
    let Some((gpu, clerk, desks)) = office(2) else {
        return;
    };
    // Neither can answer unless the other is still there.
    desks.make_await(0, 1, BEGUN);
    desks.make_await(1, 0, BEGUN);
    let launch = desks.launch(&gpu, &clerk, 0, 2);
    for round in 1..=100 {
        desks.set(0, ELAPSED, 0);
        let racing = gpu.reside(&launch);
        while desks.get(0, ELAPSED) < 150_000 + 3000 * round && !racing.has_ended().unwrap() {
            thread::yield_now();
        }
        desks.set(0, ASKED, round);
        desks.set(1, ASKED, round);
        await_end(&*racing);
        let counts = || [0, 1].map(|desk| [BEGUN, DONE].map(|word| desks.get(desk, word)));
        if counts() == [[round - 1; 2]; 2] {
            await_end(&*gpu.reside(&launch));
        }
        assert_eq!(counts(), [[round; 2]; 2]);
    }
}

#[test]
fn busy_blocks_park_between_jobs_that_are_short_long_in_step_or_in_a_pipeline() {
    const BLOCKS: usize = 12;
    let Some((gpu, clerk, _)) = office(1) else {
        return;
    };
    let setups: [fn(&Desks, usize); 4] = [
        |_, _| {},
        |desks, desk| desks.set(desk, EFFORT, 1000 * desk as u64),
        |desks, desk| desks.make_await(desk, desk ^ 1, BEGUN),
        // Each stage waits for the next to take its job, and the last is the slowest.
        |desks, desk| match desk + 1 {
            BLOCKS => desks.set(desk, EFFORT, 300),
            next => desks.make_await(desk, next, BEGUN),
        },
    ];
    for setup in setups {
        let desks = Desks::new(&gpu, BLOCKS);
        for desk in 0..BLOCKS {
            setup(&desks, desk);
            desks.set(desk, ASKED, ENDLESS);
        }
        let launch = desks.launch(&gpu, &clerk, 0, BLOCKS);
        for _ in 0..5 {
            let warm = desks.get(0, DONE) + 2 * BLOCKS as u64;
            let residency = gpu.reside(&launch);
            until(|| (desks.get(0, DONE) >= warm || residency.has_ended().unwrap()).then_some(()));
            residency.park();
            await_end(&*residency);
            assert!((0..BLOCKS).all(|desk| desks.get(desk, BEGUN) == desks.get(desk, DONE)));
        }
    }
}

#[test]
fn a_parked_block_works_on_for_one_that_waits_for_it() {
    const JOBS: u64 = 20_000;
    let Some((gpu, clerk, desks)) = office(2) else {
        return;
    };
    make_stuck(&desks, 0, 1);
    desks.set(0, LEAD, JOBS - 1);
    let residency = gpu.reside(&desks.launch(&gpu, &clerk, 0, 2));
    residency.park();
    desks.await_count(1, ELAPSED, 2 * LEASE);
    assert!(!residency.has_ended().unwrap());
    desks.set(1, ASKED, JOBS);
    await_end(&*residency);
    assert_eq!([0, 1].map(|desk| desks.get(desk, DONE)), [1, JOBS]);
}

#[test]
fn an_unfinished_cycle_is_followed_by_another_even_when_parking() {
    let Some((gpu, clerk, desks)) = office(2) else {
        return;
    };
    desks.set(1, ASKED, ENDLESS);
    desks.set(1, FINISHES_AT, 50_000);
    let residency = gpu.reside(&desks.launch(&gpu, &clerk, 0, 2));
    residency.park();
    await_end(&*residency);
    assert!(desks.get(1, DONE) >= 50_000);
}

#[test]
fn a_fault_is_taken_once_while_the_other_blocks_go_on() {
    let Some((gpu, clerk, desks)) = office(4) else {
        return;
    };
    // The first block holds the launch on the device.
    make_stuck(&desks, 0, 3);
    let launch = desks.launch(&gpu, &clerk, 0, 4);
    let residency = gpu.reside(&launch);
    for desk in [2, 1] {
        desks.set(desk, POISON, 70 + desk as u64);
        desks.set(desk, ASKED, 1);
        let faults = until(|| Some(residency.take_faults()).filter(|faults| !faults.is_empty()));
        let [ref fault] = faults[..] else {
            panic!("{faults:?}")
        };
        assert!(matches!(fault.cause, Cause::Check(_)));
        assert_eq!(
            (fault.kernel, fault.block, fault.values[0]),
            (KERNEL_ID, desk as u64, 70 + desk as u64)
        );
    }
    desks.set(3, ASKED, 1);
    await_end(&*residency);
    assert_eq!(residency.take_faults(), []);
    assert_eq!([0, 1, 2, 3].map(|desk| desks.get(desk, DONE)), [1, 0, 0, 1]);

    // A new launch has all its blocks, and ends if they all fail.
    for desk in 0..4 {
        desks.set(desk, POISON, 1);
        desks.set(desk, ASKED, 2);
    }
    let residency = gpu.reside(&launch);
    await_end(&*residency);
    assert_eq!(residency.take_faults().len(), 4);
}

#[test]
fn an_abort_or_a_drop_ends_blocks_that_wait_or_count_for_ever() {
    let Some((gpu, clerk, _)) = office(1) else {
        return;
    };
    // With two blocks, none is ever between cycles.
    for (blocks, drops) in [(2, false), (3, false), (3, true)] {
        let desks = Desks::new(&gpu, 3);
        make_stuck(&desks, 0, 2);
        desks.set(1, EFFORT, ENDLESS);
        desks.set(1, ASKED, 1);
        let residency = gpu.reside(&desks.launch(&gpu, &clerk, 0, blocks));
        (0..2).for_each(|desk| desks.await_count(desk, BEGUN, 1));
        if !drops {
            residency.abort();
            await_end(&*residency);
            assert_eq!(residency.take_faults(), []);
        }
        drop(residency);
        assert_eq!([0, 1].map(|desk| desks.get(desk, DONE)), [0, 0]);
    }
}

#[test]
fn a_launch_outlives_its_device_and_all_its_handles() {
    let Some((gpu, clerk, desks)) = office(2) else {
        return;
    };
    make_stuck(&desks, 0, 1);
    let residency = gpu.reside(&desks.launch(&gpu, &clerk, 0, 2));
    desks.await_count(0, BEGUN, 1);
    let Gpu(device, _turn) = gpu;
    drop((clerk, device));
    desks.set(1, ASKED, 1);
    await_end(&*residency);
    assert_eq!(desks.get(0, DONE), 1);
}

#[test]
fn the_process_exits_though_a_launch_is_stuck() {
    let Some((gpu, clerk, desks)) = office(2) else {
        return;
    };
    if !is_child() {
        let status = child().output().unwrap().status;
        return assert_eq!(status.code(), Some(42));
    }
    extern "C" fn free_as_a_library_would() {
        // SAFETY: the context is this thread's still.
        _ = unsafe { cudarc::driver::sys::cuCtxSynchronize() };
    }
    unsafe extern "C" {
        safe fn atexit(function: extern "C" fn()) -> c_int;
    }
    atexit(free_as_a_library_would);
    make_stuck(&desks, 0, 1);
    let _residency = gpu.reside(&desks.launch(&gpu, &clerk, 0, 1));
    desks.await_count(0, BEGUN, 1);
    process::exit(42);
}

#[test]
fn blocking_launches_make_progress_or_give_up_with_the_cause() {
    let Some((gpu, clerk, desks)) = office(2) else {
        return;
    };
    if !is_child() {
        passed(child().env("CUDA_LAUNCH_BLOCKING", "1").output().unwrap());
        return;
    }
    let launch = desks.launch(&gpu, &clerk, 0, 2);
    desks.set(0, ASKED, 3);
    gpu.keeping(slice::from_ref(&launch), || desks.await_count(0, DONE, 3));

    make_stuck(&desks, 0, 1);
    desks.set(0, ASKED, 4);
    let text = refusal(gpu.try_reside(&launch));
    assert!(text.contains("unset CUDA_LAUNCH_BLOCKING"), "{text}");
}

#[test]
fn a_lost_device_is_noticed_and_holds_up_no_drop() {
    let Some((gpu, clerk, desks)) = office(2) else {
        return;
    };
    if !is_child() {
        passed(child().output().unwrap());
        return;
    }
    let source = r#"extern "C" __global__ void fail() { __trap(); }"#;
    let trap = gpu.load_cuda(source, "fail", &[]);
    make_stuck(&desks, 0, 1);
    let residency = gpu.reside(&desks.launch(&gpu, &clerk, 0, 1));
    desks.await_count(0, BEGUN, 1);
    let launch = foreign_launch(&trap, ONE_THREAD, &[], &[]);
    // SAFETY: it touches no memory. The device may be lost before the call returns.
    _ = unsafe { gpu.0.launch(launch, Order::default()) };
    let error = until(|| residency.has_ended().err());
    assert!(matches!(error, Error::Lost(_)));
}

#[test]
fn what_cannot_be_resident_is_refused_with_the_cause() {
    let Some((gpu, clerk, desks)) = office(1) else {
        return;
    };
    let (append, number) = (gpu.load(&append()), gpu.filled(&[0u64]));
    let launch = || desks.launch(&gpu, &clerk, 0, 1);
    let mut cramped = launch();
    cramped.blocks = 2;
    let cases = [
        (append.on(1, &[1], &[&number]), "has no cycles"),
        (cramped, "with 16 words for 2 blocks"),
        (desks.launch(&gpu, &clerk, 0, 100_000), "blocks at once"),
        (seated(launch(), &gpu.0.meeting(2).unwrap(), 0), "a meeting"),
        (launch().at(&gpu.unit(&[Share::Stream(0)])), "the caller's"),
    ];
    for (launch, cause) in cases {
        let text = refusal(gpu.try_reside(&launch));
        assert!(text.contains(cause), "{text}");
    }
    // SAFETY: it is refused.
    let on_a_lane = refusal(unsafe { gpu.0.launch(launch(), Order::default()) });
    assert_eq!(
        on_a_lane,
        refusal(gpu.0.build_graph(&chain([launch()]), None))
    );
    assert!(on_a_lane.contains("only as a resident launch"));
}

#[test]
fn a_place_has_only_so_many_streams_and_they_are_not_the_lanes() {
    let Some((gpu, clerk, desks)) = office(10) else {
        return;
    };
    let (append, number) = (gpu.load(&append()), gpu.filled(&[0u64]));
    let Some(_) = gpu.halves() else { return };
    let unit = gpu.unit(&[half(0), stream(0)]);
    let launch = |desk| desks.launch(&gpu, &clerk, desk, 1).at(&unit);
    (0..8).for_each(|desk| make_stuck(&desks, desk, 8));
    let mut stuck: Vec<_> = (0..8).map(|desk| gpu.reside(&launch(desk))).collect();
    let ordinary = gpu.run(append.on(1, &[7], &[&number]).at(&unit), Order::default());
    assert_eq!(gpu.fetch::<u64>(&number, &[ordinary]), [7]);

    let ninth = launch(8);
    assert!(gpu.try_reside(&ninth).unwrap().is_none());
    stuck.pop();
    desks.set(8, ASKED, 1);
    await_end(&*gpu.reside(&ninth));
    (0..7).for_each(|desk| desks.await_count(desk, DONE, 1));
}
