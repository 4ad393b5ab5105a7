//! Launches that run together: the roll-call, and barriers across places.

use std::sync::Arc;

use warploom_hal::{Cause, Device, Event, Launch, Meeting, Order, Seat};
use warploom_ir::{
    Access, Atomicity, BinaryOp, Builder, CompareOp, Kernel, MemoryOrder, MemoryScope, Reach, Type,
};

use crate::build::{Build, index};
use crate::gate::Gate;
use crate::grids::{NOBODY, THREADS, dwindle, endless, rotate, rotated};
use crate::guards::is_sound;
use crate::harness::{Gpu, after, child, faults, is_child, passed, refusal};
use crate::kernels::{Directed, append};
use crate::units::stream;

pub fn seated(mut launch: Launch, meeting: &Arc<dyn Meeting>, rank: usize) -> Launch {
    let meeting = Arc::clone(meeting);
    launch.venue.seat = Some(Seat { meeting, rank });
    launch
}

/// Issues cooperative launches as one meeting.
fn meet<const N: usize>(gpu: &Gpu, launch: impl Fn(usize) -> Launch) -> [Event; N] {
    let meeting = gpu.0.meeting(N).unwrap();
    let seat = |rank| seated(launch(rank).cooperative(), &meeting, rank);
    std::array::from_fn(|rank| gpu.run(seat(rank), Order::default()))
}

fn causes<const N: usize>(launches: &[Event; N]) -> [Option<Cause>; N] {
    (launches.each_ref()).map(|launch| faults(launch).first().map(|(_, fault)| fault.cause))
}

/// Takes its rank, of two, and whether to go on. It raises its flag, and spins until the other's is.
fn handshake() -> Kernel {
    let system = |order| Atomicity {
        order,
        scope: MemoryScope::System,
    };
    let mut builder = Builder::new("handshake", 2);
    let (rank, goes_on) = (
        builder.param("rank", Type::U64),
        builder.param("goes_on", Type::Bool),
    );
    let flags = builder.buffer("flags", Type::U64, Access::ReadWrite);
    builder.check(goes_on, &[]);
    let other = builder.binary(BinaryOp::Xor, rank, index(1));
    let [own, other] = [rank, other].map(|rank| builder.checked(flags, rank));
    builder.atomic_store(own, index(1), system(MemoryOrder::Release));
    builder.repeat(|builder, exit| {
        let flag = builder.atomic_load(other, system(MemoryOrder::Acquire));
        let is_down = builder.compare(CompareOp::Eq, flag, index(0));
        builder.break_unless(is_down, exit);
    });
    builder.finish()
}

#[test]
fn launches_meet_across_streams_and_green_contexts() {
    let Some((gpu, [rotate])) = Gpu::alone_with([&rotate(Reach::Places)]) else {
        return;
    };
    let x = gpu.filled(&rotated(6, 0));
    // They have 1, 2 and 3 blocks.
    let launch = |rank: usize| rotate.on(rank as u64 + 1, &[[0, 1, 3][rank] * THREADS, 3], &[&x]);
    let on_one_pool = meet::<3>(&gpu, launch);
    assert_eq!(gpu.fetch::<u64>(&x, &on_one_pool), rotated(6, 3));

    let Some(halves) = gpu.halves() else { return };
    let on_halves = meet::<3>(&gpu, |rank| launch(rank).at(&halves[rank % 2]));
    assert_eq!(gpu.fetch::<u64>(&x, &on_halves), rotated(6, 6));
}

#[test]
fn a_seat_is_not_put_behind_another_even_by_way_of_other_work() {
    let kernels = [&rotate(Reach::Places), &append()];
    let Some((gpu, [rotate, append])) = Gpu::alone_with(kernels) else {
        return;
    };
    let (x, number) = (gpu.filled(&rotated(2, 0)), gpu.filled(&[0u64]));
    let meeting = gpu.0.meeting(2).unwrap();
    let seat = |rank| {
        seated(
            rotate.on(1, &[rank as u64 * THREADS, 1], &[&x]),
            &meeting,
            rank,
        )
    };
    let gate = Gate::shut(&gpu);
    let first = gpu.run(seat(0), Order::default());
    // No stream is idle, and all but the gate's are behind the first seat, whose own is the oldest.
    let mut last = first.clone();
    for number_of_stream in 2..8 {
        let unit = gpu.unit(&[stream(number_of_stream)]);
        last = gpu.run(append.on(1, &[1], &[&number]).at(&unit), after(&[last]));
    }
    let unit = gpu.unit(&[stream(0)]);
    let idle = gpu.filled(&[0u64]);
    gpu.run(append.on(1, &[1], &[&idle]).at(&unit), Order::default());
    let second = gpu.run(seat(1), Order::default());
    gate.open();
    assert_eq!(gpu.fetch::<u64>(&x, &[first, second]), rotated(2, 1));
}

#[test]
fn a_place_that_has_ended_is_seen_and_not_waited_for() {
    let Some((gpu, [dwindle])) = Gpu::alone_with([&dwindle(Reach::Places)]) else {
        return;
    };
    let x = gpu.filled(&[0u64; 19]);
    let launches = meet::<3>(&gpu, |rank| dwindle.on(2, &[rank as u64 * 6], &[&x]));
    assert_eq!(gpu.fetch::<u64>(&x, &launches), Vec::from_iter(0..19));
}

#[test]
fn a_fault_on_one_place_ends_and_spoils_the_others() {
    let kernels = [&endless(Reach::Places), &handshake(), &append()];
    let Some((gpu, [endless, handshake, append])) = Gpu::alone_with(kernels) else {
        return;
    };
    let at_barriers = meet(&gpu, |rank| endless.on(2, &[rank as u64 * 4, 6], &[]));
    assert_eq!(causes(&at_barriers), [None, Some(Cause::Check(0)), None]);
    assert!(!is_sound(&gpu, &append, &at_barriers[2], 0)());

    for (goes_on, cause) in [(1, None), (0, Some(Cause::Check(0)))] {
        let flags = gpu.filled(&[0u64; 2]);
        let spinning = meet(&gpu, |rank| {
            handshake.on(2, &[[0, 1], [1, goes_on]][rank], &[&flags])
        });
        assert_eq!(causes(&spinning), [None, cause]);
        assert_eq!(gpu.fetch::<u64>(&flags, &[]), [1, goes_on]);
        assert_eq!(is_sound(&gpu, &append, &spinning[0], 0)(), cause.is_none());
    }
}

#[test]
fn independent_blocks_may_outnumber_what_a_seat_holds() {
    let Some((gpu, [handshake])) = Gpu::alone_with([&handshake()]) else {
        return;
    };
    let (flags, meeting) = (gpu.filled(&[0u64; 2]), gpu.0.meeting(2).unwrap());
    // The small one goes first, so that it has room.
    let launches = [(0, 1), (1, 10_000)].map(|(rank, blocks)| {
        let launch = handshake.on(blocks, &[rank as u64, 1], &[&flags]);
        gpu.run(seated(launch, &meeting, rank), Order::default())
    });
    assert_eq!(causes(&launches), [None; 2]);
    assert_eq!(gpu.fetch::<u64>(&flags, &[]), [1, 1]);
}

#[test]
fn none_runs_if_one_is_withdrawn_or_refused() {
    let kernels = [&endless(Reach::Places), &append()];
    let Some((gpu, [endless, append])) = Gpu::alone_with(kernels) else {
        return;
    };
    let numbers = [(); 2].map(|()| gpu.filled(&[0u64]));
    let plain = |rank: usize| append.on(1, &[7], &[&numbers[rank]]);
    let launch_as = |meeting: &_, rank, launch| {
        // SAFETY: the kernels check their indices, and each has its own buffer.
        unsafe {
            gpu.0
                .launch(seated(launch, meeting, rank), Order::default())
        }
    };
    let oversized = endless.on(1 << 30, &[0, NOBODY], &[]);
    let foreign = gpu.foreign_append()(7, &numbers[1]);
    let absences = [
        None,
        Some((oversized, "blocks at once")),
        Some((foreign, "foreign kernel")),
    ];
    for absence in absences {
        let meeting = gpu.0.meeting(3).unwrap();
        let before = launch_as(&meeting, 1, endless.on(2, &[0, NOBODY], &[])).unwrap();
        match absence {
            None => meeting.withdraw(2),
            Some((launch, cause)) => {
                assert!(refusal(launch_as(&meeting, 2, launch)).contains(cause))
            }
        }
        let launches = [before, launch_as(&meeting, 0, plain(0)).unwrap()];
        assert_eq!(causes(&launches), [None; 2]);
        assert!(
            !launches
                .iter()
                .any(|launch| is_sound(&gpu, &append, launch, 0)())
        );
        for rank in [1, 3] {
            assert!(refusal(launch_as(&meeting, rank, plain(0))).contains("no free seat"));
        }
    }
    let launches = meet::<2>(&gpu, plain);
    assert_eq!(
        numbers.map(|number| gpu.fetch::<u64>(&number, &launches)),
        [[7]; 2]
    );
}

/// Under `CUDA_LAUNCH_BLOCKING` the first launch gives up before the second is issued.
#[test]
fn launches_that_cannot_run_together_fail_the_roll_call_and_change_nothing() {
    let Some((gpu, [rotate])) = Gpu::with([&rotate(Reach::Places)]) else {
        return;
    };
    if !is_child() {
        passed(child().env("CUDA_LAUNCH_BLOCKING", "1").output().unwrap());
        return;
    }
    let x = gpu.filled(&rotated(4, 0));
    let launches = meet(&gpu, |rank| {
        rotate.on(2, &[rank as u64 * 2 * THREADS, 1], &[&x])
    });
    assert_eq!(causes(&launches), [Some(Cause::RollCall), None]);
    assert_eq!(faults(&launches[0])[0].1.values[0], 3000);
    assert_eq!(gpu.fetch::<u64>(&x, &[]), rotated(4, 0));

    let alone = gpu.run(rotate.on(4, &[0, 1], &[&x]), Order::default());
    assert_eq!(gpu.fetch::<u64>(&x, &[alone]), rotated(4, 1));
}
