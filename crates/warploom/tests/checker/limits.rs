//! The checker's memory, and long work that it must not take for a wait.

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::bugs::{checker, zeros};
use crate::child::output_of;
use Ordering::{Acquire, Relaxed, Release, SeqCst};

#[kernel]
fn increment(i: usize, x: &mut [u32]) {
    x[i] += 1;
}

/// Each thread comes to know of all those before it.
#[kernel]
fn take_turns(_: Thread, lock: &Atomic<u32>, total: &mut u32) {
    while lock.swap(1, Acquire) == 1 {}
    *total += 1;
    lock.store(0, Release);
}

fn limited_to(bytes: usize) -> Context {
    let builder = Context::builder().place(Place::check());
    builder.check_memory(bytes).build().unwrap()
}

fn increment_all(ctx: &Context, len: usize) -> Result<Vec<u32>> {
    let x = zeros(ctx, len);
    ctx.parallel_for(len, increment(&x))?;
    x.to_vec()
}

#[test]
fn a_written_scalar_takes_between_32_and_40_bytes_at_any_size() {
    for len in [1 << 14, 1 << 19] {
        assert_eq!(increment_all(&limited_to(40 * len), len), Ok(vec![1; len]));
        let error = increment_all(&limited_to(32 * len), len).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    }
}

#[test]
fn a_lock_takes_memory_in_proportion_to_its_holders() -> Result<()> {
    for blocks in [1 << 10, 1 << 14] {
        let ctx = limited_to(512 * blocks);
        let total = ctx.scalar(0);
        ctx.launch(par(blocks).con(1), take_turns(&ctx.scalar(0), &total))?;
        assert_eq!(total.get()?, blocks as u32);
    }
    Ok(())
}

#[kernel]
fn count_in_bins(i: usize, bins: &[Atomic<u32>], seen: Out<[u32]>, total: Reduce<u32, Sum>) {
    seen[i] = 1;
    bins[(i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) % bins.len()].fetch_add(1, SeqCst);
    total.push(1);
}

/// Each block hears of most others by many paths. To merge those every time would take minutes.
#[test]
fn sequentially_consistent_counters_are_followed() -> Result<()> {
    let (ctx, len) = (checker(0), 1 << 18);
    let (bins, total) = (zeros(&ctx, 256), ctx.scalar(0));
    ctx.parallel_for(len, count_in_bins(&bins, &zeros(&ctx, len), &total))?;
    assert_eq!([total.get()?, bins.to_vec()?.iter().sum()], [len as u32; 2]);
    Ok(())
}

#[kernel]
fn transfer(i: usize, locks: &[Atomic<u32>], accounts: &mut [u32]) {
    let from = (i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) % (locks.len() - 9);
    let to = from + 1 + i % 9;
    while locks[from].swap(1, Acquire) == 1 {}
    while locks[to].swap(1, Acquire) == 1 {}
    accounts[from] -= 1;
    accounts[to] += 1;
    locks[to].store(0, Release);
    locks[from].store(0, Release);
}

/// So would this.
#[test]
fn many_locks_that_are_taken_in_pairs_are_followed() -> Result<()> {
    let ctx = checker(0);
    let accounts = ctx.data(vec![1000; 300]);
    ctx.parallel_for(20_000, transfer(&zeros(&ctx, 300), &accounts))?;
    assert_eq!(accounts.to_vec()?.iter().sum::<u32>(), 300_000);
    Ok(())
}

#[test]
fn past_the_limit_it_refuses_and_carries_on() {
    output_of(&[("WARPLOOM_CHECK_MEMORY", "100kB")], || {
        let ctx = checker(0);
        assert_eq!(
            increment_all(&ctx, 10_000).unwrap_err().to_string(),
            "the checker cannot follow kernel `increment`: it needs more than its limit of 100000 \
             bytes; check a smaller problem, or raise that with WARPLOOM_CHECK_MEMORY or \
             `Context::builder().check_memory(..)`"
        );
        assert_eq!(increment_all(&ctx, 100), Ok(vec![1; 100]));
    });
}

#[test]
fn too_many_blocks_or_too_large_a_copy_are_refused_before_anything_runs() -> Result<()> {
    let ctx = limited_to(1 << 16);
    ctx.launch(
        par(1 << 30).con(1),
        take_turns(&ctx.scalar(0), &ctx.scalar(0)),
    )?;
    assert_eq!(ctx.finish().unwrap_err().kind(), ErrorKind::OutOfMemory);
    ctx.launch(
        par(2).con(1),
        search(&zeros(&ctx, 1 << 16), &zeros(&ctx, 2)),
    )?;
    assert_eq!(ctx.finish().unwrap_err().kind(), ErrorKind::OutOfMemory);
    Ok(())
}

#[kernel]
fn search(t: Thread, flags: &[Atomic<u32>], ends: Out<[u32]>) {
    let mut i = 0;
    while i < flags.len() && flags[i].load(Relaxed) == 0 {
        i += 1;
    }
    ends[t.rank()] = i as u32;
}

/// The first block works for long and writes nothing, while the second counts as it waits.
#[kernel]
fn give_up_late(t: Thread, stop: &Atomic<u32>, limit: &mut u32, out: Out<[u32]>) {
    let mut tries = 0;
    if t.block().index() == 0 {
        while tries < *limit {
            tries += 1;
        }
        for _ in 0..5000 {
            if stop.load(Relaxed) == 1 {
                break;
            }
        }
        stop.store(1, Relaxed);
    }
    while stop.load(Relaxed) == 0 {
        tries += 1;
    }
    out[t.rank()] = tries;
}

#[kernel]
fn count_through_a_collective(t: Thread, out: Out<[u32]>) {
    let mut count = 0;
    while count < 5000 {
        count = t.block().reduce(count + 1, Max);
    }
    out[t.rank()] = count;
}

#[test]
fn a_long_loop_with_an_end_of_its_own_is_no_deadlock() -> Result<()> {
    let ctx = checker(0);
    let out = zeros(&ctx, 2);
    ctx.launch(con(1), search(&zeros(&ctx, 5000), &out.part(0..1)?))?;
    assert_eq!(out.to_vec()?[0], 5000);
    ctx.launch(
        con(2).con(1),
        give_up_late(&ctx.scalar(0), &ctx.scalar(5000), &out),
    )?;
    assert_eq!(out.to_vec()?[0], 5000);
    let out = zeros(&ctx, 33);
    ctx.launch(con(33), count_through_a_collective(&out))?;
    assert_eq!(out.to_vec()?, [5000; 33]);
    Ok(())
}
