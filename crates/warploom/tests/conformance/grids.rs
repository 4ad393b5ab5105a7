//! Barriers, scratch memory and reductions that reach beyond a block.

use warploom::Hierarchy;
use warploom::prelude::*;

use crate::places::split;

#[kernel]
fn sum_sines(t: Thread, n: usize, total: &Atomic<f64>) {
    let own: f64 = t.share(0..n).map(|i| (i as f64).sin()).sum();
    let in_block = t.inner().reduce(own, Sum);
    if t.inner().rank() == 0 {
        total.fetch_add(in_block, Ordering::Relaxed);
    }
}

fn independent_blocks_sum_sines(ctx: &Context) {
    let (n, total) = (1 << 15, ctx.scalar(0.0));
    ctx.launch(par(16).con(32), sum_sines(n, &total)).unwrap();
    let expected: f64 = (0..n).map(|i| (i as f64).sin()).sum();
    assert!((total.get().unwrap() - expected).abs() < 1e-9);
}

/// The interpreter and the emulator would take minutes.
#[test]
fn the_jit_sums_many_sines() {
    if let Some(ctx) = crate::places::cpu() {
        let total = ctx.scalar(0.0);
        ctx.launch(par(16).con(32), sum_sines(1 << 27, &total))
            .unwrap();
        assert!((total.get().unwrap() - 0.705_769_131_67).abs() < 1e-4);
    }
}

#[kernel]
fn scan(t: Thread, x: &mut [u32]) {
    let (block, mut totals) = (t.inner(), t.storage::<u32>());
    let in_block = t.block().scan(x[t.rank()], Sum);
    if block.rank() == block.size() - 1 {
        totals[block.index()] = in_block;
    }
    t.sync();
    x[t.rank()] = in_block + totals[..block.index()].iter().sum::<u32>();
}

fn a_scan_of_ones_counts(ctx: &Context) {
    for places in [1, 2] {
        let (x, shape) = (ctx.data(vec![1; 1024]), con(8).scratch(8).con(128));
        split(ctx, places).launch(shape, scan(&x)).unwrap();
        assert_eq!(x.to_vec().unwrap(), Vec::from_iter(1..=1024));
    }
}

#[device]
fn bin_of(i: usize) -> usize {
    (((i as f64).sin() + 1.0) * 10.0) as usize
}

#[device]
fn empty_into(group: warploom::Group, from: &[Atomic<u32>], to: &[Atomic<u32>]) {
    for bin in group.share(0..from.len()) {
        to[bin].fetch_add(from[bin].load(Ordering::Relaxed), Ordering::Relaxed);
    }
}

/// Counts in each level's scratch memory, and adds that to the next level's.
#[kernel]
fn histogram(t: Thread, n: usize, bins: &mut [u32]) {
    let (grid, block) = (t.inner(), t.inner().inner());
    let (of_all, of_grid, of_block) = (
        t.storage::<Atomic<u32>>(),
        grid.storage::<Atomic<u32>>(),
        block.storage::<Atomic<u32>>(),
    );
    for bin in t.block().share(0..bins.len()) {
        for level in [&of_all[bin], &of_grid[bin], &of_block[bin]] {
            level.store(0, Ordering::Relaxed);
        }
    }
    t.sync();
    for i in t.share(0..n) {
        of_block[bin_of(i)].fetch_add(1, Ordering::Relaxed);
    }
    block.sync();
    empty_into(block, &of_block, &of_grid);
    grid.sync();
    empty_into(grid, &of_grid, &of_all);
    t.sync();
    for bin in t.share(0..bins.len()) {
        bins[bin] = of_all[bin].load(Ordering::Relaxed);
    }
}

fn each_level_has_its_own_histogram(ctx: &Context) {
    let (n, bins) = (131_072, ctx.data(vec![0; 20]));
    let shape = con(2).scratch(20).con(3).scratch(20).con(64).scratch(20);
    split(ctx, 2).launch(shape, histogram(n, &bins)).unwrap();
    let (bins, mut expected) = (bins.to_vec().unwrap(), [0; 20]);
    (0..n).for_each(|i| expected[bin_of(i)] += 1);
    assert_eq!(bins[..3], [18820, 8042, 6331]);
    assert_eq!(bins, expected);
}

/// Composes maps `x -> a * x + b`, which does not commute.
#[derive(Clone, Copy, Element)]
struct Compose;

#[device]
impl Operator<(u32, u32)> for Compose {
    fn identity() -> (u32, u32) {
        (1, 0)
    }

    fn combine((a, b): (u32, u32), (c, d): (u32, u32)) -> (u32, u32) {
        (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
    }
}

const ROUNDS: usize = 4;

#[device]
fn map_of(round: usize, rank: usize) -> (u32, u32) {
    (2 * (rank + round) as u32 + 3, (rank * 7 + round) as u32)
}

/// Each thread takes part in as many rounds as `stays` says.
#[kernel]
fn compose(t: Thread, stays: &[usize], out: &mut [[[(u32, u32); 3]; ROUNDS]]) {
    for (round, results) in out[t.rank()].iter_mut().enumerate() {
        if round == stays[t.rank()] {
            return;
        }
        let own = map_of(round, t.rank());
        *results = [
            t.reduce(own, Compose),
            t.grid().reduce(own, Compose),
            t.grid().inner().reduce(own, Compose),
        ];
    }
}

/// The rounds of a thread, from its block's number in the launch and its own in the block.
const STAYS: [fn(usize, usize) -> usize; 4] = [
    |_, _| ROUNDS,
    |block, _| [0, ROUNDS, 1, 2, 3][block % 5],
    |block, thread| (block + thread * 7) % (ROUNDS + 1),
    |block, thread| usize::from(block > 2 && thread > 32) * ROUNDS,
];

fn check_reductions(ctx: &Context, shape: Hierarchy, sizes @ [all, _, threads]: [usize; 3]) {
    for stay in STAYS {
        let stays: Vec<_> = (0..all).map(|n| stay(n / threads, n % threads)).collect();
        let out = ctx.data(vec![[[(0, 0); 3]; ROUNDS]; all]);
        let call = compose(&ctx.data(stays.clone()), &out);
        ctx.launch(shape, call).unwrap();
        let out = out.to_vec().unwrap();
        for (round, (level, size)) in (0..ROUNDS)
            .flat_map(|round| (sizes.into_iter().enumerate()).map(move |level| (round, level)))
        {
            for first in (0..all).step_by(size) {
                let present = (first..first + size).filter(|&rank| stays[rank] > round);
                let maps = present.clone().map(|rank| map_of(round, rank));
                let expected = maps.fold(Compose::identity(), Compose::combine);
                for rank in present {
                    assert_eq!(out[rank][round][level], expected, "{shape}, rank {rank}");
                }
            }
        }
    }
}

fn a_reduction_is_in_order_among_those_that_are_left(ctx: &Context) {
    check_reductions(ctx, con(40), [40, 40, 40]);
    check_reductions(ctx, con(5).con(70), [350, 350, 70]);
    check_reductions(&split(ctx, 2), con(2).con(3).con(40), [240, 120, 40]);
}

#[kernel]
fn add_up(t: Thread, out: &mut [f32]) {
    if t.block().rank() > t.block().index() % 3 {
        return;
    }
    out[t.rank()] = t.reduce(1.0 / (1 + t.rank()) as f32, Sum);
}

/// There are more blocks than lanes, and they keep different numbers of threads.
fn every_thread_gets_the_same_bits(ctx: &Context) {
    let present = || (0..35 * 3).filter(|rank| rank % 3 <= rank / 3 % 3);
    let sums = [1, 2].map(|places| {
        let out = ctx.data(vec![0.0; 35 * 3]);
        let ctx = split(ctx, places);
        ctx.launch(con(35).con(3), add_up(&out)).unwrap();
        let out = out.to_vec().unwrap();
        assert!(present().all(|rank| out[rank] == out[0]), "{out:?}");
        out[0]
    });
    let expected: f32 = present().map(|rank| 1.0 / (1 + rank) as f32).sum();
    assert!((sums[0] - expected).abs() < 1e-5);
    assert_eq!(sums[0], sums[1]);
}

/// Blocks below `first` return at once, and the thread with rank `faulty` fails.
#[kernel]
fn shift(t: Thread, first: usize, faulty: usize, x: &mut [usize], count: Reduce<u32, Sum>) {
    count.push(1);
    if t.block().index() < first {
        return;
    }
    assert!(t.rank() != faulty, "chosen"); // shift
    for _ in 0..2 {
        let next = x[(t.rank() + t.block().size()) % t.size()];
        t.sync();
        x[t.rank()] = next;
        t.sync();
    }
}

fn cooperative_launches(ctx: &Context) -> [(Context, Hierarchy); 2] {
    [
        (ctx.clone(), con(4).con(40)),
        (split(ctx, 2), con(2).con(2).con(40)),
    ]
}

fn a_block_that_returns_is_not_waited_for(ctx: &Context) {
    for (ctx, shape) in cooperative_launches(ctx) {
        for (first, sources) in [(0, [2, 3, 0, 1]), (1, [0, 3, 0, 0]), (2, [0, 1, 0, 0])] {
            let (x, count) = (ctx.data(Vec::from_iter(0..160)), ctx.scalar(0));
            let call = shift(first, usize::MAX, &x, &count);
            ctx.launch(shape, call).unwrap();
            let expected = Vec::from_iter((0..160).map(|n| sources[n / 40] * 40 + n % 40));
            assert_eq!((x.to_vec(), count.get()), (Ok(expected), Ok(160)));
        }
    }
}

fn a_fault_before_a_grid_barrier_is_no_hang(ctx: &Context) {
    for (ctx, shape) in cooperative_launches(ctx) {
        let (x, count) = (ctx.data(vec![0; 160]), ctx.scalar(0));
        ctx.launch(shape, shift(0, 125, &x, &count)).unwrap();
        let message = fault!(x.to_vec(), "shift", "shift");
        assert!(message.ends_with(", in block 3, thread 5"), "{message}");
    }
}

on_every_place!(
    independent_blocks_sum_sines,
    a_scan_of_ones_counts,
    each_level_has_its_own_histogram,
    a_reduction_is_in_order_among_those_that_are_left,
    every_thread_gets_the_same_bits,
    a_block_that_returns_is_not_waited_for,
    a_fault_before_a_grid_barrier_is_no_hang,
);
