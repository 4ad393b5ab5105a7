//! Races among the warps of a block, and the lanes of a warp.

use warploom::prelude::*;

use crate::bugs::zeros;
use Ordering::Relaxed;

#[kernel]
fn reverse<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let mut tile = t.block().shared::<u32, 64>();
    tile[t.rank()] = x[t.rank()]; // reverse
    if MENDED {
        t.sync();
    }
    x[t.rank()] = tile[63 - t.rank()]; // reverse
}

#[kernel]
fn tree_sum<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let (mut sums, rank) = (t.block().shared::<u32, 128>(), t.rank());
    sums[rank] = x[rank];
    t.sync();
    for step in 0..7 {
        if rank < 64 >> step {
            sums[rank] += sums[rank + (64 >> step)]; // tree_sum
        }
        if MENDED {
            t.sync();
        }
    }
}

/// The last warp is taken to run in step.
#[kernel]
fn unrolled_tail<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let (mut sums, rank) = (t.block().shared::<u32, 64>(), t.rank());
    sums[rank] = x[rank];
    t.sync();
    if rank < 32 {
        for step in 0..6 {
            if rank < 32 >> step {
                sums[rank] += sums[rank + (32 >> step)]; // unrolled_tail
            }
            if MENDED {
                t.warp().sync();
            }
        }
    }
}

#[kernel]
fn refilled_tile<const MENDED: bool>(t: Thread, x: &[u32], out: Out<[u32]>) {
    let (mut tile, mut sum) = (t.block().shared::<u32, 64>(), 0);
    for part in x.chunks(64) {
        tile[t.rank()] = part[t.rank()]; // refilled_tile
        t.sync();
        for k in 0..64 {
            sum += tile[k]; // refilled_tile
        }
        if MENDED {
            t.sync();
        }
    }
    out[t.rank()] = sum;
}

#[kernel]
fn scan_in_place<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let rank = t.rank();
    for step in 0..6 {
        let earlier = x[rank.saturating_sub(1 << step)]; // scan_in_place
        if MENDED {
            t.sync();
        }
        if rank >= 1 << step {
            x[rank] += earlier; // scan_in_place
        }
        t.sync();
    }
}

#[kernel]
fn histogram<const MENDED: bool>(t: Thread, x: &[u32]) {
    let (mut plain, atomic) = (
        t.block().shared::<u32, 4>(),
        t.block().shared::<Atomic<u32>, 4>(),
    );
    if t.rank() < 4 {
        plain[t.rank()] = 0;
        atomic[t.rank()].store(0, Relaxed);
    }
    t.sync();
    let bin = x[t.rank()] as usize % 4;
    if MENDED {
        atomic[bin].fetch_add(1, Relaxed);
    } else {
        plain[bin] += 1; // histogram
    }
}

#[kernel]
fn transpose<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let (mut tile, at) = (t.block().shared::<[u32; 8], 8>(), t.thread_idx());
    tile[at.y][at.x] = x[t.rank()]; // transpose
    if MENDED {
        t.sync();
    } else {
        t.warp().sync();
    }
    x[t.rank()] = tile[at.x][at.y]; // transpose
}

#[kernel]
fn reused_slot<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let mut slot = t.block().shared::<u32, 2>();
    for round in 0..4 {
        let which = if MENDED { round % 2 } else { 0 };
        if t.rank() == 0 {
            slot[which] = x[0]; // reused_slot
        }
        t.sync();
        x[t.rank()] += slot[which]; // reused_slot
    }
}

#[kernel]
fn same_value<const MENDED: bool>(t: Thread, found: &mut u32) {
    if !MENDED || t.rank() == 0 {
        *found = 1; // same_value
    }
}

#[derive(Clone, Copy, Element)]
struct Pair {
    left: u16,
    right: u16,
}

#[kernel]
fn whole_struct<const MENDED: bool>(t: Thread, pair: &mut Pair) {
    if t.rank() == 0 {
        pair.left = 1; // whole_struct
    } else if MENDED {
        pair.right = 2;
    } else {
        *pair = Pair { left: 1, right: 2 }; // whole_struct
    }
}

#[kernel]
fn packed_bits<const MENDED: bool>(t: Thread, bytes: &mut [u8]) {
    let owners = if MENDED { 1 } else { 8 };
    bytes[t.rank() / owners] |= 1 << (t.rank() % owners); // packed_bits
}

#[kernel]
fn sized_at_launch<const MENDED: bool>(t: Thread, ring: Shared<[u32]>, out: Out<[u32]>) {
    ring[t.rank()] = t.rank() as u32; // sized_at_launch
    if MENDED {
        t.sync();
    }
    out[t.rank()] = ring[(t.rank() + 1) % ring.len()]; // sized_at_launch
}

#[kernel]
fn swap_with_neighbour<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let theirs = x[t.rank() ^ 1]; // swap_with_neighbour
    if MENDED {
        t.warp().sync();
    }
    x[t.rank()] = theirs; // swap_with_neighbour
}

#[kernel]
fn writer_misses_the_sync<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    if t.rank() == 0 {
        x[0] = 7; // writer_misses_the_sync
    }
    if MENDED || t.rank() > 0 {
        t.warp().sync();
        let first = x[0]; // writer_misses_the_sync
        x[1 + t.rank()] = first;
    }
}

#[kernel]
fn shuffle_is_no_barrier<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    x[t.rank()] = 1; // shuffle_is_no_barrier
    let other = t.warp().shuffle_xor(t.rank(), 16);
    if MENDED {
        t.warp().sync();
    }
    x[32 + t.rank()] = x[other]; // shuffle_is_no_barrier
}

bugs! {
    |ctx|
    reverse: "data race on `tile[" => ctx.launch(con(64), reverse::<MENDED>(&zeros(ctx, 64)));
    tree_sum: "data race on `sums[" => ctx.launch(con(128), tree_sum::<MENDED>(&zeros(ctx, 128)));
    unrolled_tail: "data race on `sums["
        => ctx.launch(con(64), unrolled_tail::<MENDED>(&zeros(ctx, 64)));
    refilled_tile: "data race on `tile["
        => ctx.launch(con(64), refilled_tile::<MENDED>(&zeros(ctx, 128), &zeros(ctx, 64)));
    scan_in_place: "data race on `x["
        => ctx.launch(con(64), scan_in_place::<MENDED>(&zeros(ctx, 64)));
    histogram: "data race on `plain[0]`"
        => ctx.launch(con(64), histogram::<MENDED>(&zeros(ctx, 64)));
    transpose: "data race on `tile["
        => ctx.launch(con([8, 8]), transpose::<MENDED>(&zeros(ctx, 64)));
    reused_slot: "data race on `slot[0]`"
        => ctx.launch(con(64), reused_slot::<MENDED>(&zeros(ctx, 64)));
    same_value: "data race on `*found`" => ctx.launch(con(2), same_value::<MENDED>(&ctx.scalar(0)));
    whole_struct: "data race on `*pair`"
        => ctx.launch(con(2), whole_struct::<MENDED>(&ctx.scalar(Pair { left: 0, right: 0 })));
    packed_bits: "data race on `bytes["
        => ctx.launch(con(64), packed_bits::<MENDED>(&ctx.data(vec![0; 64])));
    sized_at_launch: "data race on `ring["
        => ctx.launch(con(50), sized_at_launch::<MENDED>(50, &zeros(ctx, 50)));
    swap_with_neighbour: "data race on `x["
        => ctx.launch(con(64), swap_with_neighbour::<MENDED>(&zeros(ctx, 64)));
    writer_misses_the_sync: "data race on `x[0]`"
        => ctx.launch(con(32), writer_misses_the_sync::<MENDED>(&zeros(ctx, 33)));
    shuffle_is_no_barrier: "data race on `x["
        => ctx.launch(con(32), shuffle_is_no_barrier::<MENDED>(&zeros(ctx, 64)));
}
