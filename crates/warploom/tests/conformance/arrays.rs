//! Data with two and three axes, and its views.

use warploom::ErrorKind;
use warploom::prelude::*;

use crate::errors::assert_refused;

/// An array whose elements are their own positions in memory.
fn numbered(ctx: &Context, shape: [usize; 3]) -> Data<Array<usize, 3>> {
    let positions = 0..shape.iter().product();
    ctx.data(positions.collect()).reshape(shape).unwrap()
}

fn positions([depth, height, width]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..depth * height * width).map(move |i| [i / width / height, i / width % height, i % width])
}

#[kernel]
fn scatter(
    [z, y, x]: [usize; 3],
    from: &Array<usize, 3>,
    reversed: Out<Array<usize, 3>>,
    raised: &mut Array<usize, 3>,
    sums: &Array<Atomic<usize>, 2>,
) {
    reversed[[x, y, z]] = from[[z, y, x]];
    raised[[z, y, x]] += 1000 * from[z][y][x];
    sums[[z, x]].fetch_add(from[z][[y, x]], Ordering::Relaxed);
}

fn each_kind_of_access(ctx: &Context) {
    for shape @ [depth, height, width] in [[1, 1, 1], [3, 5, 37], [2, 0, 3], [4, 2, 64]] {
        let position = |[z, y, x]: [usize; 3]| (z * height + y) * width + x;
        let (from, raised) = (numbered(ctx, shape), numbered(ctx, shape));
        let reversed = numbered(ctx, [width, height, depth]);
        let sums = ctx.data(vec![0; depth * width]);
        let call = scatter(
            &from,
            &reversed,
            &raised,
            &sums.reshape([depth, width]).unwrap(),
        );
        ctx.parallel_for(from.shape(), call).unwrap();

        let expected = positions(reversed.shape()).map(|[x, y, z]| position([z, y, x]));
        assert_eq!(reversed.to_vec(), Ok(expected.collect()));
        let expected = positions(shape).map(|at| 1001 * position(at));
        assert_eq!(raised.flatten().unwrap().to_vec(), Ok(expected.collect()));
        let column = |[z, _, x]: [usize; 3]| (0..height).map(|y| position([z, y, x])).sum();
        let expected = positions([depth, 1, width]).map(column);
        assert_eq!(sums.to_vec(), Ok(expected.collect()));
    }
}

#[device]
fn total(plane: &Array<usize, 2>) -> usize {
    let [height, _] = plane.shape();
    (0..height).map(|y| plane[y].iter().sum::<usize>()).sum()
}

#[kernel]
fn look_through_windows(i: usize, a: &Array<usize, 3>, out: Out<[([usize; 3], [usize; 5])]>) {
    let outer = &a[[1..4, 2..7, 3..9]];
    let inner = &outer[[1..3, i..4, 2..5]];
    let either = [&a[0], &outer[1]][i % 2];
    let seen = [
        outer[[2, i, 5]],
        outer[0][i][1..][2],
        total(&inner[1]),
        either[[i, 1]],
        // SAFETY: `i` is below 5.
        unsafe { *outer.get_unchecked([1, i, 4]) },
    ];
    out[i] = (inner.shape(), seen);
}

fn rows_planes_and_windows_of_windows(ctx: &Context) {
    let (a, out) = (
        numbered(ctx, [5, 10, 10]),
        ctx.data(vec![<_>::default(); 5]),
    );
    ctx.parallel_for(5, look_through_windows(&a, &out)).unwrap();
    let at = |z: usize, y: usize, x: usize| 100 * z + 10 * y + x;
    let expected = (0..5).map(|i| {
        let window = (2 + i..6).flat_map(|y| (5..8).map(move |x| at(3, y, x)));
        let either = [at(0, i, 1), at(2, 2 + i, 4)][i % 2];
        let (corner, unchecked) = (at(3, 2 + i, 8), at(2, 2 + i, 7));
        let seen = [corner, at(1, 2 + i, 6), window.sum(), either, unchecked];
        ([2, 4 - i, 3], seen)
    });
    assert_eq!(out.to_vec(), Ok(expected.collect()));
}

#[kernel]
fn blank_a_window(z: usize, a: &mut Array<usize, 3>) {
    let window = &mut a[z][[1..3, z..4]];
    window[0].fill(0);
    window[[1, 0]] = 999;
}

fn a_window_is_written_in_place(ctx: &Context) {
    let a = numbered(ctx, [3, 4, 5]);
    ctx.parallel_for(3, blank_a_window(&a)).unwrap();
    let expected = positions(a.shape()).enumerate().map(|(old, at)| match at {
        [z, 1, x] if (z..4).contains(&x) => 0,
        [z, 2, x] if x == z => 999,
        _ => old,
    });
    assert_eq!(a.to_vec(), Ok(expected.collect()));
}

#[kernel]
fn transpose_tiles(t: Thread, shape: [usize; 2], from: &Array<u16, 2>, to: Out<Array<u16, 2>>) {
    let mut memory = t.block().shared::<u16, { 6 * 7 }>();
    let tile = Array::from_slice_mut(&mut memory[..], shape); // from_slice
    let (own, block, global) = (t.thread_idx(), t.block_idx(), t.global_idx());
    tile[[own.y, own.x]] = from[[global.y, global.x]];
    t.block().sync();
    to[[6 * block.x + own.y, 6 * block.y + own.x]] = tile[[own.x, own.y]];
}

fn shared_memory_is_seen_as_an_array(ctx: &Context) {
    let from = ctx.data((0..216).collect()).reshape([12, 18]).unwrap();
    let to = ctx.data(vec![0; 216]).reshape([18, 12]).unwrap();
    let transposed = |tile| {
        let call = transpose_tiles(tile, &from, &to);
        ctx.launch(par([2, 3]).con([6, 6]), call).unwrap();
        to.to_vec()
    };
    let expected = (0..216).map(|i| i % 12 * 18 + i / 12);
    assert_eq!(transposed([6, 7]), Ok(expected.collect()));
    // The second shape's product wraps round to the length.
    for shape in [[6, 6], [2, (1 << 63) + 21]] {
        let message = fault!(transposed(shape), "transpose_tiles", "from_slice");
        let expected = format!("cannot see 42 elements as an array of shape {shape:?}, in block");
        assert!(message.starts_with(&expected), "{message}");
    }
}

#[kernel]
fn reach(_: usize, how: u8, [z, y, x]: [usize; 3], a: &Array<usize, 3>, out: &mut usize) {
    let (plane, window) = (&a[1], &a[[0..2, 1..3, 1..4]]);
    *out = match how {
        0 => a[[z, y, x]],                     // element
        1 => plane[y][x],                      // row
        2 => window[[z, y, x]],                // window
        _ => a[[0..z, 2..y, 0..x]].shape()[0], // range
    };
}

/// Most of these indices lie within the buffer.
fn each_axis_is_checked_on_its_own(ctx: &Context) {
    let (a, huge) = (numbered(ctx, [3, 4, 5]), 1 << 62);
    let beyond = |index: usize, of: &str, len: usize| {
        format!("index {index} is out of range for {of} (length {len})")
    };
    let outside = |range: &str, axis: usize, len: usize| {
        format!("range {range} is not a part of axis {axis} of `a` (length {len})")
    };
    let cases = [
        ("element", [3, 0, 0], beyond(3, "axis 0 of `a`", 3)),
        ("element", [0, 4, 0], beyond(4, "axis 1 of `a`", 4)),
        ("element", [0, 0, 5], beyond(5, "axis 2 of `a`", 5)),
        ("element", [huge, 0, 0], beyond(huge, "axis 0 of `a`", 3)),
        ("row", [0, 4, 0], beyond(4, "axis 0 of `plane`", 4)),
        ("row", [0, 0, 5], beyond(5, "`plane[y]`", 5)),
        ("window", [0, 2, 0], beyond(2, "axis 1 of `window`", 2)),
        ("window", [0, 0, 3], beyond(3, "axis 2 of `window`", 3)),
        ("range", [4, 2, 0], outside("0..4", 0, 3)),
        ("range", [0, 1, 0], outside("2..1", 1, 4)),
        ("range", [0, 2, 6], outside("0..6", 2, 5)),
    ];
    for (mark, index, problem) in cases {
        let ways = ["element", "row", "window", "range"];
        let how = ways.iter().position(|&way| way == mark).unwrap() as u8;
        let out = ctx.scalar(0);
        ctx.parallel_for(1, reach(how, index, &a, &out)).unwrap();
        let expected = format!("{problem}, in the thread for index 0");
        assert_eq!(fault!(out.get(), "reach", mark), expected);
    }
}

#[kernel]
fn blend_rows([y, x]: [usize; 2], from: &Array<u32, 2>, to: &mut Array<u32, 2>) {
    to[[y, x]] += from[[y, x]];
}

fn a_reshaped_handle_is_the_same_data(ctx: &Context) {
    let x = ctx.data(vec![1; 6]);
    for shape in [[2, 2], [0, 6], [2, (1 << 63) + 3]] {
        let expected = format!("cannot see 6 elements as an array of shape {shape:?}");
        assert_refused(x.reshape(shape), ErrorKind::InvalidInput, &expected);
    }
    let (wide, tall) = (x.reshape([2, 3]).unwrap(), x.reshape([3, 2]).unwrap());
    assert_refused(
        ctx.parallel_for([2, 2], blend_rows(&wide, &tall)),
        ErrorKind::InvalidInput,
        "`from` and `to` are the same data",
    );
    let tens = ctx.data(vec![10; 4]).reshape([2, 2]).unwrap();
    for to in [&wide, &tall] {
        ctx.parallel_for([2, 2], blend_rows(&tens, to)).unwrap();
    }
    assert_eq!(x.to_vec().unwrap(), [21, 21, 11, 21, 11, 1]);
    assert_eq!(tall.flatten().unwrap().len(), 6);
}

const WEIGHTS: [u32; 6] = [1, 2, 3, 5, 7, 11];

#[kernel]
fn reshape_locals(t: Thread, memory: Shared<[Atomic<u32>]>, out: Out<[[u32; 3]]>) {
    let (y, x, mut own) = (t.rank() / 3, t.rank() % 3, [1; 6]);
    Array::from_slice_mut(&mut own, [2, 3])[[y, x]] = 10;
    let common = Array::from_slice(&memory[1..], [2, 1, 3]);
    common[[y, 0, x]].store(t.rank() as u32, Ordering::Relaxed);
    t.block().sync();
    out[t.rank()] = [
        own[t.rank()] + own[5 - t.rank()],
        Array::from_slice(&WEIGHTS, [3, 2])[x][y],
        memory[6 - t.rank()].load(Ordering::Relaxed),
    ];
}

fn any_slice_is_seen_as_an_array(ctx: &Context) {
    let out = ctx.data(vec![[0; 3]; 6]);
    ctx.launch(con(6), reshape_locals(7, &out)).unwrap();
    let expected = (0..6).map(|rank| [11, WEIGHTS[rank % 3 * 2 + rank / 3], 5 - rank as u32]);
    assert_eq!(out.to_vec(), Ok(expected.collect()));
}

on_every_place!(
    each_kind_of_access,
    rows_planes_and_windows_of_windows,
    a_window_is_written_in_place,
    shared_memory_is_seen_as_an_array,
    each_axis_is_checked_on_its_own,
    a_reshaped_handle_is_the_same_data,
    any_slice_is_seen_as_an_array,
);
