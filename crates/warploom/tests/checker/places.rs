//! Mistakes that need several places.

use warploom::Result;
use warploom::prelude::*;

use crate::bugs::zeros;
use Ordering::{Acquire, Relaxed, Release};

fn halves(ctx: &Context) -> Result<Context> {
    Ok(ctx.on(&ctx.place().partition(Scope::Split(2))?))
}

fn two_devices(ctx: &Context) -> Result<Context> {
    Ok(ctx.on(&"[check:0, check:1]".parse()?))
}

#[kernel]
fn barrier_of_one_place<const MENDED: bool>(t: Thread, x: &mut [u32]) {
    let next = x[(t.rank() + 1) % t.size()]; // barrier_of_one_place
    if MENDED {
        t.sync();
    } else {
        t.grid().sync();
    }
    x[t.rank()] = next; // barrier_of_one_place
}

#[kernel]
fn rank_in_the_place<const MENDED: bool>(t: Thread, out: &mut [u32]) {
    let i = if MENDED { t.rank() } else { t.grid().rank() };
    out[i] = 1; // rank_in_the_place
}

#[kernel]
fn first_and_last<const MENDED: bool>(i: usize, x: &mut [u32]) {
    x[if MENDED { i } else { i % 999 }] = 1; // first_and_last
}

#[kernel]
fn counter_of_a_device<const MENDED: bool>(_: Thread, counter: &Atomic<u32>) {
    let narrow = counter.scoped(MemoryScope::Device);
    if MENDED {
        counter.fetch_add(1, Relaxed);
    } else {
        narrow.fetch_add(1, Relaxed); // counter_of_a_device
    }
}

#[kernel]
fn fence_of_a_device<const MENDED: bool>(t: Thread, flag: &Atomic<u32>, x: &mut [u32]) {
    if t.place() == 0 {
        x[0] = 7; // fence_of_a_device
        fence(
            Release,
            if MENDED {
                MemoryScope::System
            } else {
                MemoryScope::Device
            },
        );
        flag.store(1, Relaxed);
    } else {
        while flag.load(Acquire) == 0 {}
        x[1] = x[0]; // fence_of_a_device
    }
}

#[kernel]
fn one_place_leaves<const MENDED: bool>(t: Thread) {
    if MENDED || t.place() == 0 {
        t.sync(); // one_place_leaves
    }
}

#[kernel]
fn wait_for_a_place(t: Thread, flag: &Atomic<u32>) {
    if t.place() == 0 {
        flag.store(1, Relaxed);
    }
    while flag.load(Relaxed) == 0 {} // wait_for_a_place
}

#[test]
fn the_scope_of_a_device_has_all_its_parts() -> Result<()> {
    let ctx = halves(&crate::bugs::checker(0))?;
    let counter = ctx.scalar(0);
    ctx.launch(
        par(2).par(2).con(32),
        counter_of_a_device::<false>(&counter),
    )?;
    assert_eq!(counter.get()?, 128);
    Ok(())
}

bugs! {
    |ctx|
    barrier_of_one_place: "data race on `x["
        => halves(ctx)?.launch(con(2).con(2).con(32), barrier_of_one_place::<MENDED>(&zeros(ctx, 128)));
    rank_in_the_place: "data race on `out["
        => two_devices(ctx)?.launch(par(2).par(2).con(32), rank_in_the_place::<MENDED>(&zeros(ctx, 128)));
    first_and_last: "data race on `x[0]`"
        => two_devices(ctx)?.parallel_for(1000, first_and_last::<MENDED>(&zeros(ctx, 1000)));
    counter_of_a_device: "data race on `*counter`"
        => two_devices(ctx)?.launch(par(2).par(2).con(32), counter_of_a_device::<MENDED>(&ctx.scalar(0)));
    fence_of_a_device: "data race on `x[0]`" => {
        let call = fence_of_a_device::<MENDED>(&ctx.scalar(0), &zeros(ctx, 2));
        two_devices(ctx)?.launch(con(2).con(1).con(1), call)
    };
    one_place_leaves: "only part of a launch reaches this barrier"
        => halves(ctx)?.launch(con(2).con(2).con(32), one_place_leaves::<MENDED>());
    wait_for_a_place: "wait for a block that need not be running" => {
        let places = if MENDED { con(2) } else { par(2) };
        halves(ctx)?.launch(places.con(1).con(32), wait_for_a_place(&ctx.scalar(0)))
    };
}
