//! What an adapter lacks is an error that names it and the need, and harms nothing else.

use std::time::Duration;

use warploom::prelude::*;
use warploom::{Capability, ErrorKind};

use crate::errors::assert_refused;
use crate::rig::{Rig, add};
use Ordering::{Acquire, Relaxed, Release};

#[kernel]
fn halve(i: usize, x: &mut [u32]) {
    x[i] = (f64::from(x[i]) / 2.0) as u32; // halve
}

#[test]
fn f64() {
    let Some(rig @ Rig { ctx, adapter, .. }) = &Rig::with(|a| a.has_f64 = false) else {
        return;
    };
    let x = ctx.data(vec![8]);
    ctx.parallel_for(1, halve(&x)).unwrap();
    assert_says!(
        x.to_vec(),
        Unsupported,
        "cannot compile `halve` for wgpu:0: it needs `f64` at <halve>, which the adapter {adapter} \
         lacks; use `f32`, or another place"
    );
    assert_says!(
        ctx.require(Capability::F64),
        Unsupported,
        "cannot use wgpu:0: the adapter {adapter} has no `f64`"
    );
    rig.assert_carries_on();
}

#[kernel]
fn count(_: usize, total: &Atomic<u64>) {
    total.fetch_add(1, Relaxed); // count
}

#[kernel]
fn clear(_: Thread, x: &mut [u32]) {
    x[0] = 0;
}

#[kernel]
fn delegate(_: usize, x: &mut [u32]) {
    launch!(con(1), clear(x));
}

#[actor]
fn echo(_: Actor<u32>, _state: &mut u32, message: u32) -> u32 {
    message
}

#[test]
fn atomics_of_64_bits_and_what_is_built_on_them() {
    let Some(rig @ Rig { ctx, adapter, .. }) = &Rig::with(|a| a.has_wide_atomics = false) else {
        return;
    };
    let (total, x) = (ctx.scalar(0), ctx.data(vec![1]));
    ctx.parallel_for(1, count(&total)).unwrap();
    assert_says!(
        total.get(),
        Unsupported,
        "cannot compile `count` for wgpu:0: it needs 64-bit atomics at <count>, which the adapter \
         {adapter} lacks; use 32 bits, or another place for nested launches and actors"
    );
    assert_refused(
        ctx.spawn(con(1), echo(&x)).map(drop),
        ErrorKind::Unsupported,
        "64-bit atomics",
    );
    ctx.parallel_for(1, delegate(&x)).unwrap();
    assert_refused(x.to_vec(), ErrorKind::Unsupported, "64-bit atomics");
    assert_refused(
        ctx.require(Capability::Atomics64),
        ErrorKind::Unsupported,
        adapter,
    );
    rig.assert_carries_on();
}

#[device]
fn add_under_a_lock(lock: &Atomic<u32>, total: &mut u32) {
    while lock.compare_exchange(0, 1, Acquire, Relaxed).is_err() {} // acquire
    *total += 1;
    lock.store(0, Release);
}

#[kernel]
fn take_turns(_: Thread, lock: &Atomic<u32>, total: &mut u32) {
    add_under_a_lock(lock, total);
}

#[actor]
fn locker(_: Actor<u32>, lock: &Atomic<u32>, mut total: u32) -> u32 {
    add_under_a_lock(lock, &mut total);
    total
}

#[test]
fn a_spin_lock_between_blocks_but_not_within_one() {
    let Some(Rig { ctx, adapter, .. }) = &Rig::new() else {
        return;
    };
    let (lock, total) = (ctx.scalar(0), ctx.scalar(0));
    ctx.launch(con(100), take_turns(&lock, &total)).unwrap();
    assert_eq!(total.get(), Ok(100));

    let halves = ctx.on(&ctx.place().partition(Scope::Split(2)).unwrap());
    for (ctx, shape) in [(ctx, par(2).con(100)), (&halves, con(2).con(1).con(100))] {
        let (lock, total) = (ctx.scalar(0), ctx.scalar(0));
        ctx.launch(shape, take_turns(&lock, &total)).unwrap();
        let place = &ctx.place()[0];
        assert_says!(
            total.get(),
            Unsupported,
            "cannot run `take_turns` on {place}: it needs acquire and release between blocks at \
             <acquire>, which the adapter {adapter} lacks; spin locks and `SeqCst` need that, so use \
             `Relaxed`, `MemoryScope::Block`, a grid barrier or a second launch"
        );
    }
    let actors = ctx.spawn(con(1), locker(&ctx.data(vec![0; 2]))).unwrap();
    let asked = actors[0].ask(1, Duration::from_secs(60));
    assert_refused(
        asked,
        ErrorKind::Unsupported,
        "acquire and release between blocks",
    );
}

#[test]
fn what_no_adapter_has_and_every_other_place_does() {
    let Some(Rig { ctx, adapter, .. }) = &Rig::new() else {
        return;
    };
    let both = ctx.on(&Place::grid([Place::cpu_interp(), Place::wgpu(0)]));
    for lack in [Capability::StrictFloats, Capability::OrderBetweenBlocks] {
        assert_eq!(ctx.on(&Place::cpu_interp()).require(lack), Ok(()));
        assert_says!(
            both.require(lack),
            Unsupported,
            "cannot use wgpu:0: the adapter {adapter} has no {lack}"
        );
    }
    assert_says!(
        ctx.place().partition(Scope::GreenContext),
        Unsupported,
        "cannot divide wgpu:0 into green contexts: the adapter {adapter} has no green contexts; the \
         parts of `Scope::Split` take turns on it"
    );
    // SAFETY: the closure queues nothing.
    let foreign = unsafe { ctx.stream_task(ctx.data(vec![0]).input(), |_, _| Err("it ran")) };
    assert_refused(
        foreign,
        ErrorKind::Unsupported,
        "on wgpu:0: that needs a CUDA device",
    );
    let beyond = ctx.on(&"wgpu:0/split2:2".parse().unwrap());
    assert_refused(
        beyond.fill(&ctx.scalar(0), 1),
        ErrorKind::InvalidInput,
        "there is no part 2",
    );
}

#[test]
fn a_buffer_or_a_binding_of_that_size() {
    let lower =
        |a: &mut warploom_wgpu::Abilities| (a.binding_bytes, a.buffer_bytes) = (1 << 20, 4 << 20);
    let Some(rig @ Rig { ctx, adapter, .. }) = &Rig::with(lower) else {
        return;
    };
    let large = ctx.data(vec![0; (1 << 18) + 2]);
    let vast = ctx.data(vec![0; 2 << 20]); // vast
    // Data may be larger than a binding, if each task has only a part of it.
    for part in [
        large.part(..1 << 18).unwrap(),
        large.part(1 << 18..).unwrap(),
    ] {
        ctx.parallel_for(part.len(), add(3, &part)).unwrap();
    }
    assert!(large.to_vec() == Ok(vec![3; large.len()]));

    ctx.parallel_for(1, add(1, &large)).unwrap();
    assert_says!(
        large.to_vec(),
        Limit,
        "cannot run `add` on wgpu:0: `x` spans 1048584 bytes, and the adapter {adapter} gives a kernel \
         at most 1048576 in one buffer; pass it in parts"
    );
    ctx.parallel_for(1, add(1, &vast)).unwrap();
    assert_says!(
        vast.to_vec(),
        Limit,
        "cannot copy the data made at <vast> to wgpu:0: it needs a buffer of 8388608 bytes, and the \
         adapter {adapter} has none over 4194304; keep the data in several smaller ones"
    );
    rig.assert_carries_on();
}

#[kernel]
fn rotate_lanes(t: Thread, mut room: Shared<[u32]>, x: &mut [u32]) {
    room[t.rank()] = x[t.rank()];
    x[t.rank()] = t.warp().shuffle_xor(room[t.rank()], 1);
}

#[test]
fn room_for_a_warp_beside_the_kernels_own_shared_memory() {
    let Some(Rig { ctx, adapter, .. }) =
        &Rig::with(|a| (a.shared_bytes, a.subgroup_lanes) = (16_384, 0))
    else {
        return;
    };
    let x = ctx.data((0..32).collect());
    ctx.launch(con(32), rotate_lanes(4028, &x)).unwrap();
    assert_eq!(x.to_vec(), Ok((0..32).map(|lane| lane ^ 1).collect()));
    ctx.launch(con(32), rotate_lanes(4096, &x)).unwrap();
    assert_says!(
        x.to_vec(),
        Limit,
        "cannot run `rotate_lanes` on wgpu:0: a block needs 16656 bytes of shared memory, with what its \
         barriers and warps take here, and the adapter {adapter} has 16384"
    );
}
