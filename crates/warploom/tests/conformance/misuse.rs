//! Calls that are refused when they are submitted, and change nothing.

use warploom::ErrorKind;
use warploom::prelude::*;

use crate::errors::assert_refused;
use crate::places;

#[kernel]
fn blend(i: usize, left: &[u32], right: &[u32], into: &mut [u32]) {
    into[i] = left[i] + right[i];
}

#[kernel]
fn two_totals(i: usize, first: Reduce<usize, Sum>, second: Reduce<usize, Max>) {
    first.push(i);
    second.push(i);
}

fn written_data_is_passed_once(ctx: &Context) {
    let (x, y, total) = (ctx.data(vec![1]), ctx.data(vec![2]), ctx.scalar(7));
    assert_refused(
        ctx.parallel_for(1, blend(&x, &y.clone(), &y)),
        ErrorKind::InvalidInput,
        "cannot run `blend`: `right` and `into` are the same data, and `into` is written",
    );
    assert_refused(
        ctx.parallel_for(1, two_totals(&total, &total)),
        ErrorKind::InvalidInput,
        "`first` and `second` are the same data",
    );
    assert_eq!((y.to_vec(), total.get()), (Ok(vec![2]), Ok(7)));
    ctx.parallel_for(1, blend(&y, &y, &x)).unwrap();
    assert_eq!(x.to_vec().unwrap(), [4]);
}

fn data_belongs_to_one_context(ctx: &Context) {
    let foreign = places::cpu_interp().unwrap().data(vec![1]);
    let (x, y) = (ctx.data(vec![1]), ctx.clone().data(vec![2]));
    assert_refused(
        ctx.parallel_for(1, blend(&x, &foreign, &y)),
        ErrorKind::InvalidInput,
        "cannot run `blend`: `right` is data from another context",
    );
    assert_eq!(foreign.to_vec().unwrap(), [1]);
}

#[kernel]
fn touch(_: Thread, out: &mut u32) {
    *out = 5;
}

#[kernel]
fn nothing(_at: [usize; 2]) {}

fn a_launch_fits_its_place(ctx: &Context) {
    let (out, place, huge) = (ctx.scalar(0), ctx.place(), 1 << 32);
    let refuses = |shape, kind, limit: &str| {
        let expected = format!("cannot launch `touch` as {shape}: {limit}");
        assert_refused(ctx.launch(shape, touch(&out)), kind, &expected);
    };
    // The last has a size that wraps round to 0.
    for shape in [
        con(1025),
        con([33, 32]),
        con(huge + 1),
        con([huge, 1, huge]),
    ] {
        let limit = format!("a block on {place} holds at most 1024 threads");
        refuses(shape, ErrorKind::Limit, &limit);
    }
    for width in [[0, 1, 1], [4, 0, 4], [huge, huge, 0]] {
        let limit = "a block needs from 1 to 1024 threads";
        refuses(par(0).con(width), ErrorKind::InvalidInput, limit);
    }
    for blocks in [par(1 << 31), par([1 << 16; 2]), par([huge; 3])] {
        let limit = format!("{place} runs at most 2147483647 blocks");
        refuses(blocks.con(1), ErrorKind::Limit, &limit);
    }
    assert_refused(
        ctx.launch(par([2, 3]).con([4, 5, 60]), touch(&out)),
        ErrorKind::Limit,
        "as par([2, 3]).con([4, 5, 60]):",
    );
    assert_refused(
        ctx.parallel_for([1 << 40; 2], nothing()),
        ErrorKind::Limit,
        "2^64 indices",
    );
    assert_eq!(out.get(), Ok(0));
}

on_every_place!(
    written_data_is_passed_once,
    data_belongs_to_one_context,
    a_launch_fits_its_place
);

#[device]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[device]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[kernel]
fn parity(i: usize, out: &mut bool) {
    *out = is_even(i as u32);
}

#[kernel]
fn releasing_load(_i: usize, x: &Atomic<u32>) {
    x.load(Ordering::Release);
}

#[kernel]
fn acquiring_store(_i: usize, x: &Atomic<u32>) {
    x.store(1, Ordering::Acquire);
}

#[kernel]
fn relaxed_fence(_i: usize) {
    fence(Ordering::Relaxed, MemoryScope::Device);
}

#[test]
fn what_rustc_cannot_see_is_refused_with_its_line() {
    let ctx = places::cpu_interp().unwrap();
    let recursive = ctx.parallel_for(1, parity(&ctx.scalar(false)));
    assert_refused(
        recursive.clone(),
        ErrorKind::Compile,
        "`is_even` is recursive; write a loop",
    );
    assert_refused(recursive, ErrorKind::Compile, file!());
    let x = ctx.scalar(0);
    let misordered = [
        (
            releasing_load(&x),
            "a load cannot be `Release`; use `Acquire`",
        ),
        (
            acquiring_store(&x),
            "a store cannot be `Acquire`; use `Release`",
        ),
        (relaxed_fence(), "a fence cannot be `Relaxed`; use `AcqRel`"),
    ];
    for (call, expected) in misordered {
        assert_refused(ctx.parallel_for(1, call), ErrorKind::Compile, expected);
    }
}

#[test]
fn places_parse_from_their_names() {
    for place in [
        Place::cpu(),
        Place::cpu_interp(),
        Place::check(),
        Place::cuda(3),
        Place::simulated(4),
    ] {
        assert_eq!(place.to_string().parse(), Ok(place));
    }
    for name in [
        "", "gpu", "cuda:", "cuda:-1", "cuda:0:1", "cpu\n2", "sim", "sim:1..4",
    ] {
        let parsed = name.parse::<Place>().map(drop);
        assert_refused(
            parsed,
            ErrorKind::InvalidInput,
            "; use `cpu`, `cpu-interp`, `check`, `cuda:N`, `wgpu:N` or `sim:0..N`",
        );
    }
}
