//! Element kernels on a place that has only some of the indices, or only a window of the data.

use warploom::prelude::*;

use crate::places::split;

#[kernel]
fn visit(i: usize, visits: &[Atomic<u32>]) {
    visits[i].fetch_add(1, Ordering::Relaxed);
}

#[kernel]
fn visit_rows([row, column]: [usize; 2], visits: &[Atomic<u32>]) {
    visits[row * 3 + column].fetch_add(2, Ordering::Relaxed);
}

fn tiles_of_any_length_cover_each_index_once(ctx: &Context) {
    for tile in [1, 5, 32, 33, 96] {
        let ctx = split(ctx, 2).partitioned(Partitioner::tiled(tile));
        let visits = ctx.data(vec![0; 3 * 333]);
        ctx.parallel_for(3 * 333, visit(&visits)).unwrap();
        ctx.parallel_for([333, 3], visit_rows(&visits)).unwrap();
        assert_eq!(visits.to_vec().unwrap(), [3; 3 * 333], "{tile}");
    }
}

type Record = (u8, f64, [u16; 3]);

#[kernel]
fn look_around(i: usize, distance: usize, src: &[Record], dst: &mut [Record]) {
    let later = (i + distance).min(src.len() - 1);
    // SAFETY: `later` is an index of the whole.
    let (byte, _, halves) = unsafe { *src.get_unchecked(later) }; // later
    dst[i] = (byte, src[i.saturating_sub(1)].1, halves);
}

fn a_window_is_indexed_as_the_whole_and_checked(ctx: &Context) {
    let ctx = split(ctx, 2).partitioned(Partitioner::blocked().halo(2));
    let records = Vec::from_iter((0..100).map(|n| (n, f64::from(n), [1, 2, n.into()])));
    let (src, dst) = (ctx.data(records.clone()), ctx.data(records.clone()));
    ctx.parallel_for(100, look_around(2, &src, &dst)).unwrap();
    for (i, found) in dst.to_vec().unwrap().into_iter().enumerate() {
        let (earlier, later) = (records[i.saturating_sub(1)], records[99.min(i + 2)]);
        assert_eq!(found, (later.0, earlier.1, later.2));
    }

    ctx.parallel_for(100, look_around(3, &src, &dst)).unwrap();
    assert_eq!(
        fault!(dst.to_vec(), "look_around", "later"),
        "element 52 of `src` is outside this place's part, 0..52; widen the partitioner's halo, or \
         pass it as `replicated()`"
    );
}

#[kernel]
fn write_before(i: usize, dst: &mut [u32]) {
    if i > 0 {
        dst[i - 1] = 1; // before
    }
}

fn a_write_before_the_window_is_a_fault(ctx: &Context) {
    let ctx = split(ctx, 2).partitioned(Partitioner::blocked().halo(0));
    let dst = ctx.data(vec![0; 100]);
    ctx.parallel_for(100, write_before(&dst)).unwrap();
    let message = fault!(dst.to_vec(), "write_before", "before");
    let expected = "element 49 of `dst` is outside this place's part, 50..100;";
    assert!(message.starts_with(expected), "{message}");
}

on_every_place!(
    tiles_of_any_length_cover_each_index_once,
    a_window_is_indexed_as_the_whole_and_checked,
    a_write_before_the_window_is_a_fault,
);
