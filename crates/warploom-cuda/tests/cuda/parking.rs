//! Resident launches make way for other work, and are not starved by it.

use std::ops::Range;
use std::slice;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use cudarc::driver::sys;
use warploom_cuda::CudaDevice;
use warploom_hal::{Device, Launch, Order, Residency, Stream};
use warploom_ir::{Reach, SharedArray, SharedLen, Type};

use crate::desks::{
    ASKED, BEGUN, DONE, Desks, ELAPSED, ENDLESS, LEAD, await_end, bulky_clerk, until,
};
use crate::gate::Gate;
use crate::grids::{THREADS, rotate, rotated};
use crate::harness::{Gpu, after, child, is_child, passed, settings};
use crate::kernels::{Directed, append, chain, countdown, increment};
use crate::meetings::seated;
use crate::residents::{LEASE, make_stuck, office};
use crate::units::processors;

/// Runs the test again where the emulator aborts if a driver call meets a resident kernel, and says
/// whether this is that run. On a GPU such a call would only wait until the lease runs out.
fn is_strict_run(settings: &[&str]) -> bool {
    if !is_child() {
        let settings = settings.iter().chain(&["WARPLOOM_EMULATE_NO_STALLS"]);
        passed(
            child()
                .envs(settings.map(|name| (name, "1")))
                .output()
                .unwrap(),
        );
    }
    is_child()
}

fn second_device() -> Gpu {
    Gpu(CudaDevice::open(0, &settings()).unwrap(), Box::new(()))
}

/// Allocates and frees as a library would, with a context current.
fn free_behind_our_back() {
    let mut address = 0;
    // SAFETY: the memory is ours, and nothing uses it.
    unsafe {
        sys::cuMemAlloc_v2(&mut address, 8).result().unwrap();
        sys::cuMemFree_v2(address).result().unwrap();
    }
}

#[test]
fn each_call_that_waits_for_all_kernels_has_a_busy_launch_park_first() {
    let Some((gpu, clerk, desks)) = office(2) else {
        return;
    };
    if !is_strict_run(&["WARPLOOM_EMULATE_NO_POOLS"]) {
        return;
    }
    let compile_and_run = |gpu: &Gpu| {
        let (append, number) = (gpu.load(&append()), gpu.filled(&[0u64]));
        let launch = gpu.run(append.on(1, &[7], &[&number]), Order::default());
        assert_eq!(gpu.fetch::<u64>(&number, &[launch]), [7]);
    };
    let calls: [&dyn Fn(); 6] = [
        &|| compile_and_run(&gpu),
        // These unload the last kernel, and free its buffer.
        &|| drop(gpu.load(&countdown())),
        &|| drop(gpu.allocate::<u8>(1)),
        &|| drop(gpu.foreign_append()),
        &|| drop(gpu.halves()),
        &|| compile_and_run(&second_device()),
    ];
    desks.set(1, ASKED, ENDLESS);
    gpu.keeping(&[desks.launch(&gpu, &clerk, 0, 2)], || {
        for call in calls.iter().cycle().take(3 * calls.len()) {
            desks.await_progress(1);
            call();
        }
    });
}

#[test]
fn a_stream_task_starts_with_no_launch_resident() {
    let Some((gpu, clerk, desks)) = office(1) else {
        return;
    };
    desks.set(0, ASKED, ENDLESS);
    let residency = gpu.reside(&desks.launch(&gpu, &clerk, 0, 1));
    let mut call = |_: &dyn Stream| assert!(residency.has_ended().unwrap());
    gpu.on_stream(None, &mut call, &[], Order::default()).wait();
}

#[test]
fn a_call_that_we_cannot_see_waits_only_for_the_lease() {
    let Some((gpu, clerk, desks)) = office(1) else {
        return;
    };
    desks.set(0, ASKED, ENDLESS);
    let residency = gpu.reside(&desks.launch(&gpu, &clerk, 0, 1));
    free_behind_our_back();
    await_end(&*residency);
    assert_eq!(desks.get(0, BEGUN), desks.get(0, DONE));
}

#[test]
fn a_launch_that_has_parked_comes_back_for_one_that_waits_for_it() {
    const JOBS: u64 = 5000;
    let Some((gpu, clerk, desks)) = office(2) else {
        return;
    };
    if !is_strict_run(&[]) {
        return;
    }
    make_stuck(&desks, 0, 1);
    desks.set(0, LEAD, JOBS - 1);
    let (other, helper) = (second_device(), desks.launch(&gpu, &clerk, 1, 1));
    let waiter = gpu.reside(&desks.launch(&gpu, &clerk, 0, 1));
    desks.await_count(0, BEGUN, 1);
    thread::scope(|scope| {
        let compiling = scope.spawn(|| other.load(&append()));
        // Only a refusal shows that the other thread is waiting.
        until(|| gpu.try_reside(&helper).unwrap().is_none().then_some(()));
        desks.set(1, ASKED, ENDLESS);
        gpu.keeping(slice::from_ref(&helper), || compiling.join().unwrap());
    });
    assert!(waiter.has_ended().unwrap());
    assert_eq!(desks.get(0, DONE), 1);
}

#[test]
fn dropping_another_device_does_not_wait_for_ever_for_a_stuck_launch() {
    let Some((gpu, clerk, desks)) = office(2) else {
        return;
    };
    let other = second_device();
    other.filled(&[0u8]);
    make_stuck(&desks, 0, 1);
    let residency = gpu.reside(&desks.launch(&gpu, &clerk, 0, 2));
    drop((other, gpu.0.allocate_mapped(1 << 20)));
    desks.set(1, ASKED, 1);
    await_end(&*residency);
    assert_eq!(desks.get(0, DONE), 1);
}

#[test]
fn every_kind_of_work_runs_though_two_launches_fill_each_sm() {
    // Few blocks of this fill the GPU.
    let mut on_grid = rotate(Reach::Grid);
    let (element, len) = (Type::U8.into(), SharedLen::Fixed(60 << 10));
    on_grid.shared.push(SharedArray { element, len });
    let kernels = [&on_grid, &rotate(Reach::Places), &increment()];
    let Some((gpu, [on_grid, on_places, increment])) = Gpu::alone_with(kernels) else {
        return;
    };
    let clerk = gpu.load(&bulky_clerk(gpu.0.info().limits.shared_bytes));
    let (foreign_append, sms) = (gpu.foreign_append(), processors(&[]) as usize);
    let desks = Desks::new(&gpu, sms);
    let launches = [(0, 1), (1, sms - 1)].map(|(first, blocks)| {
        desks.set(first, ASKED, ENDLESS);
        desks.launch(&gpu, &clerk, first as u64, blocks)
    });
    let full = gpu
        .0
        .occupancy(&on_grid.0, None, THREADS as u32, 60 << 10)
        .unwrap();
    let full = u64::from(full.processors * full.blocks_per_processor);
    let (x, y) = (gpu.filled(&rotated(full, 0)), gpu.filled(&rotated(2, 0)));
    let (number, next) = (gpu.filled(&[0u64]), gpu.filled(&[0u64]));
    let whole_gpu = || on_grid.on(full, &[0, 1], &[&x]);
    let graph = gpu.0.build_graph(&chain([whole_gpu()]), None).unwrap();
    let run = |launch: Launch| gpu.run(launch, Order::default());
    let meet = || {
        let meeting = gpu.0.meeting(2).unwrap();
        let launch = |rank| on_places.on(1, &[rank as u64 * THREADS, 1], &[&y]);
        let seats = [0, 1].map(|rank| run(seated(launch(rank), &meeting, rank)));
        seats.iter().for_each(|seat| seat.wait());
    };
    let works: [&dyn Fn(); 5] = [
        &|| run(foreign_append(4, &number)).wait(),
        &|| run(increment.on(1, &[], &[&number, &next])).wait(),
        &|| run(whole_gpu()).wait(),
        &|| gpu.run_graph(&graph, &[&x], Order::default()).wait(),
        &meet,
    ];
    gpu.keeping(&launches, || {
        for work in works {
            (0..2).for_each(|desk| desks.await_progress(desk));
            work();
        }
    });
    assert_eq!(gpu.fetch::<u64>(&next, &[]), [5]);
    assert_eq!(gpu.fetch::<u64>(&x, &[]), rotated(full, 2));
    assert_eq!(gpu.fetch::<u64>(&y, &[]), rotated(2, 1));
}

#[test]
fn a_request_or_work_that_needs_the_room_ends_a_launch_before_its_lease() {
    let Some((gpu, clerk, desks)) = office(1) else {
        return;
    };
    let foreign_append = gpu.foreign_append();
    let (number, sms) = (gpu.filled(&[0u64]), processors(&[]));
    let wide = gpu.load(&increment());
    let (from, to) = (gpu.filled(&[0u64]), gpu.filled(&[0u64]));
    let wide = || wide.on(sms.into(), &[], &[&from, &to]).cooperative();
    let graph = gpu.0.build_graph(&chain([wide()]), None).unwrap();
    let run = |launch| gpu.run(launch, Order::default()).wait();
    type Nudge<'a> = &'a dyn Fn(&dyn Residency);
    let nudges: [Nudge<'_>; 4] = [
        &|residency| residency.park(),
        &|_| run(foreign_append(0, &number)),
        &|_| run(wide()),
        &|_| (gpu.run_graph(&graph, &[&from, &to], Order::default())).wait(),
    ];
    desks.set(0, ASKED, ENDLESS);
    let launch = desks.launch(&gpu, &clerk, 0, 1);
    for nudge in nudges {
        // Any one try may be slow.
        until(|| {
            let residency = gpu.reside(&launch);
            nudge(&*residency);
            await_end(&*residency);
            (desks.get(0, ELAPSED) < LEASE / 4).then_some(())
        });
    }
}

/// Whether a launch is ever refused. One that is in the way may still be let in briefly.
fn is_refused(gpu: &Gpu, launch: &Launch) -> bool {
    (0..20).any(|_| match gpu.try_reside(launch).unwrap() {
        Some(residency) => {
            await_end(&*residency);
            false
        }
        None => true,
    })
}

#[test]
fn a_launch_is_refused_only_by_work_that_it_may_crowd() {
    let Some((gpu, clerk, desks)) = office(1) else {
        return;
    };
    let Some([left, right]) = gpu.halves() else {
        return;
    };
    let (append, foreign_append) = (gpu.load(&append()), gpu.foreign_append());
    let number = gpu.filled(&[0u64]);
    let ours = || append.on(1, &[1], &[&number]);
    let resident = desks.launch(&gpu, &clerk, 0, 1).at(&right);
    let cases = [
        (ours().at(&right), false),
        (ours().at(&right).cooperative(), false),
        (foreign_append(1, &number).at(&left), false),
        (foreign_append(1, &number).at(&right), true),
    ];
    for (launch, crowds) in cases {
        let gate = Gate::shut_on(&gpu, Some(&left));
        let work = gpu.run(launch, after(gate.events()));
        assert_eq!(is_refused(&gpu, &resident), crowds);
        gate.open();
        work.wait();
    }
    assert!(desks.get(0, ELAPSED) > 0);
}

#[test]
fn neither_endless_claims_nor_endless_stalls_starve_a_launch() {
    let Some((gpu, clerk, desks)) = office(1) else {
        return;
    };
    let (launch, is_over) = (desks.launch(&gpu, &clerk, 0, 1), AtomicBool::new(false));
    let answer = |jobs: Range<u64>| {
        gpu.keeping(slice::from_ref(&launch), || {
            for job in jobs {
                desks.set(0, ASKED, job);
                desks.await_count(0, DONE, job);
            }
        });
    };
    let gate = Gate::shut(&gpu);
    answer(1..20);
    gate.open();
    thread::scope(|scope| {
        scope.spawn(|| {
            until(|| {
                gpu.load(&append());
                is_over.load(Ordering::Relaxed).then_some(())
            });
        });
        answer(20..40);
        is_over.store(true, Ordering::Relaxed);
    });
    assert_eq!(desks.get(0, BEGUN), 39);
}
