//! Each index of an element kernel occurs exactly once.

use warploom::prelude::*;

#[kernel]
fn visit_line(i: usize, seen: &mut [usize]) {
    seen[i] += i + 1;
}

#[kernel]
fn visit_plane(at: [usize; 2], width: usize, seen: &mut [usize]) {
    let i = at[0] * width + at[1];
    seen[i] += i + 1;
}

#[kernel]
fn visit_volume([z, y, x]: [usize; 3], extent: [usize; 3], seen: &mut [usize]) {
    assert!(y < extent[1] && x < extent[2]);
    let i = (z * extent[1] + y) * extent[2] + x;
    seen[i] += i + 1;
}

fn assert_visited_once(seen: &Data<[usize]>, extent: &[usize]) {
    let expected: Vec<_> = (1..=seen.len()).collect();
    assert!(seen.to_vec().unwrap() == expected, "{extent:?}");
}

fn one_axis(ctx: &Context) {
    for len in [0, 1, 31, 32, 33, 255, 257, 1000, 32 * 1024 + 1, 70_001] {
        let seen = ctx.data(vec![0; len]);
        ctx.parallel_for(len, visit_line(&seen)).unwrap();
        assert_visited_once(&seen, &[len]);
    }
}

fn two_axes(ctx: &Context) {
    for [height, width] in [
        [0, 5],
        [5, 0],
        [1, 1],
        [3, 32],
        [1500, 3],
        [1, 999],
        [700, 70],
    ] {
        let seen = ctx.data(vec![0; height * width]);
        ctx.parallel_for([height, width], visit_plane(width, &seen))
            .unwrap();
        assert_visited_once(&seen, &[height, width]);
    }
}

fn three_axes(ctx: &Context) {
    for extent in [[2, 0, 2], [1, 1, 1], [3, 5, 7], [40, 31, 33], [1100, 1, 2]] {
        let seen = ctx.data(vec![0; extent.iter().product()]);
        ctx.parallel_for(extent, visit_volume(extent, &seen))
            .unwrap();
        assert_visited_once(&seen, &extent);
    }
}

#[kernel]
fn strided(i: usize, x: &[u16], out: Out<[u16]>) {
    let mirrored = x[x.len() - 1 - i];
    let wrapped = x[(i as u8).wrapping_add(250) as usize];
    out[2 * i] = mirrored + wrapped;
    out[2 * i + 1] = if i >= 3 { x[i - 3] } else { x[0] };
}

fn indices_that_run_backwards_skip_or_wrap(ctx: &Context) {
    let (x, out) = (ctx.data((0..300).collect()), ctx.data(vec![0; 600]));
    ctx.parallel_for(300, strided(&x, &out)).unwrap();
    let pair = |i: u16| [299 - i + (i + 250) % 256, i.saturating_sub(3)];
    assert_eq!(
        out.to_vec().unwrap(),
        Vec::from_iter((0..300).flat_map(pair))
    );
}

on_every_place!(
    one_axis,
    two_axes,
    three_axes,
    indices_that_run_backwards_skip_or_wrap
);
