//! Index spaces that do not start at zero.

use std::ops::Range;

use warploom::prelude::*;

#[kernel]
fn laplace([y, x]: [usize; 2], u: &Array<i32, 2>, out: &mut Array<i32, 2>) {
    let around = u[[y - 1, x]] + u[[y + 1, x]] + u[[y, x - 1]] + u[[y, x + 1]]; // laplace
    out[[y, x]] = around - 4 * u[[y, x]];
}

fn a_stencil_skips_the_border(ctx: &Context) {
    let (height, width, mut rng) = (9, 71, fastrand::Rng::with_seed(5));
    let u: Vec<_> = (0..height * width).map(|_| rng.i32(0..99)).collect();
    let expected = (0..u.len()).map(|i| {
        if (1..height - 1).contains(&(i / width)) && (1..width - 1).contains(&(i % width)) {
            u[i - width] + u[i + width] + u[i - 1] + u[i + 1] - 4 * u[i]
        } else {
            u[i]
        }
    });
    let [from, out] = [(); 2].map(|()| ctx.data(u.clone()).reshape([height, width]).unwrap());
    ctx.parallel_for([1..height - 1, 1..width - 1], laplace(&from, &out))
        .unwrap();
    assert_eq!(out.to_vec(), Ok(expected.collect()));

    ctx.parallel_for([3..4, 1..width], laplace(&from, &out))
        .unwrap();
    assert_eq!(
        fault!(out.to_vec(), "laplace", "laplace"),
        "index 71 is out of range for axis 1 of `u` (length 71), in the thread for index [3, 70]"
    );
}

#[kernel]
fn list_line(i: usize, count: &Atomic<usize>, seen: &mut [usize]) {
    seen[count.fetch_add(1, Ordering::Relaxed)] = i;
}

#[kernel]
fn list_volume(at: [usize; 3], count: &Atomic<usize>, seen: &mut [[usize; 3]]) {
    seen[count.fetch_add(1, Ordering::Relaxed)] = at;
}

const END: usize = usize::MAX;

#[expect(clippy::reversed_empty_ranges, reason = "they are what is tested")]
const AWKWARD: [Range<usize>; 7] = [
    5..5,
    9..2,
    END..0,
    7..40,
    (1 << 32) - 3..(1 << 32) + 3,
    (1 << 63) - 2..(1 << 63) + 2,
    END - 35..END,
];

fn sorted<T: Element + Ord>(seen: &Data<[T]>) -> Vec<T> {
    let mut seen = seen.to_vec().unwrap();
    seen.sort_unstable();
    seen
}

fn a_range_gives_the_indices_that_rust_would(ctx: &Context) {
    for range in AWKWARD {
        let (count, seen) = (ctx.scalar(0), ctx.data(vec![0; range.len()]));
        ctx.parallel_for(range.clone(), list_line(&count, &seen))
            .unwrap();
        assert_eq!(count.get(), Ok(range.len()));
        assert_eq!(sorted(&seen), Vec::from_iter(range));
    }
}

fn so_does_a_range_on_any_axis(ctx: &Context) {
    for (range, axis) in AWKWARD.iter().flat_map(|r| [0, 1, 2].map(|axis| (r, axis))) {
        let (mut space, mut expected) = ([1..3, END - 3..END, 30..33], Vec::new());
        space[axis] = range.clone();
        for z in space[0].clone() {
            for y in space[1].clone() {
                expected.extend(space[2].clone().map(|x| [z, y, x]));
            }
        }
        let (count, seen) = (ctx.scalar(0), ctx.data(vec![[0; 3]; expected.len()]));
        ctx.parallel_for(space, list_volume(&count, &seen)).unwrap();
        assert_eq!(count.get(), Ok(expected.len()));
        assert_eq!(sorted(&seen), expected);
    }
}

#[kernel]
fn mark_from_the_end(i: usize, x: &mut [u8]) {
    x[i.wrapping_add(x.len() + 1)] += 1;
}

/// The lanes beyond the range would have indices that wrap.
fn the_last_indices_address_memory(ctx: &Context) {
    let x = ctx.data(vec![0; 45]);
    ctx.parallel_for(END - 45..END, mark_from_the_end(&x))
        .unwrap();
    assert_eq!(x.to_vec().unwrap(), [1; 45]);
}

on_every_place!(
    a_stencil_skips_the_border,
    a_range_gives_the_indices_that_rust_would,
    so_does_a_range_on_any_axis,
    the_last_indices_address_memory,
);
