//! Each kind of reference into the root's data reaches a child.

use warploom::prelude::*;

use Ordering::Relaxed;

/// Shows where its slice starts, and how long it is.
#[kernel]
fn label<T: Int>(t: Thread, x: &mut [T]) {
    for i in t.share(0..x.len()) {
        x[i] = (10 * x.len() + i).cast();
    }
}

#[kernel]
fn label_the_middle(_: Thread, x: &mut [u8]) {
    let end = x.len().saturating_sub(1);
    launch!(con(2), label(&mut x[end.min(1)..end]));
}

#[kernel]
fn label_ranges(i: usize, ranges: &[[usize; 2]], x: &mut [u8]) {
    launch!(con(1), label_the_middle(&mut x[ranges[i][0]..ranges[i][1]]));
}

fn slices_of_slices_of_a_part_may_be_empty(ctx: &Context) {
    let (x, ranges) = (ctx.data(vec![0; 12]), [[0, 5], [5, 5], [5, 9], [9, 9]]);
    let ranges = ctx.data(ranges.to_vec());
    ctx.parallel_for(4, label_ranges(&ranges, &x.part(3..).unwrap()))
        .unwrap();
    assert_eq!(
        x.to_vec().unwrap(),
        [0, 0, 0, 0, 30, 31, 32, 0, 0, 20, 21, 0]
    );

    let (none, ranges) = (ctx.data(Vec::new()), ctx.data(vec![[0, 0]]));
    ctx.parallel_for(1, label_ranges(&ranges, &none)).unwrap();
    assert_eq!(none.to_vec(), Ok(Vec::new()));
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Record {
    tag: u8,
    short: [u16; 2],
    long: [u16; 3],
    inner: (bool, f64),
    maybe: Option<u32>,
}

#[kernel]
fn set<T: Element>(_: Thread, value: T, into: &mut T) {
    *into = value;
}

#[kernel]
fn set_tags(t: Thread, records: &mut [Record]) {
    records[t.rank()].tag += 1;
}

#[kernel]
fn set_fields(i: usize, records: &mut [Record]) {
    let record = &mut records[i];
    launch!(con(1), label(&mut record.short));
    launch!(con(1), label(&mut record.long));
    launch!(con(1), set((true, i as f64), &mut record.inner));
    if let Some(number) = &mut record.maybe {
        launch!(con(1), set(*number + 1, number));
    }
    launch_after!(con(1), label(&mut record.long[i..]));
    launch_after!(con(1), set_tags(&mut records[i..]));
}

fn fields_of_records(ctx: &Context) {
    let record = |maybe| Record {
        maybe,
        ..Record::default()
    };
    let records = ctx.data(vec![record(Some(4)), record(None), record(Some(6))]);
    ctx.parallel_for(1..3, set_fields(&records)).unwrap();
    let changed = |long, place, maybe| Record {
        tag: 1,
        short: [20, 21],
        long,
        inner: (true, place),
        maybe,
    };
    let expected = [
        record(Some(4)),
        changed([30, 20, 21], 1.0, None),
        changed([30, 31, 10], 2.0, Some(7)),
    ];
    assert_eq!(records.to_vec().unwrap(), expected);
}

#[kernel]
fn label_window(t: Thread, window: &mut Array<u32, 2>) {
    let [rows, columns] = window.shape();
    for n in t.share(0..rows * columns) {
        window[[n / columns, n % columns]] = (100 * rows + n) as u32;
    }
}

#[kernel]
fn label_corner(_: Thread, cube: &mut Array<u32, 3>) {
    launch!(con(3), label_window(&mut cube[1][[0..2, 1..3]]));
}

#[kernel]
fn label_parts(_: Thread, cube: &mut Array<u32, 3>, flat: &mut [u32]) {
    launch!(con(3), label(&mut cube[0][1]));
    launch!(con(1), label_corner(&mut cube[[0..2, 1..3, 1..4]]));
    let square = Array::from_slice_mut(&mut flat[1..], [2, 2]);
    launch!(con(3), label_window(&mut square[[0..2, 1..2]]));
}

fn rows_and_windows_of_arrays(ctx: &Context) {
    let (all, flat) = (ctx.data(vec![0; 2 * 3 * 5]), ctx.data(vec![0; 5]));
    let cube = all.reshape([2, 3, 5]).unwrap();
    let cube = cube.part([0..2, 0..3, 1..5]).unwrap();
    ctx.launch(con(1), label_parts(&cube, &flat)).unwrap();
    let expected = [
        [[0; 5], [0, 40, 41, 42, 43], [0; 5]],
        [[0; 5], [0, 0, 0, 200, 201], [0, 0, 0, 202, 203]],
    ];
    let expected = expected.as_flattened().as_flattened();
    assert_eq!(all.to_vec().unwrap(), expected);
    assert_eq!(flat.to_vec().unwrap(), [0, 0, 200, 0, 201]);
}

#[kernel]
fn count(t: Thread, bins: &[Atomic<u32>], total: &Atomic<f64>) {
    bins[t.rank() % bins.len()].fetch_add(1, Relaxed);
    total.fetch_add(0.5, Relaxed);
}

#[kernel]
fn count_everywhere(i: usize, bins: &[Atomic<u32>], totals: &[Atomic<f64>]) {
    let (wide, narrow) = (MemoryScope::System, MemoryScope::Block);
    launch!(par(2).con(30), count(bins, totals[0].scoped(wide)));
    launch!(con(30), count(&bins[1..], totals[1 + i].scoped(narrow)));
}

fn atomics_of_any_scope(ctx: &Context) {
    let (bins, totals) = (ctx.data(vec![0; 3]), ctx.data(vec![0.0; 3]));
    ctx.parallel_for(2, count_everywhere(&bins, &totals))
        .unwrap();
    assert_eq!(bins.to_vec().unwrap(), [40, 70, 70]);
    assert_eq!(totals.to_vec().unwrap(), [60.0, 15.0, 15.0]);
}

#[kernel]
fn reverse(t: Thread, tile: Shared<[u32]>, from: &[u32], into: Out<[u32]>) {
    tile[t.rank()] = from[t.rank()] + 100 * tile.len() as u32;
    t.sync();
    into[t.rank()] = tile[t.size() - 1 - t.rank()];
}

#[kernel]
fn reverse_twice(_: Thread, from: &[u32], into: Out<[u32]>) {
    launch!(con(3), reverse(3, from, &mut into));
    launch!(con(3), reverse(2 * 4, from, &mut into[3..]));
}

fn outputs_and_shared_slices(ctx: &Context) {
    let into = ctx.empty(6).unwrap();
    ctx.launch(con(1), reverse_twice(&ctx.data(vec![1, 2, 3]), &into))
        .unwrap();
    assert_eq!(into.to_vec().unwrap(), [303, 302, 301, 803, 802, 801]);
}

#[kernel]
fn add_up(_: Thread, x: &[u32], one: &u32, into: &mut u32) {
    *into = x.iter().sum::<u32>() + *one;
}

#[kernel]
fn add_up_picked(i: usize, a: &[u32], b: &[u32], c: &(u32, [u32; 2]), into: &mut [u32]) {
    let x = match i % 4 {
        0 => a,
        1 => &a[1..],
        2 => b,
        _ => &c.1,
    };
    let one = if i < 4 { &c.0 } else { &[a, b][i % 2][0] };
    launch!(con(1), add_up(x, one, &mut into[i]));
}

fn references_may_be_picked_at_run_time(ctx: &Context) {
    let (a, b, c) = (vec![1, 2], vec![10, 20, 30], (1000, [100, 200]));
    let into = ctx.data(vec![0; 8]);
    let call = add_up_picked(&ctx.data(a), &ctx.data(b), &ctx.scalar(c), &into);
    ctx.parallel_for(8, call).unwrap();
    let expected = [1003, 1002, 1060, 1300, 4, 12, 61, 310];
    assert_eq!(into.to_vec().unwrap(), expected);
}

#[kernel]
fn ping_pong(t: Thread, from: &mut [u32], into: &mut [u32], rounds: u32) {
    into[t.rank()] = from[(t.rank() + 1) % t.size()] + 10;
    if t.rank() == 0 && rounds > 1 {
        launch_after!(par(2).con(2), ping_pong(into, from, rounds - 1));
    }
}

fn two_buffers_may_change_places(ctx: &Context) {
    let (a, b) = (ctx.data(vec![0, 1, 2, 3]), ctx.data(vec![0; 4]));
    ctx.launch(par(2).con(2), ping_pong(&a, &b, 5)).unwrap();
    assert_eq!(a.to_vec().unwrap(), [40, 41, 42, 43]);
    assert_eq!(b.to_vec().unwrap(), [51, 52, 53, 50]);
}

#[kernel]
fn measure(_: Thread, _token: &(), units: &[()], len: &mut usize) {
    *len = units.len();
}

#[kernel]
fn measure_the_rest(_: Thread, token: &(), units: &[()], len: &mut usize) {
    launch!(con(1), measure(token, &units[2..], len));
}

fn data_may_have_no_bytes(ctx: &Context) {
    let len = ctx.scalar(0);
    let call = measure_the_rest(&ctx.token(), &ctx.data(vec![(); 7]), &len);
    ctx.launch(con(1), call).unwrap();
    assert_eq!(len.get(), Ok(5));
}

#[kernel]
fn add_up_scratch(t: Thread, one: &u32, total: &mut u32) {
    let mut scratch = t.storage::<u32>();
    scratch[t.rank()] = t.rank() as u32;
    if t.rank() == 0 {
        launch_after!(con(1), add_up(&scratch, one, total));
    }
}

fn the_scratch_memory_of_a_roots_grid_outlives_it(ctx: &Context) {
    let total = ctx.scalar(0);
    let call = add_up_scratch(&ctx.scalar(1000), &total);
    ctx.launch(par(2).scratch(10).con(5), call).unwrap();
    assert_eq!(total.get(), Ok(1045));
}

on_every_place!(
    slices_of_slices_of_a_part_may_be_empty,
    fields_of_records,
    rows_and_windows_of_arrays,
    atomics_of_any_scope,
    outputs_and_shared_slices,
    references_may_be_picked_at_run_time,
    two_buffers_may_change_places,
    data_may_have_no_bytes,
    the_scratch_memory_of_a_roots_grid_outlives_it,
);
