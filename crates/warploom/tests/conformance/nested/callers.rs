//! A launch may be made from any kernel code, of any thread kernel.

use std::ops::Add;

use warploom::prelude::*;
use warploom::{Hierarchy, Refusal};

use crate::child::output_of;
use crate::printing::lines;
use Ordering::{Acquire, Relaxed, Release};

#[kernel]
fn add(_: Thread, n: usize, total: &Atomic<usize>) {
    total.fetch_add(n, Relaxed);
}

#[device]
fn warps(count: usize) -> Hierarchy {
    par(count).con(32)
}

#[device]
fn add_twice(n: usize, total: &Atomic<usize>) -> Result<(), Refusal> {
    try_launch!(con(1), add(n, total))?;
    try_launch_after!(con(1), self::add(n, total),)
}

#[kernel]
fn add_in_every_way(i: usize, totals: &[Atomic<usize>]) {
    add_twice(i, &totals[0]).unwrap();
    let later = |n| warploom::launch!(con(1), add(n, &totals[1]));
    (0..i).for_each(later);
    let mut left = i;
    while left > 0 {
        let shape = warps(left);
        launch!(shape, add(1, &totals[2]));
        left /= 2;
    }
    match i % 2 {
        0 => launch!(par(3), add(1, &totals[3])),
        _ => launch_after!(par(2).par(2), add(100, &totals[3])),
    }
}

fn from_functions_closures_loops_and_arms(ctx: &Context) {
    let totals = ctx.data(vec![0; 4]);
    ctx.parallel_for(5, add_in_every_way(&totals)).unwrap();
    let expected = [2 * 10, 1 + 3 + 6, 32 * (1 + 3 + 4 + 7), 3 * 3 + 2 * 400];
    assert_eq!(totals.to_vec().unwrap(), expected);
}

#[test]
#[should_panic = "only a kernel can launch a child; on the host, use `Context::launch`"]
fn not_from_the_host() {
    #[kernel]
    fn idle(_: Thread) {}

    #[device]
    fn start() {
        launch!(con(1), idle());
    }

    start();
}

#[kernel]
fn add_and_reduce(
    [y, x]: [usize; 2],
    total: &Atomic<usize>,
    most: Reduce<usize, Max>,
    rows: Reduce<[usize], Sum>,
) {
    if x % 2 == 1 {
        return;
    }
    most.push(y * x);
    launch!(con(1), add(x, total));
    rows.push(y, 1);
}

fn from_an_element_kernel_that_reduces(ctx: &Context) {
    let (total, most, rows) = (ctx.scalar(0), ctx.scalar(0), ctx.data(vec![0; 3]));
    ctx.parallel_for([3, 200], add_and_reduce(&total, &most, &rows))
        .unwrap();
    assert_eq!((total.get(), most.get()), (Ok(3 * 9900), Ok(2 * 198)));
    assert_eq!(rows.to_vec().unwrap(), [100; 3]);
}

#[kernel]
fn add_between_barriers(t: Thread, x: &mut [usize], total: &Atomic<usize>) {
    x[t.rank()] = t.rank();
    launch!(con(1), add(1, total));
    t.sync();
    let all = t.reduce(x[t.size() - 1 - t.rank()], Sum);
    launch_after!(con(1), add(all, total));
}

fn from_a_cooperative_launch(ctx: &Context) {
    let (x, total) = (ctx.data(vec![0; 120]), ctx.scalar(0));
    ctx.launch(con(3).con(40), add_between_barriers(&x, &total))
        .unwrap();
    assert_eq!(total.get(), Ok(120 * (1 + (0..120).sum::<usize>())));
}

/// A child takes the lock that its parent held.
#[kernel]
fn take_ticket(t: Thread, lock: &Atomic<u32>, next: &mut usize, total: &Atomic<usize>) {
    while lock.compare_exchange(0, 1, Acquire, Relaxed).is_err() {}
    launch!(con(1), add(*next, total));
    if t.depth() == 0 {
        launch!(con(2), take_ticket(lock, next, total));
    }
    *next += 1;
    lock.store(0, Release);
}

fn while_holding_a_lock(ctx: &Context) {
    let (next, total) = (ctx.scalar(0), ctx.scalar(0));
    ctx.launch(par(2).con(35), take_ticket(&ctx.scalar(0), &next, &total))
        .unwrap();
    assert_eq!((next.get(), total.get()), (Ok(210), Ok((0..210).sum())));
}

/// # Safety
///
/// `x` has an element for each thread.
#[kernel]
unsafe fn add_unchecked<'a, T, const TIMES: usize>(t: Thread, by: &'a T, x: &'a mut [T])
where
    T: Element + Add<Output = T>,
{
    // SAFETY: the caller says so.
    let own = unsafe { x.get_unchecked_mut(t.rank()) };
    for _ in 0..TIMES {
        *own = *own + *by;
    }
}

#[kernel]
fn add_to_halves<T: Element + Add<Output = T>, const HALF: usize>(_: Thread, by: &T, x: &mut [T]) {
    // SAFETY: each slice has as many elements as its launch has threads.
    unsafe {
        launch!(con(HALF), add_unchecked::<T, 1>(by, &mut x[..HALF]));
        launch!(con(HALF), add_unchecked::<_, 3>(by, &mut x[HALF..][..HALF]));
    }
}

fn of_unsafe_and_generic_kernels(ctx: &Context) {
    let x = ctx.data(vec![1.0_f32; 4]);
    ctx.launch(con(1), add_to_halves::<_, 2>(&ctx.scalar(0.5), &x))
        .unwrap();
    assert_eq!(x.to_vec().unwrap(), [1.5, 1.5, 2.5, 2.5]);
}

#[kernel]
fn scale_halves(_: Thread, x: &mut [i32]) {
    use warploom_fixture::scale as renamed;
    let (left, right) = x.split_at_mut(2);
    launch!(con(2), warploom_fixture::scale(3, left));
    launch!(con(2), renamed(-1, right));
}

fn of_a_kernel_from_another_crate(ctx: &Context) {
    let x = ctx.data(vec![1, 2, 3, 4, 5]);
    ctx.launch(con(1), scale_halves(&x)).unwrap();
    assert_eq!(x.to_vec().unwrap(), [3, 6, -3, -4, -5]);
}

#[kernel]
fn halve(t: Thread, n: u32, steps: &mut usize) {
    match n / 2 {
        1 => *steps = t.depth(),
        half if half % 2 == 0 => launch!(con(1), halve(half, steps)),
        half => launch!(con(1), triple(half, steps)),
    }
}

#[kernel]
fn triple(_: Thread, n: u32, steps: &mut usize) {
    launch!(con(1), halve(3 * n + 1, steps));
}

#[kernel]
fn collatz(i: usize, steps: &mut [usize]) {
    launch!(con(1), triple(2 * i as u32 + 3, &mut steps[i]));
}

fn of_kernels_that_launch_each_other(ctx: &Context) {
    let steps = ctx.data(vec![0; 15]);
    ctx.parallel_for(15, collatz(&steps)).unwrap();
    let next = |&n: &u32| Some([n / 2, 3 * n + 1][n as usize % 2]).filter(|&next| next > 1);
    let count = |i: u32| std::iter::successors(Some(2 * i + 3), next).count();
    assert_eq!(steps.to_vec(), Ok((0..15).map(count).collect()));
}

#[kernel]
fn sign_off(t: Thread, word: [u8; 2]) {
    println!(">after {word:?} at depth {}", t.depth());
}

#[kernel]
fn count_down(t: Thread, n: u8) {
    println!(">{n} at depth {}", t.depth());
    if n > 0 {
        launch_after!(con(1), sign_off([n, 7]));
        launch!(con(1), count_down(n - 1));
    }
}

fn of_kernels_that_print(ctx: &Context) {
    if let Some(written) = output_of(&[], || ctx.launch(con(1), count_down(2)).unwrap()) {
        let expected = [
            "2 at depth 0",
            "1 at depth 1",
            "0 at depth 2",
            "after [1, 7] at depth 1",
            "after [2, 7] at depth 0",
        ];
        assert_eq!(lines(&written.stdout), expected);
    }
}

on_every_place!(
    from_functions_closures_loops_and_arms,
    from_an_element_kernel_that_reduces,
    from_a_cooperative_launch,
    while_holding_a_lock,
    of_unsafe_and_generic_kernels,
    of_a_kernel_from_another_crate,
    of_kernels_that_launch_each_other,
    of_kernels_that_print,
);
