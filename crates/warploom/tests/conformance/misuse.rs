//! Calls that are refused when they are submitted, and change nothing.

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::places;

#[track_caller]
fn assert_refused(result: Result<()>, kind: ErrorKind, expected: &str) {
    let error = result.unwrap_err();
    assert!(error.to_string().contains(expected), "{error}");
    assert_eq!(error.kind(), kind);
}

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
fn hoard<const N: usize>(t: Thread, out: &mut u32) {
    let mut tile = t.block().shared::<u32, N>();
    tile[N - 1] = 5;
    *out = tile[N - 1];
}

#[kernel]
fn nothing(_at: [usize; 2]) {}

fn a_launch_fits_its_place(ctx: &Context) {
    let out = ctx.scalar(0);
    let (launch, place) = (|shape| ctx.launch(shape, hoard::<1>(&out)), ctx.place());
    let too_wide = format!("`hoard` as par(2).con(1025): a block on {place} holds at most 1024");
    assert_refused(launch(par(2).con(1025)), ErrorKind::Limit, &too_wide);
    assert_refused(
        launch(con(0)),
        ErrorKind::InvalidInput,
        "from 1 to 1024 threads",
    );
    assert_refused(
        launch(par(1 << 31).con(1)),
        ErrorKind::Limit,
        "at most 2147483647 blocks",
    );
    assert_refused(
        ctx.launch(con(1), hoard::<60_000>(&out)),
        ErrorKind::Limit,
        &format!("it needs 240000 bytes of shared memory, and a block on {place} has "),
    );
    assert_refused(
        ctx.parallel_for([1 << 40; 2], nothing()),
        ErrorKind::Limit,
        "2^64 indices",
    );
    assert_eq!(out.get(), Ok(0));
    ctx.launch(con(1), hoard::<12_288>(&out)).unwrap();
    assert_eq!(out.get(), Ok(5));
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
fn parity(_i: usize, out: &mut bool) {
    *out = is_even(4);
}

#[kernel]
fn releasing_load(_i: usize, x: &Atomic<u32>) {
    x.load(Ordering::Release);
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
    let misordered = ctx.parallel_for(1, releasing_load(&ctx.scalar(0)));
    assert_refused(
        misordered,
        ErrorKind::Compile,
        "a load cannot be `Release`; use `Acquire`",
    );
}

#[test]
fn places_parse_from_their_names() {
    for place in [Place::cpu(), Place::cpu_interp(), Place::cuda(3)] {
        assert_eq!(place.to_string().parse(), Ok(place));
    }
    for name in ["", "gpu", "cuda:", "cuda:-1", "cuda:0:1", "cpu\n2"] {
        let parsed = name.parse::<Place>().map(drop);
        assert_refused(
            parsed,
            ErrorKind::InvalidInput,
            "; use `cpu`, `cpu-interp` or `cuda:N`",
        );
    }
}
