//! A resident kernel's code keeps its meaning in every cycle.

use warploom_hal::{Cause, Order};
use warploom_ir::{
    Access, BinaryOp, Builder, CompareOp, CycleEnd, Input, Kernel, Op, Operand, Type,
};

use crate::build::{Build, THREAD, index};
use crate::desks::{ASKED, BEGUN, DONE, Desk, Desks, POISON, await_end, resident};
use crate::harness::{Gpu, faults};
use crate::prints::Heard;
use crate::warps::{Barriers, Generator, Loops, THREADS};

fn as_leader(builder: &mut Builder, code: impl FnOnce(&mut Builder)) {
    let leads = builder.compare(CompareOp::Eq, THREAD, index(0));
    builder.when(leads, code);
}

/// Has a block make the cycles that its desk asks for, in one launch, and then be idle.
fn keep_count(builder: &mut Builder, desk: Desk) {
    as_leader(builder, |builder| {
        let (begun, asked) = (desk.count(builder, BEGUN), desk.get(builder, ASKED));
        let has_more = builder.compare(CompareOp::Lt, begun, asked);
        builder.either(
            has_more,
            |builder| desk.end(builder, CycleEnd::Unfinished),
            |builder| desk.end(builder, CycleEnd::Idle),
        );
    });
}

fn desks_asked(gpu: &Gpu, count: usize, cycles: u64) -> Desks {
    let desks = Desks::new(gpu, count);
    (0..count).for_each(|desk| desks.set(desk, ASKED, cycles));
    desks
}

#[test]
fn random_control_flow_gives_what_an_ordinary_launch_does() {
    let cases = (0..4).flat_map(|seed| [(seed, Loops::Plain), (seed + 4, Loops::MayWait)]);
    let mut gathers = false;
    for (seed, loops) in cases {
        let kernel = resident(THREADS as u32, |builder, desk| {
            keep_count(builder, desk);
            let (out, rank) = (
                builder.buffer("out", Type::U64, Access::Overwrite),
                builder.rank(),
            );
            Generator::fill(builder, out, rank, seed, Barriers::Valid, loops);
        });
        gathers |= warploom_cuda::source(&kernel).contains("Rendezvous");
        let once = Kernel {
            cycles: None,
            ..kernel.clone()
        };
        let Some((gpu, kernels)) = Gpu::with([&kernel, &once]) else {
            continue;
        };
        let desks = [(); 2].map(|()| desks_asked(&gpu, 2, 20));
        let [again, once] = [0, 1].map(|which| {
            let mut launch = desks[which].launch(&gpu, &kernels[which], 0, 2);
            launch.views.push(gpu.filled(&[0u64; 2 * THREADS]));
            launch
        });
        let outs = [&again, &once].map(|launch| launch.views[2].clone());
        assert_eq!(faults(&gpu.run(once, Order::default())), []);
        let residency = gpu.reside(&again);
        await_end(&*residency);
        assert_eq!(residency.take_faults(), []);
        assert!(desks[0].get(1, BEGUN) >= 20);
        let [found, expected] = outs.map(|out| gpu.fetch::<u64>(&out, &[]));
        assert_eq!(found, expected, "with seed {seed} and {loops:?} loops");
    }
    assert!(gathers);
}

#[test]
fn a_cycle_sees_all_of_the_last_however_early_its_threads_returned() {
    const CYCLES: u64 = 300;
    // Each thread checks that its neighbour has made as many cycles, and stays for up to 2 more barriers.
    let kernel = resident(40, |builder, desk| {
        keep_count(builder, desk);
        let counts = builder.buffer("counts", Type::U64, Access::ReadWrite);
        let next = builder.binary(BinaryOp::Add, THREAD, index(33));
        let next = builder.binary(BinaryOp::Rem, next, index(40));
        let [own, theirs] = [THREAD, next].map(|thread| builder.load(counts, thread));
        let agree = builder.compare(CompareOp::Eq, own, theirs);
        builder.check(agree, &[own, theirs]);
        builder.push(Op::BLOCK_BARRIER);
        let [stay, count] = [THREAD, index(1)].map(|more| builder.binary(BinaryOp::Add, own, more));
        let stay = builder.binary(BinaryOp::Rem, stay, index(3));
        for round in 0..3 {
            let leaves = builder.compare(CompareOp::Eq, stay, index(round));
            builder.when(leaves, |builder| {
                builder.store(counts, THREAD, count);
                builder.push(Op::Return);
            });
            builder.push(Op::BLOCK_BARRIER);
        }
    });
    let Some((gpu, [kernel])) = Gpu::with([&kernel]) else {
        return;
    };
    let (desks, counts) = (desks_asked(&gpu, 1, CYCLES), gpu.filled(&[0u64; 40]));
    let mut launch = desks.launch(&gpu, &kernel, 0, 1);
    launch.views.push(counts.clone());
    let residency = gpu.reside(&launch);
    await_end(&*residency);
    assert_eq!(residency.take_faults(), []);
    assert!(desks.get(0, BEGUN) >= CYCLES);
    assert_eq!(gpu.fetch::<u64>(&counts, &[]), [desks.get(0, BEGUN); 40]);
}

#[test]
fn a_fault_stops_its_own_block_before_the_next_barrier_is_passed() {
    const CHECK: u64 = 1;
    const SPLIT: u64 = 2;
    const CHECK_WHILE_AWAITED: u64 = 3;
    // In the tenth cycle, thread 37 does what its desk's poison says.
    let kernel = resident(64, |builder, desk| {
        keep_count(builder, desk);
        let [done, poison] = [DONE, POISON].map(|word| desk.get(builder, word));
        let is_due = builder.compare(CompareOp::Eq, done, index(9));
        let is_culprit = builder.compare(CompareOp::Eq, THREAD, index(37));
        let [fails, splits, is_awaited] = [CHECK, SPLIT, CHECK_WHILE_AWAITED].map(|kind| {
            let is_kind = builder.compare(CompareOp::Eq, poison, index(kind));
            builder.binary(BinaryOp::And, is_due, is_kind)
        });
        let fails = builder.binary(BinaryOp::Or, fails, is_awaited);
        let [fails, splits] =
            [fails, splits].map(|it| builder.binary(BinaryOp::And, it, is_culprit));
        builder.when(fails, |builder| {
            builder.check(Operand::constant(false), &[poison])
        });
        builder.when(is_awaited, |builder| builder.repeat(|_, _| {}));
        let barrier = |builder: &mut Builder| builder.push(Op::BLOCK_BARRIER);
        builder.either(splits, barrier, barrier);
        as_leader(builder, |builder| _ = desk.count(builder, DONE));
    });
    let Some((gpu, [kernel])) = Gpu::with([&kernel]) else {
        return;
    };
    let desks = desks_asked(&gpu, 4, 30);
    (0..4).for_each(|desk| desks.set(desk, POISON, desk as u64));
    let residency = gpu.reside(&desks.launch(&gpu, &kernel, 0, 4));
    await_end(&*residency);
    let faults = residency.take_faults();
    let found = faults
        .iter()
        .map(|fault| (fault.block, fault.cause == Cause::SplitBarrier));
    assert_eq!(
        Vec::from_iter(found),
        [(CHECK, false), (SPLIT, true), (CHECK_WHILE_AWAITED, false)]
    );
    assert_eq!((faults[0].thread, faults[2].values[0]), (37, 3));
    assert_eq!([1, 2, 3].map(|desk| desks.get(desk, DONE)), [9; 3]);
    assert!(desks.get(0, DONE) >= 30);
}

#[test]
fn prints_appear_once_by_the_end_of_each_launch() {
    let heard = Heard::default();
    let kernel = resident(1, |builder, desk| {
        keep_count(builder, desk);
        let cycle = desk.get(builder, BEGUN);
        heard.print(builder, &[Input::BlockRank.into(), cycle]);
    });
    let Some((gpu, [kernel])) = Gpu::with([&kernel]) else {
        return;
    };
    for _ in 0..2 {
        let desks = desks_asked(&gpu, 2, 5);
        let residency = gpu.reside(&desks.launch(&gpu, &kernel, 0, 2));
        residency.park();
        await_end(&*residency);
        let mut lines = heard.take();
        lines.sort_by_key(|line| line[0]);
        let of_block = |block| (1..=desks.get(block, BEGUN)).map(move |n| vec![block as u64, n]);
        assert_eq!(lines, Vec::from_iter((0..2).flat_map(of_block)));
        drop(residency);
        assert!(heard.take().is_empty());
    }
}
