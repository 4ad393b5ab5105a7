//! Tasks give the results of running one by one, and wait for no more than they must.

use std::sync::{Mutex, mpsc};
use std::thread;

use warploom::prelude::*;

use crate::places;

const LEN: usize = 300;

/// Reads `from` far from where it writes, so that a missing dependency shows.
#[kernel]
fn mix(i: usize, salt: u32, from: &[u32], into: &mut [u32]) {
    into[i] = into[i] * 31 + from[LEN - 1 - i] + salt;
}

#[kernel]
fn replace(i: usize, from: &[u32], into: Out<[u32]>, sum: Reduce<u32, Sum>) {
    into[i] = from[LEN - 1 - i];
    sum.push(from[i]);
}

#[kernel]
fn offset(i: usize, by: &u32, into: &mut [u32]) {
    into[i] ^= *by;
}

fn random_programs_give_the_sequential_result(ctx: &Context) {
    let mut rng = fastrand::Rng::with_seed(5);
    let mut model: Vec<Vec<_>> = (0..6)
        .map(|_| (0..LEN).map(|_| rng.u32(..)).collect())
        .collect();
    let data: Vec<_> = model.iter().map(|host| ctx.data(host.clone())).collect();
    let (sum, mut model_sum) = (ctx.scalar(0), 0_u32);
    // Longer than the window of unfinished tasks, with no read for the first half.
    for step in 0..3000 {
        let (from, salt) = (rng.usize(..6), rng.u32(..));
        let into = (from + rng.usize(1..6)) % 6;
        let source: Vec<_> = model[from].iter().rev().copied().collect();
        match rng.u8(..10) {
            0 if step > 1500 => assert_eq!(data[from].to_vec().unwrap(), model[from], "{step}"),
            1 => {
                ctx.parallel_for(LEN, replace(&data[from], &data[into], &sum))
                    .unwrap();
                model_sum = source.iter().fold(0, |sum, &x| sum.wrapping_add(x));
                model[into] = source;
            }
            2 => {
                ctx.parallel_for(LEN, offset(&sum, &data[into])).unwrap();
                model[into].iter_mut().for_each(|x| *x ^= model_sum);
            }
            _ => {
                ctx.parallel_for(LEN, mix(salt, &data[from], &data[into]))
                    .unwrap();
                for (x, y) in model[into].iter_mut().zip(source) {
                    *x = x.wrapping_mul(31).wrapping_add(y).wrapping_add(salt);
                }
            }
        }
    }
    assert_eq!(
        Vec::from_iter(data.iter().map(|d| d.to_vec().unwrap())),
        model
    );
}

#[kernel]
fn increment(i: usize, x: &mut [u32]) {
    x[i] += 1;
}

fn sixteen_threads_share_a_context(ctx: &Context) {
    let x = ctx.data(vec![0; LEN]);
    thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                for done in 1..=20 {
                    ctx.parallel_for(LEN, increment(&x)).unwrap();
                    let seen = x.to_vec().unwrap();
                    assert!(
                        seen[0] >= done && seen == [seen[0]; LEN],
                        "a read saw half a task"
                    );
                }
            });
        }
    });
    assert_eq!(x.to_vec().unwrap(), [16 * 20; LEN]);
}

fn handles_may_be_dropped_with_work_in_flight(ctx: &Context) {
    let kept = ctx.data(vec![0; LEN]);
    for _ in 0..50 {
        let dropped = ctx.data(vec![0; LEN]);
        ctx.parallel_for(LEN, increment(&dropped)).unwrap();
        ctx.parallel_for(LEN, mix(0, &dropped, &kept)).unwrap();
    }
    let expected = (0..50).fold(0_u32, |x, _| x.wrapping_mul(31).wrapping_add(1));
    assert_eq!(kept.to_vec().unwrap(), [expected; LEN]);
    // Left unread when the test drops the context.
    ctx.parallel_for(LEN, offset(&ctx.scalar(1), &kept))
        .unwrap();
}

on_every_place!(
    random_programs_give_the_sequential_result,
    sixteen_threads_share_a_context,
    handles_may_be_dropped_with_work_in_flight,
);

#[test]
fn data_outlives_its_context() {
    let ctx = places::cpu_interp().unwrap();
    let x = ctx.data(vec![1; LEN]);
    ctx.parallel_for(LEN, increment(&x)).unwrap();
    drop(ctx);
    assert_eq!(x.to_vec().unwrap(), [2; LEN]);
}

#[test]
fn a_slow_compile_holds_up_only_the_tasks_that_need_it() {
    let (finish_compile, gate) = mpsc::channel();
    let gate = Mutex::new(gate);
    let ctx = places::watched(move |kernel| {
        if kernel.name == "mix" {
            gate.lock().unwrap().recv().unwrap()
        }
        Ok(())
    });
    let [input, held, free] = [(); 3].map(|()| ctx.data(vec![0; LEN]));
    ctx.parallel_for(LEN, increment(&input)).unwrap();
    assert_eq!(input.to_vec().unwrap(), [1; LEN]);

    ctx.parallel_for(LEN, mix(0, &input, &held)).unwrap();
    ctx.parallel_for(LEN, increment(&free)).unwrap();
    assert_eq!(
        (free.to_vec(), input.to_vec()),
        (Ok(vec![1; LEN]), Ok(vec![1; LEN]))
    );
    // This one is compiled, but must not overtake the held task that reads `input`.
    ctx.parallel_for(LEN, increment(&input)).unwrap();
    finish_compile.send(()).unwrap();
    assert_eq!(
        (held.to_vec(), input.to_vec()),
        (Ok(vec![1; LEN]), Ok(vec![2; LEN]))
    );
}
