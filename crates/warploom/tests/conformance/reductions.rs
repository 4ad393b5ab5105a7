//! `Reduce`.

use std::num::NonZero;
use std::sync::Arc;

use warploom::__private::{Settings, context_on_device};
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

fn nothing_reduces_to_the_identity(ctx: &Context) {
    assert_eq!(summary::<i32>(ctx, vec![]), [0, 1, i32::MAX, i32::MIN]);
    assert_eq!(
        summary::<f32>(ctx, vec![]),
        [0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY]
    );
    assert_eq!(summary(ctx, vec![2.0, f32::NAN, -1.0])[2..], [-1.0, 2.0]);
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

fn thread_kernels_reduce_too(ctx: &Context) {
    for (blocks, threads) in [(0, 32), (1, 1), (1, 70), (9, 1000), (3000, 7)] {
        let (total, shape, size) = (ctx.scalar(99), par(blocks).con(threads), blocks * threads);
        let ranks: usize = (0..size).filter(|rank| rank % 3 != 1).sum();
        ctx.launch(shape, count_ranks(&total)).unwrap();
        assert_eq!(total.get(), Ok(2 * ranks), "{shape}");
        ctx.launch(shape, count_around_a_barrier(&total)).unwrap();
        assert_eq!(total.get(), Ok(size + ranks), "{shape}");
        ctx.launch(shape, count_in_a_branch(&total)).unwrap();
        assert_eq!(total.get(), Ok(ranks), "{shape}");
        ctx.launch(shape, count_after_a_barrier(&total)).unwrap();
        assert_eq!(total.get(), Ok(size), "{shape}");
    }
}

/// Terms of such different sizes that any other order of adding gives other bits.
fn ragged_sum(ctx: &Context) -> u64 {
    let mut rng = fastrand::Rng::with_seed(4);
    let term = |_| (rng.f64() - 0.5) * 2_f64.powi(rng.i32(0..40));
    summary(ctx, (0..200_000).map(term).collect())[0].to_bits()
}

fn a_sum_of_floats_is_the_same_on_each_run(ctx: &Context) {
    assert_eq!([ragged_sum(ctx), ragged_sum(ctx)], [ragged_sum(ctx); 2]);
}

on_every_place!(
    each_operator_at_each_size,
    nothing_reduces_to_the_identity,
    thread_kernels_reduce_too,
    a_sum_of_floats_is_the_same_on_each_run,
);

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
            sums.push(ragged_sum(&context_on_device(
                Place::cpu(),
                Arc::new(device),
            )));
        }
    }
    assert!(sums.iter().all(|&sum| sum == sums[0]), "{sums:?}");
}
