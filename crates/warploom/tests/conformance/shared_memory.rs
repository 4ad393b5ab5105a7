//! Shared memory whose length is chosen at launch, and its limit.

use warploom::ErrorKind;
use warploom::prelude::*;

use crate::errors::assert_refused;

/// Fills arrays of each alignment, and then adds each up, so any overlap shows.
#[kernel]
fn fill_and_sum(
    t: Thread,
    bytes: Shared<[u8]>,
    scale: f64,
    pairs: Shared<[(u16, f64)]>,
    counts: Shared<[Atomic<u64>]>,
    out: Out<[[usize; 4]]>,
) {
    let (block, mut fixed) = (t.block(), t.block().shared::<u16, 3>());
    let own = |len: usize| (block.rank()..len).step_by(block.size());
    for i in own(3) {
        fixed[i] = block.index() as u16;
    }
    for i in own(bytes.len()) {
        bytes[i] = i as u8;
    }
    for i in own(pairs.len()) {
        pairs[i] = (1, scale * i as f64);
    }
    for i in own(counts.len()) {
        counts[i].store(0, Ordering::Relaxed);
    }
    block.sync();
    for count in counts.iter() {
        count.fetch_add(1, Ordering::Relaxed);
    }
    block.sync();
    if block.rank() == 0 {
        out[block.index()] = [
            fixed.iter().map(|&n| n as usize).sum(),
            bytes.iter().map(|&n| n as usize).sum(),
            pairs.iter().map(|&(a, b)| a as usize + b as usize).sum(),
            (counts.iter().map(|n| n.load(Ordering::Relaxed) as usize)).sum(),
        ];
    }
}

fn one_kernel_serves_every_length(ctx: &Context) {
    for [bytes, pairs, counts] in [
        [0, 0, 0],
        [1, 0, 1],
        [0, 5, 0],
        [301, 77, 9],
        [60_001, 2, 3],
    ] {
        let out = ctx.data(vec![[0; 4]; 3]);
        ctx.launch(
            par(3).con(40),
            fill_and_sum(bytes, 2.0, pairs, counts, &out),
        )
        .unwrap();
        let byte_sum = (0..bytes).map(|i| i % 256).sum();
        let expected = (0..3).map(|block| [3 * block, byte_sum, pairs * pairs, 40 * counts]);
        assert_eq!(out.to_vec(), Ok(expected.collect()));
    }
    assert_eq!(ctx.kernels().len(), 1);
}

#[kernel]
fn hoard<const N: usize>(t: Thread, more: Shared<[u32]>, out: &mut u32) {
    let mut fixed = t.block().shared::<u32, N>();
    for i in (t.rank()..N).step_by(t.size()) {
        fixed[i] = i as u32;
    }
    more[t.rank()] = 7; // more
    t.block().sync();
    if t.rank() == 0 {
        *out = fixed[N - 1] + more[t.size() - 1];
    }
}

#[kernel]
fn reverse_much(t: Thread, x: &mut [u32]) {
    let mut copy = t.block().shared::<u32, 15_000>();
    for i in (t.rank()..x.len()).step_by(t.size()) {
        copy[i] = x[i];
    }
    t.block().sync();
    for i in (t.rank()..x.len()).step_by(t.size()) {
        x[i] = copy[x.len() - 1 - i];
    }
}

fn a_fixed_array_may_exceed_48_kib(ctx: &Context) {
    let x = ctx.data((0..15_000).collect());
    ctx.launch(con(64), reverse_much(&x)).unwrap();
    assert_eq!(x.to_vec(), Ok((0..15_000).rev().collect()));
}

fn too_much_is_refused_and_the_limit_is_exact(ctx: &Context) {
    let out = ctx.scalar(0);
    let launch = |call| ctx.launch(con(2), call);
    let refusal = launch(hoard::<60_000>(4, &out));
    let message = refusal.clone().unwrap_err().to_string();
    let limit: usize = message.rsplit(' ').next().unwrap().parse().unwrap();
    let needs = |bytes: &str| {
        let place = ctx.place();
        format!(
            "`hoard`: it needs {bytes} bytes of shared memory, and a block on {place} has {limit}"
        )
    };
    assert_refused(refusal, ErrorKind::Limit, &needs("240016"));

    let most = limit / 4 - 4;
    let bytes = (limit + 16).to_string();
    assert_refused(
        launch(hoard::<4>(most + 4, &out)),
        ErrorKind::Limit,
        &needs(&bytes),
    );
    // Their sizes wrap round.
    for len in [1 << 62, usize::MAX] {
        assert_refused(
            launch(hoard::<4>(len, &out)),
            ErrorKind::Limit,
            &needs("2^64 or more"),
        );
    }
    let vast = hoard::<{ 1 << 62 }>(2, &out);
    assert_refused(launch(vast), ErrorKind::Limit, &needs("2^64 or more"));
    assert_eq!(out.get(), Ok(0));
    launch(hoard::<4>(most, &out)).unwrap();
    assert_eq!(out.get(), Ok(3 + 7));
}

fn the_length_given_is_the_bound(ctx: &Context) {
    for len in [0, 1] {
        let out = ctx.scalar(0);
        ctx.launch(con(len + 1), hoard::<4>(len, &out)).unwrap();
        assert_eq!(
            fault!(out.get(), "hoard", "more"),
            format!(
                "index {len} is out of range for `more` (length {len}), in block 0, thread {len}"
            )
        );
    }
}

on_every_place!(
    one_kernel_serves_every_length,
    a_fixed_array_may_exceed_48_kib,
    too_much_is_refused_and_the_limit_is_exact,
    the_length_given_is_the_bound,
);
