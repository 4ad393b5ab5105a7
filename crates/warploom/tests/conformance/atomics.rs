//! Atomics that many threads change at once.

use warploom::prelude::*;

#[kernel]
fn combine(i: usize, ints: &[Atomic<i64>], bits: &[Atomic<u32>], floats: &[Atomic<f32>]) {
    let signed = i as i64 - 700;
    ints[0].fetch_add(signed, Ordering::Relaxed);
    ints[1].fetch_sub(signed, Ordering::AcqRel);
    ints[2].fetch_min(signed, Ordering::Acquire);
    ints[3].fetch_max(signed, Ordering::Release);
    bits[0].fetch_or(1 << (i % 20), Ordering::Relaxed);
    bits[1].fetch_and(!(1 << (i % 20)), Ordering::Relaxed);
    bits[2].fetch_xor(i as u32 * 77, Ordering::SeqCst);
    floats[0].fetch_add(0.5, Ordering::Relaxed);
    floats[1].fetch_min(signed as f32, Ordering::Relaxed);
    floats[2].fetch_max(signed as f32, Ordering::Relaxed);
}

fn each_operation_counts_every_thread(ctx: &Context) {
    let (ints, bits) = (ctx.data(vec![0; 4]), ctx.data(vec![0, !0, 0]));
    let floats = ctx.data(vec![0.0; 3]);
    ctx.parallel_for(5000, combine(&ints, &bits, &floats))
        .unwrap();
    let (sum, parity) = (
        (-700..4300).sum::<i64>(),
        (0..5000).fold(0, |x, i| x ^ (i * 77)),
    );
    assert_eq!(ints.to_vec().unwrap(), [sum, -sum, -700, 4299]);
    assert_eq!(bits.to_vec().unwrap(), [0xF_FFFF, !0xF_FFFF, parity]);
    assert_eq!(floats.to_vec().unwrap(), [2500.0, -700.0, 4299.0]);
}

#[kernel]
fn take_tickets(i: usize, by_exchange: &Atomic<u32>, last: &Atomic<u32>, out: Out<[u32]>) {
    let mut seen = by_exchange.load(Ordering::Relaxed);
    while let Err(now) =
        by_exchange.compare_exchange(seen, seen + 1, Ordering::AcqRel, Ordering::Relaxed)
    {
        seen = now;
    }
    out[i] = last.swap(seen + 1, Ordering::Relaxed);
}

fn each_ticket_is_taken_once(ctx: &Context) {
    let (counter, last, out) = (ctx.scalar(0), ctx.scalar(0), ctx.data(vec![0; 500]));
    ctx.parallel_for(500, take_tickets(&counter, &last, &out))
        .unwrap();
    let mut tickets = out.to_vec().unwrap();
    tickets.push(last.get().unwrap());
    tickets.sort_unstable();
    assert_eq!((counter.get(), tickets), (Ok(500), Vec::from_iter(0..=500)));
}

#[kernel]
fn histogram(t: Thread, x: &[u8], bins: &[Atomic<u32>]) {
    let (block, own) = (t.block(), t.block().shared::<Atomic<u32>, 16>());
    if block.rank() < 16 {
        own[block.rank()].store(0, Ordering::Relaxed);
    }
    block.sync();
    for i in (t.rank()..x.len()).step_by(t.size()) {
        own[x[i] as usize].fetch_add(1, Ordering::Relaxed);
    }
    block.sync();
    if block.rank() < 16 {
        bins[block.rank()].fetch_add(own[block.rank()].load(Ordering::Relaxed), Ordering::Relaxed);
    }
}

fn a_histogram_through_shared_memory(ctx: &Context) {
    let mut rng = fastrand::Rng::with_seed(2);
    let x: Vec<_> = (0..9999).map(|_| rng.u8(..16)).collect();
    let count = |bin| x.iter().filter(|&&value| value == bin).count() as u32;
    let (expected, bins) = (Vec::from_iter((0..16).map(count)), ctx.data(vec![0; 16]));
    ctx.launch(par(5).con(96), histogram(&ctx.data(x), &bins))
        .unwrap();
    assert_eq!(bins.to_vec().unwrap(), expected);
}

#[kernel]
fn fill_up(i: usize, level: &Atomic<f64>, product: &Atomic<u64>, refused: Reduce<usize, Sum>) {
    let (set, fetch) = (Ordering::AcqRel, Ordering::Acquire);
    let poured = level.fetch_update(set, fetch, |old| (old < 100.0).then_some(old + 0.25));
    refused.push(usize::from(poured == Err(100.0)));
    let factor = 2 * i as u64 + 1;
    _ = product.fetch_update(set, fetch, |old| Some(old.wrapping_mul(factor)));
}

fn no_update_is_lost(ctx: &Context) {
    let (level, product, refused) = (ctx.scalar(0.0), ctx.scalar(1), ctx.scalar(0));
    ctx.parallel_for(1000, fill_up(&level, &product, &refused))
        .unwrap();
    assert_eq!((level.get(), refused.get()), (Ok(100.0), Ok(600)));
    let factors = (0..1000).map(|i| 2 * i + 1);
    assert_eq!(product.get(), Ok(factors.fold(1, u64::wrapping_mul)));
}

on_every_place!(
    each_operation_counts_every_thread,
    each_ticket_is_taken_once,
    a_histogram_through_shared_memory,
    no_update_is_lost,
);
