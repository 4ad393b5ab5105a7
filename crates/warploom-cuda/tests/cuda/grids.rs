//! Cooperative launches, and barriers across a grid.

use warploom_hal::{Capability, Cause, Device, Order, Unit};
use warploom_ir::{Access, BinaryOp, Builder, CompareOp, Kernel, Op, Operand, Reach, Type};

use crate::build::{Build, THREAD, index};
use crate::harness::{Gpu, after, faults, guard, guarded, refusal};
use crate::kernels::{Directed, FAIL, append, chain, countdown, step};
use crate::units::{half, processors, stream};

/// The threads in a block of the kernels here: a warp, and a part of one.
pub const THREADS: u64 = 35;

/// The rank that no thread has.
pub const NOBODY: u64 = u64::MAX;

/// Adds a param for the threads on earlier places, and gives the thread's rank among all.
fn rank_among_places(builder: &mut Builder) -> Operand {
    let (first, rank) = (builder.param("first", Type::U64), builder.rank());
    builder.binary(BinaryOp::Add, first, rank)
}

/// Takes `first` and `rounds`, and in each round moves the elements of `x` down by one.
pub fn rotate(reach: Reach) -> Kernel {
    let mut builder = Builder::new("rotate", THREADS as u32);
    let rank = rank_among_places(&mut builder);
    let rounds = builder.param("rounds", Type::U64);
    let x = builder.buffer("x", Type::U64, Access::ReadWrite);
    let next = builder.binary(BinaryOp::Add, rank, index(1));
    let next = builder.binary(BinaryOp::Rem, next, builder.len(x));
    builder.count_to(rounds, |builder, _| {
        let value = builder.load(x, next);
        builder.push(Op::Barrier(reach));
        builder.store(x, rank, value);
        builder.push(Op::Barrier(reach));
    });
    builder.finish()
}

/// What [`rotate`] makes of the numbers from 0, for this many blocks.
pub fn rotated(blocks: u64, rounds: u64) -> Vec<u64> {
    let len = blocks * THREADS;
    (0..len).map(|rank| (rank + rounds) % len).collect()
}

/// Takes `first`. After as many barriers as its rank, a thread sets the next element of `x` to one
/// more than its own, and returns. So each reads what one that has returned wrote.
pub fn dwindle(reach: Reach) -> Kernel {
    let mut builder = Builder::new("dwindle", 3);
    let rank = rank_among_places(&mut builder);
    let x = builder.buffer("x", Type::U64, Access::ReadWrite);
    builder.count_to(rank, |builder, _| builder.push(Op::Barrier(reach)));
    let own = builder.load(x, rank);
    let [next, value] = [rank, own].map(|old| builder.binary(BinaryOp::Add, old, index(1)));
    builder.store(x, next, value);
    builder.finish()
}

/// Takes `first` and the rank of a thread that fails. The others meet at barriers for ever.
pub fn endless(reach: Reach) -> Kernel {
    let mut builder = Builder::new("endless", 2);
    let rank = rank_among_places(&mut builder);
    let failing = builder.param("failing", Type::U64);
    builder.push(Op::Barrier(reach));
    let holds = builder.compare(CompareOp::Ne, rank, failing);
    builder.check(holds, &[rank]);
    builder.repeat(|builder, _| builder.push(Op::Barrier(reach)));
    builder.finish()
}

#[test]
fn blocks_meet_on_a_stream_in_a_graph_and_in_a_loop() {
    // With no seat, a barrier across places is the grid's.
    let kernels = [&rotate(Reach::Grid), &rotate(Reach::Places), &countdown()];
    let Some((gpu, [grid, places, countdown])) = Gpu::with(kernels) else {
        return;
    };
    let x = gpu.filled(&rotated(4, 0));
    let launches = || [&grid, &places].map(|kernel| kernel.on(4, &[0, 2], &[&x]).cooperative());
    let graph = gpu.0.build_graph(&chain(launches()), None).unwrap();
    let mut last = Vec::new();
    for launch in launches() {
        last = vec![gpu.run(launch, after(&last))];
        last = vec![gpu.run_graph(&graph, &[&x], after(&last))];
    }
    assert_eq!(gpu.fetch::<u64>(&x, &last), rotated(4, 12));

    if gpu.0.info().lack_of(Capability::DeviceLoops).is_none() {
        let (left, flag) = (gpu.filled(&[3u64]), gpu.filled(&[1u8]));
        let steps = launches()
            .into_iter()
            .chain([countdown.on(1, &[], &[&left, &flag])]);
        let graph = gpu.0.build_graph(&chain(steps), Some(&flag)).unwrap();
        let run = gpu.run_graph(&graph, &[&x, &left, &flag], Order::default());
        assert_eq!(gpu.fetch::<u64>(&x, &[run]), rotated(4, 24));
    }
}

#[test]
fn grids_that_run_at_once_do_not_share_a_barrier() {
    let Some((gpu, [rotate])) = Gpu::with([&rotate(Reach::Grid)]) else {
        return;
    };
    let xs = [2, 3, 4, 5].map(|blocks| (blocks, gpu.filled(&rotated(blocks, 0))));
    let [a, b, c, d] = xs
        .each_ref()
        .map(|(blocks, x)| rotate.on(*blocks, &[0, 5], &[x]));
    let graph = gpu
        .0
        .build_graph(&[c, d].map(|launch| step(launch, &[], &[])), None);
    let work = [
        gpu.run(a, Order::default()),
        gpu.run(b, Order::default()),
        gpu.run_graph(&graph.unwrap(), &[&xs[2].1, &xs[3].1], Order::default()),
    ];
    for (blocks, x) in &xs {
        assert_eq!(gpu.fetch::<u64>(x, &work), rotated(*blocks, 5));
    }
}

#[test]
fn threads_and_blocks_that_have_returned_are_seen_and_not_waited_for() {
    let Some((gpu, [dwindle])) = Gpu::with([&dwindle(Reach::Grid)]) else {
        return;
    };
    let unit = gpu.unit(&[stream(0)]);
    // Each grid must leave the stream's words fit for one of another size.
    for blocks in [5, 1, 3] {
        let x = gpu.filled(&vec![0u64; blocks * 3 + 1]);
        let launch = gpu.run(
            dwindle.on(blocks as u64, &[0], &[&x]).at(&unit),
            Order::default(),
        );
        assert_eq!(
            gpu.fetch::<u64>(&x, &[launch]),
            Vec::from_iter(0..=blocks as u64 * 3)
        );
    }
}

#[test]
fn a_failed_or_skipped_grid_ends_and_leaves_its_stream_usable() {
    let kernels = [&endless(Reach::Grid), &rotate(Reach::Grid), &append()];
    let Some((gpu, [endless, rotate, append])) = Gpu::with(kernels) else {
        return;
    };
    let (unit, x) = (gpu.unit(&[stream(0)]), gpu.filled(&rotated(3, 0)));
    let failed = gpu.run(endless.on(2, &[0, 3], &[]).at(&unit), Order::default());
    let [(_, ref fault)] = faults(&failed)[..] else {
        panic!("one thread fails")
    };
    assert_eq!(
        (fault.cause, fault.block, fault.thread),
        (Cause::Check(0), 1, 1)
    );

    let launch = || rotate.on(3, &[0, 1], &[&x]).at(&unit);
    let source = [gpu.run(append.on(1, &[FAIL], &[&x]), Order::default())];
    let skipped = gpu.run(launch(), guarded(&source, &[guard(0, &source[0], 0)]));
    let sound = gpu.run(launch(), after(&[skipped]));
    assert_eq!(gpu.fetch::<u64>(&x, &[sound]), rotated(3, 1));
}

#[test]
fn threads_at_a_block_barrier_and_at_a_grid_barrier_are_a_fault() {
    let mut builder = Builder::new("split", 4);
    // NVRTC refuses this if the two kinds of barrier take more shared memory than is left for them.
    let largest = builder.shared(Type::U64, index(((48 << 10) - 16) / 8));
    builder.store(largest, THREAD, THREAD);
    let is_first = builder.compare(CompareOp::Eq, THREAD, index(0));
    let wait = |reach| move |builder: &mut Builder| builder.push(Op::Barrier(reach));
    builder.either(is_first, wait(Reach::Block), wait(Reach::Grid));
    let Some((gpu, [split])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    let launch = gpu.run(split.on(3, &[], &[]), Order::default());
    assert_eq!(faults(&launch)[0].1.cause, Cause::SplitBarrier);
}

/// Takes the words of shared memory for each block, and swaps pairs of blocks' elements of `x`.
fn swap() -> Kernel {
    let mut builder = Builder::new("swap", 1);
    let words = builder.param("words", Type::U64);
    let (x, staged) = (
        builder.buffer("x", Type::U64, Access::ReadWrite),
        builder.shared(Type::U64, words),
    );
    let rank = builder.rank();
    let other = builder.binary(BinaryOp::Xor, rank, index(1));
    let value = builder.load(x, other);
    builder.store(staged, index(0), value);
    builder.push(Op::Barrier(Reach::Grid));
    let value = builder.load(staged, index(0));
    builder.store(x, rank, value);
    builder.finish()
}

#[test]
fn a_grid_that_fills_its_unit_runs_and_one_block_more_is_refused() {
    let Some((gpu, [swap])) = Gpu::with([&swap()]) else {
        return;
    };
    let limit = gpu.0.info().limits.shared_bytes;
    let fills = |unit: Option<&Unit>, sms: u32, words: usize| {
        let occupancy = |bytes| gpu.0.occupancy(&swap.0, unit, 1, bytes).unwrap();
        let full = occupancy(words * 8);
        assert_eq!(full.processors, sms);
        assert_eq!(occupancy(limit + 1).blocks_per_processor, 0);
        assert!(occupancy(8).blocks_per_processor > full.blocks_per_processor);

        let blocks = u64::from(sms * full.blocks_per_processor);
        let x = gpu.filled(&Vec::from_iter(0..blocks));
        let launch = |blocks| {
            let mut launch = swap.on(blocks, &[words as u64], &[&x]).cooperative();
            launch.venue.unit = unit.cloned();
            launch
        };
        let graph = gpu.0.build_graph(&chain([launch(blocks)]), None).unwrap();
        let on_stream = [gpu.run(launch(blocks), Order::default())];
        assert_eq!(
            gpu.fetch::<u64>(&x, &on_stream),
            Vec::from_iter((0..blocks).map(|i| i ^ 1))
        );
        let run = gpu.run_graph(&graph, &[&x], Order::default());
        assert_eq!(gpu.fetch::<u64>(&x, &[run]), Vec::from_iter(0..blocks));

        let steps = chain([launch(blocks + 1)]);
        let refusals = [
            // SAFETY: the kernel checks its indices, and no other work is left.
            refusal(unsafe { gpu.0.launch(launch(blocks + 1), Order::default()) }),
            refusal(gpu.0.build_graph(&steps, None)),
            refusal(gpu.0.update_graph(&graph, &steps, None)),
        ];
        for text in refusals {
            assert!(
                text.contains(&format!("`swap` needs {} blocks", blocks + 1)),
                "{text}"
            );
            assert!(
                text.contains(&format!("cuda:0 holds {blocks} ({sms} SMs x ")),
                "{text}"
            );
        }
    };
    fills(None, processors(&[]), limit / 8);
    if let Some([_, second]) = gpu.halves() {
        fills(Some(&second), processors(&[half(1)]), limit / 20);
    }
}
