//! `Reduce` into one element.

use std::num::NonZero;
use std::sync::Arc;

use warploom::__private::{Settings, build_wrapped};
use warploom::f16;
use warploom::prelude::*;
use warploom_cpu::CpuDevice;
use warploom_testkit::{Need, skip};

#[kernel]
fn summarise<T: Number>(
    i: usize,
    x: &[T],
    sum: Reduce<T, Sum>,
    product: Reduce<T, Product>,
    least: Reduce<T, Min>,
    greatest: Reduce<T, Max>,
) {
    sum.push(x[i]);
    product.push(x[i]);
    least.push(x[i]);
    greatest.push(x[i]);
}

fn summary<T: Number>(ctx: &Context, x: Vec<T>) -> [T; 4] {
    let results = [(); 4].map(|()| ctx.scalar(T::default()));
    let [sum, product, least, greatest] = &results;
    ctx.parallel_for(
        x.len(),
        summarise(&ctx.data(x), sum, product, least, greatest),
    )
    .unwrap();
    results.map(|result| result.get().unwrap())
}

fn each_operator_at_each_size(ctx: &Context) {
    let mut rng = fastrand::Rng::with_seed(3);
    for len in [1, 31, 257, 5000, 300_001] {
        let x: Vec<_> = (0..len).map(|_| rng.i32(..) | 1).collect();
        let fold = |f: fn(i32, i32) -> i32| x.iter().copied().reduce(f).unwrap();
        let expected = [i32::wrapping_add, i32::wrapping_mul, i32::min, i32::max].map(fold);
        assert_eq!(summary(ctx, x), expected, "{len}");
    }
}

fn each_operator_has_its_identity(ctx: &Context) {
    assert_eq!(summary::<i32>(ctx, vec![]), [0, 1, i32::MAX, i32::MIN]);
    assert_eq!(
        summary::<f32>(ctx, vec![]),
        [0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY]
    );
    assert_eq!(summary::<u64>(ctx, vec![]), [0, 1, u64::MAX, 0]);
    let halves = [0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY].map(f16::from_f32);
    assert_eq!(summary::<f16>(ctx, vec![]), halves);
    assert_eq!(summary(ctx, vec![2.0, f32::NAN, -1.0])[2..], [-1.0, 2.0]);
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Best {
    score: i16,
    at: usize,
}

#[derive(Clone, Copy, Element)]
struct KeepBest;

#[device]
impl Operator<Option<Best>> for KeepBest {
    fn identity() -> Option<Best> {
        None
    }

    fn combine(a: Option<Best>, b: Option<Best>) -> Option<Best> {
        match (a, b) {
            (Some(a), Some(b)) if (a.score, a.at) < (b.score, b.at) => Some(b),
            _ => a.or(b),
        }
    }
}

#[kernel]
fn survey(
    [row, column]: [usize; 2],
    x: &Array<i16, 2>,
    best: Reduce<Option<Best>, KeepBest>,
    moments: Reduce<[i64; 3], Sum>,
    nothing: Reduce<[u8; 0], Sum>,
    all: Reduce<[bool; 2], Min>,
    any: Reduce<bool, Max>,
) {
    let (score, at) = (x[[row, column]], row * x.shape()[1] + column);
    best.push(Some(Best { score, at }));
    moments.push([1, score as i64, score as i64 * score as i64]);
    nothing.push([]);
    all.push([true, at != 5000]);
    any.push(at == 5000);
}

fn structs_enums_and_arrays_reduce(ctx: &Context) {
    let mut rng = fastrand::Rng::with_seed(7);
    for shape in [[0, 4], [1, 1], [300, 45]] {
        let x: Vec<_> = (0..shape[0] * shape[1]).map(|_| rng.i16(..)).collect();
        let scores = ctx.data(x.clone()).reshape(shape).unwrap();
        let (best, moments) = (ctx.scalar(None), ctx.scalar([9; 3]));
        let has_5000 = x.len() > 5000;
        let (all, any) = (ctx.scalar([false, has_5000]), ctx.scalar(!has_5000));
        let call = survey(&scores, &best, &moments, &ctx.scalar([]), &all, &any);
        ctx.parallel_for(shape, call).unwrap();
        assert_eq!(
            (all.get(), any.get()),
            (Ok([true, !has_5000]), Ok(has_5000))
        );
        let greatest = x.iter().copied().zip(0..).max();
        assert_eq!(
            best.get(),
            Ok(greatest.map(|(score, at)| Best { score, at }))
        );
        let moment = |power| x.iter().map(|&x| i64::from(x).pow(power)).sum();
        assert_eq!(moments.get(), Ok([0, 1, 2].map(moment)));
    }
}

#[kernel]
fn count_ranks(t: Thread, total: Reduce<usize, Sum>) {
    if t.rank() % 3 == 1 {
        return;
    }
    for _ in 0..2 {
        total.push(t.rank());
    }
}

#[kernel]
fn count_around_a_barrier(t: Thread, total: Reduce<usize, Sum>) {
    total.push(1);
    if t.rank() % 3 == 1 {
        return;
    }
    t.block().sync();
    total.push(t.rank());
}

#[kernel]
fn count_in_a_branch(t: Thread, total: Reduce<usize, Sum>) {
    if t.rank() % 3 != 1 {
        t.block().sync();
        total.push(t.rank());
    }
}

#[kernel]
fn count_after_a_barrier(t: Thread, total: Reduce<usize, Sum>) {
    t.block().sync();
    total.push(1);
}

const SHAPES: [(usize, usize); 5] = [(0, 32), (1, 1), (1, 70), (9, 1000), (3000, 7)];

fn thread_kernels_reduce_too(ctx: &Context) {
    for (blocks, threads) in SHAPES {
        let (total, shape, size) = (ctx.scalar(99), par(blocks).con(threads), blocks * threads);
        let ranks: usize = (0..size).filter(|rank| rank % 3 != 1).sum();
        ctx.launch(shape, count_ranks(&total)).unwrap();
        assert_eq!(total.get(), Ok(2 * ranks), "{shape}");
        ctx.launch(shape, count_around_a_barrier(&total)).unwrap();
        assert_eq!(total.get(), Ok(size + ranks), "{shape}");
        ctx.launch(shape, count_after_a_barrier(&total)).unwrap();
        assert_eq!(total.get(), Ok(size), "{shape}");
    }
}

fn threads_that_pass_a_barrier_by_still_reduce(ctx: &Context) {
    for (blocks, threads) in SHAPES {
        let (total, shape) = (ctx.scalar(99), par(blocks).con(threads));
        let ranks = (0..blocks * threads).filter(|rank| rank % 3 != 1);
        ctx.launch(shape, count_in_a_branch(&total)).unwrap();
        assert_eq!(total.get(), Ok(ranks.sum()), "{shape}");
    }
}

/// The lowest ranks leave first, and each thread adds how many were still there when it did.
#[kernel]
fn leave_in_turn(t: Thread, witnesses: Reduce<usize, Sum>, rounds: Reduce<usize, Max>) {
    let (block, mut round) = (t.block(), 0);
    loop {
        let present = block.reduce(1, Sum);
        rounds.push(round);
        for rank in 9 * round..9 * (round + 1) {
            if block.rank() == rank {
                witnesses.push(present);
                return;
            }
        }
        round += 1;
    }
}

fn threads_leave_an_endless_loop_of_collectives(ctx: &Context) {
    let (witnesses, rounds) = (ctx.scalar(0), ctx.scalar(0));
    ctx.launch(par(3).con(70), leave_in_turn(&witnesses, &rounds))
        .unwrap();
    let per_block: usize = (0..70).map(|rank| 70 - rank / 9 * 9).sum();
    assert_eq!(
        (witnesses.get(), rounds.get()),
        (Ok(3 * per_block), Ok(69 / 9))
    );
}

#[kernel]
fn give_up(t: Thread, total: Reduce<u32, Sum>) {
    total.push(1);
    t.block().sync();
    panic!("no more"); // give up
}

fn a_kernel_that_never_ends_well_spoils_its_reduction(ctx: &Context) {
    let total = ctx.scalar(9);
    ctx.launch(par(2).con(40), give_up(&total)).unwrap();
    assert!(fault!(total.get(), "give_up", "give up").starts_with("panicked: no more"));
    ctx.launch(par(0).con(40), give_up(&total)).unwrap();
    assert_eq!(total.get(), Ok(0));
}

#[kernel]
fn add_up(i: usize, x: &[f64], total: Reduce<f64, Sum>, by_residue: Reduce<[f64], Sum>) {
    total.push(x[i]);
    by_residue.push(i % 3, x[i]);
}

/// Terms of such different sizes that any other order of adding gives other bits.
fn ragged_sums(ctx: &Context) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(4);
    let term = |_| (rng.f64() - 0.5) * 2_f64.powi(rng.i32(0..40));
    let x = ctx.data((0..200_000).map(term).collect());
    let (total, by_residue) = (ctx.scalar(0.0), ctx.data(vec![0.0; 3]));
    ctx.parallel_for(x.len(), add_up(&x, &total, &by_residue))
        .unwrap();
    let sums = by_residue.to_vec().unwrap().into_iter();
    sums.chain([total.get().unwrap()])
        .map(f64::to_bits)
        .collect()
}

fn a_sum_of_floats_is_the_same_on_each_run(ctx: &Context) {
    let first = ragged_sums(ctx);
    for _ in 0..2 {
        assert_eq!(ragged_sums(ctx), first);
    }
}

on_every_place!(
    each_operator_at_each_size,
    each_operator_has_its_identity,
    structs_enums_and_arrays_reduce,
    thread_kernels_reduce_too,
    threads_leave_an_endless_loop_of_collectives,
    a_kernel_that_never_ends_well_spoils_its_reduction,
    a_sum_of_floats_is_the_same_on_each_run,
);
on_every_place!(reported: threads_that_pass_a_barrier_by_still_reduce);

#[test]
fn the_tree_depends_on_neither_the_workers_nor_the_engine() {
    let mut settings = Settings::from_environment().unwrap().cpu;
    let mut sums = Vec::new();
    for workers in [1, 2, 5] {
        settings.workers = NonZero::new(workers);
        let jit = CpuDevice::jit(&settings).map_err(|why| skip(Need::Cpu, why));
        for device in jit
            .into_iter()
            .chain([CpuDevice::interpreter(&settings).unwrap()])
        {
            let (device, builder) = (Arc::new(device), Context::builder().place(Place::cpu()));
            let ctx = build_wrapped(builder, move |_, _| device.clone());
            sums.push(ragged_sums(&ctx.unwrap()));
        }
    }
    assert!(sums.iter().all(|sum| *sum == sums[0]), "{sums:?}");
}
