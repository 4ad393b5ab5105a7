//! Threads that wait for each other in loops.

use warploom::prelude::*;

use crate::places;
use Ordering::{Acquire, Relaxed, Release};

#[device]
fn acquire(lock: &Atomic<u32>) {
    while lock.compare_exchange(0, 1, Acquire, Relaxed).is_err() {} // acquire
}

#[device]
fn take_ticket(lock: &Atomic<u32>, next: &mut usize) -> usize {
    acquire(lock);
    let ticket = *next;
    *next += 1;
    lock.store(0, Release);
    ticket
}

#[kernel]
fn queue_up(t: Thread, lock: &Atomic<u32>, next: &mut usize, out: Out<[[usize; 3]]>) {
    let ticket = take_ticket(lock, next);
    let neighbours = t.warp().shuffle_xor(ticket, 1);
    out[t.rank()] = [ticket, neighbours, t.block().reduce(ticket, Sum)];
}

fn lanes_and_blocks_share_a_lock_and_then_meet(ctx: &Context) {
    for (blocks, threads) in [(1, 32), (6, 70)] {
        let (next, out) = (ctx.scalar(0), ctx.data(vec![[0; 3]; blocks * threads]));
        let call = queue_up(&ctx.scalar(0), &next, &out);
        ctx.launch(par(blocks).con(threads), call).unwrap();

        let out = out.to_vec().unwrap();
        let mut tickets: Vec<_> = out.iter().map(|[ticket, ..]| *ticket).collect();
        let totals: Vec<usize> = tickets.chunks(threads).map(|c| c.iter().sum()).collect();
        for (rank, found) in out.iter().enumerate() {
            assert_eq!(found[1..], [tickets[rank ^ 1], totals[rank / threads]]);
        }
        tickets.sort_unstable();
        assert_eq!(tickets, Vec::from_iter(0..blocks * threads));
    }
}

#[kernel]
fn count_in_buckets(t: Thread, out: Out<[usize]>) {
    let (block, rank) = (t.block(), t.block().rank());
    let (locks, mut counts) = (block.shared::<Atomic<u32>, 3>(), block.shared::<usize, 3>());
    if rank < 3 {
        locks[rank].store(0, Relaxed);
        counts[rank] = 0;
    }
    block.sync();
    for bucket in 0..rank % 4 {
        take_ticket(&locks[bucket], &mut counts[bucket]);
    }
    block.sync();
    out[t.rank()] = counts[rank % 3];
}

fn locks_in_shared_memory_are_taken_in_a_loop(ctx: &Context) {
    let out = ctx.data(vec![0; 2 * 45]);
    ctx.launch(par(2).con(45), count_in_buckets(&out)).unwrap();
    let count = |rank| (0..45).filter(|other| other % 4 > rank % 3).count();
    assert_eq!(
        out.to_vec(),
        Ok(Vec::from_iter((0..45).map(count)).repeat(2))
    );
}

#[kernel]
fn sum_tickets(
    i: usize,
    lock: &Atomic<u32>,
    next: &mut usize,
    total: Reduce<usize, Sum>,
    takers: Reduce<[usize], Sum>,
) {
    if i % 5 == 4 {
        return;
    }
    total.push(take_ticket(lock, next));
    takers.push(i % 5, 1);
}

fn an_element_kernel_locks_and_reduces(ctx: &Context) {
    let (lock, next) = (ctx.scalar(0), ctx.scalar(0));
    let (total, takers) = (ctx.scalar(0), ctx.data(vec![0; 5]));
    ctx.parallel_for(600, sum_tickets(&lock, &next, &total, &takers))
        .unwrap();
    assert_eq!((next.get(), total.get()), (Ok(480), Ok((0..480).sum())));
    assert_eq!(takers.to_vec().unwrap(), [120, 120, 120, 120, 0]);
}

#[kernel]
fn fail_with_the_lock(t: Thread, lock: &Atomic<u32>, log: &mut [usize]) {
    acquire(lock);
    log[0] += 1;
    log[log[0]] = t.rank(); // log
    lock.store(0, Release);
}

fn a_fault_in_the_holder_releases_the_rest(ctx: &Context) {
    let log = ctx.data(vec![0; 50]);
    ctx.launch(par(4).con(40), fail_with_the_lock(&ctx.scalar(0), &log))
        .unwrap();
    assert!(fault!(log.to_vec(), "fail_with_the_lock", "log").starts_with("index 50 "));
}

/// The section is inside the loop, as code for GPUs with no independent scheduling has it.
#[kernel]
fn transfer(i: usize, locks: &[Atomic<u32>], balances: &mut [i64]) {
    let (from, to) = (i % 7, (i % 7 + 1 + i % 5) % 7);
    loop {
        if locks[from.min(to)].swap(1, Acquire) == 0 {
            acquire(&locks[from.max(to)]);
            balances[from] -= i as i64;
            balances[to] += i as i64;
            locks[from].store(0, Release);
            locks[to].store(0, Release);
            break;
        }
    }
}

fn a_thread_waits_for_one_lock_while_it_holds_another(ctx: &Context) {
    let (balances, mut expected) = (ctx.data(vec![0; 7]), vec![0; 7]);
    ctx.parallel_for(700, transfer(&ctx.data(vec![0; 7]), &balances))
        .unwrap();
    for i in 0..700 {
        expected[i % 7] -= i as i64;
        expected[(i + 1 + i % 5) % 7] += i as i64;
    }
    assert_eq!(balances.to_vec(), Ok(expected));
}

on_every_place!(
    lanes_and_blocks_share_a_lock_and_then_meet,
    locks_in_shared_memory_are_taken_in_a_loop,
    an_element_kernel_locks_and_reduces,
    a_fault_in_the_holder_releases_the_rest,
    a_thread_waits_for_one_lock_while_it_holds_another,
);

#[kernel]
fn never_release(_: Thread, lock: &Atomic<u32>) {
    acquire(lock);
}

#[kernel]
fn hold_across_a_barrier(t: Thread, lock: &Atomic<u32>) {
    acquire(lock);
    t.block().sync();
    lock.store(0, Release);
}

#[kernel]
fn wait_for_nobody(i: usize, flag: &Atomic<u32>) {
    while i == 700 && flag.load(Acquire) == 0 {} // nobody
}

/// A GPU would hang.
#[test]
fn the_cpu_reports_a_deadlock_with_its_loop() {
    let check = |message: String| {
        let ending = "waits in this loop for a change that no thread can make";
        assert!(message.starts_with("deadlock: in block "), "{message}");
        assert!(message.ends_with(ending), "{message}");
    };
    for ctx in [places::cpu(), places::cpu_interp()].into_iter().flatten() {
        for shape in [con(40), par(9).con(1)] {
            let lock = ctx.scalar(0);
            ctx.launch(shape, never_release(&lock)).unwrap();
            check(fault!(lock.get(), "never_release", "acquire"));
        }
        let (lock, flag) = (ctx.scalar(0), ctx.scalar(0));
        ctx.launch(con(40), hold_across_a_barrier(&lock)).unwrap();
        check(fault!(lock.get(), "hold_across_a_barrier", "acquire"));
        ctx.parallel_for(1000, wait_for_nobody(&flag)).unwrap();
        check(fault!(flag.get(), "wait_for_nobody", "nobody"));

        let lock = ctx.scalar(0);
        ctx.launch(con(1), never_release(&lock)).unwrap();
        assert_eq!(lock.get(), Ok(1));
    }
}
