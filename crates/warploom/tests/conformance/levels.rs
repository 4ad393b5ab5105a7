//! The levels of a hierarchy as a kernel sees them: identity, shares, scratch memory and misuse.

use std::ops::Range;

use warploom::prelude::*;
use warploom::{Dim3, ErrorKind, Group, Hierarchy, Result};

use crate::errors::marked_line;
use crate::places::split;

/// A group's `rank`, `size`, `index` and `count`.
#[device]
fn standing(group: Group) -> [usize; 4] {
    [group.rank(), group.size(), group.index(), group.count()]
}

#[device]
fn flat(Dim3 { x, y, z }: Dim3) -> [usize; 3] {
    [z, y, x]
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Identity {
    size: usize,
    place: usize,
    block: usize,
    inner: [usize; 4],
    grid: [usize; 4],
    in_grid: [usize; 4],
    block_idx: [usize; 3],
    grid_dim: [usize; 3],
    global_idx: [usize; 3],
}

#[kernel]
fn identify(t: Thread, out: &mut [Identity], visits: &[Atomic<u32>]) {
    visits[t.rank()].fetch_add(1, Ordering::Relaxed);
    out[t.rank()] = Identity {
        size: t.size(),
        place: t.place(),
        block: t.block().index(),
        inner: standing(t.inner()),
        grid: standing(t.grid()),
        in_grid: standing(t.grid().inner()),
        block_idx: flat(t.block_idx()),
        grid_dim: flat(t.grid_dim()),
        global_idx: flat(t.global_idx()),
    };
}

/// What each thread says, once each rank is known to occur exactly once.
fn identities(ctx: &Context, shape: Hierarchy, threads: usize) -> Vec<Identity> {
    let out = ctx.data(vec![Identity::default(); threads]);
    let visits = ctx.data(vec![0; threads]);
    ctx.launch(shape, identify(&out, &visits)).unwrap();
    assert_eq!(visits.to_vec().unwrap(), vec![1; threads], "{shape}");
    out.to_vec().unwrap()
}

/// CCCL PR 6089.
fn three_levels_with_different_widths_each_report_their_own(ctx: &Context) {
    for (places, shape) in [(2, par(2).par([2, 3])), (1, par(1).par([2, 3]))] {
        let found = identities(&split(ctx, places), shape.con(40), places * 240);
        for (rank, found) in found.into_iter().enumerate() {
            let (place, block, thread) = (rank / 240, rank / 40 % 6, rank % 40);
            let expected = Identity {
                size: places * 240,
                place,
                block: rank / 40,
                inner: [rank % 240, 240, place, places],
                grid: [rank % 240, 240, place, places],
                in_grid: [thread, 40, block, 6],
                block_idx: [0, block / 3, block % 3],
                grid_dim: [1, 2, 3],
                global_idx: [0, block / 3, (place * 3 + block % 3) * 40 + thread],
            };
            assert_eq!(found, expected);
        }
    }
}

fn two_levels_on_several_places_are_one_launch(ctx: &Context) {
    for (shape, [rows, columns]) in [(par(5), [1, 5]), (par([3, 3]), [3, 3])] {
        let blocks = rows * columns;
        let found = identities(&split(ctx, 2), shape.con(33), blocks * 33);
        let on_first = found.iter().filter(|found| found.place == 0).count();
        assert_eq!(on_first.abs_diff(found.len() - on_first), 33);
        for (rank, &own) in found.iter().enumerate() {
            let (block, thread) = (rank / 33, rank % 33);
            let expected = Identity {
                size: blocks * 33,
                place: usize::from(rank >= on_first),
                block,
                inner: [thread, 33, block, blocks],
                grid: match rank.checked_sub(on_first) {
                    None => [rank, on_first, 0, 2],
                    Some(rank) => [rank, found.len() - on_first, 1, 2],
                },
                in_grid: [thread, 33, block, blocks],
                block_idx: [0, block / columns, block % columns],
                grid_dim: [1, rows, columns],
                global_idx: [0, block / columns, block % columns * 33 + thread],
            };
            assert_eq!(own, expected);
        }
    }
}

#[kernel]
fn fail_at(t: Thread, rank: usize, count: Reduce<u32, Sum>) {
    assert!(t.rank() != rank, "chosen"); // fail_at
    count.push(1);
}

fn a_reduction_and_a_fault_belong_to_the_whole_launch(ctx: &Context) {
    let (ctx, count) = (split(ctx, 2), ctx.scalar(0));
    for shape in [par(6).con(40), par(2).par(3).par(40)] {
        ctx.launch(shape, fail_at(240, &count)).unwrap();
        assert_eq!(count.get().unwrap(), 240);
        ctx.launch(shape, fail_at(203, &count)).unwrap();
        let message = fault!(count.get(), "fail_at", "fail_at");
        assert!(message.ends_with(", in block 5, thread 3"), "{message}");
    }
}

/// The first and last index of a share, and how many it has.
type Summary = (Option<usize>, Option<usize>, usize);

/// It walks only the ends of a share, so the range may be of any length.
#[device]
fn summary(group: Group, start: usize, end: usize) -> Summary {
    let last = group.share(start..end).enumerate().take(usize::MAX).rev();
    let last = last.take(1).fold(None, |_, item| Some(item));
    (
        group.share(start..end).take(1).min(),
        last.map(|(_, index)| index),
        last.map_or(0, |(position, _)| position + 1),
    )
}

#[kernel]
fn summarise(t: Thread, start: usize, end: usize, out: &mut [[Summary; 2]]) {
    let grid = t.grid();
    out[t.rank()] = [summary(grid, start, end), summary(grid.inner(), start, end)];
}

/// Gives each block its run in turn, and each of its threads every `threads`th index of that.
fn summaries(range: Range<usize>, blocks: usize, threads: usize) -> Vec<Summary> {
    let (mut left, mut all) = (range, Vec::new());
    for later in (0..blocks).rev() {
        let run = left.start..left.start + left.len().div_ceil(later + 1);
        left.start = run.end;
        let own = (0..threads).map(|thread| run.clone().skip(thread).step_by(threads));
        all.extend(own.map(|own| (own.clone().next(), own.clone().next_back(), own.len())));
    }
    all
}

const RANGES: [Range<usize>; 7] = [
    0..1000,
    7..9,
    5..5,
    Range { start: 9, end: 2 },
    (1 << 32) - 300..(1 << 32) + 301,
    usize::MAX - 50..usize::MAX,
    usize::MAX - 500..usize::MAX,
];

fn a_share_is_blocked_outside_and_cyclic_inside(ctx: &Context) {
    let out = ctx.data(vec![[Summary::default(); 2]; 3 * 40]);
    for range in RANGES.into_iter().chain([3..1 << 40, 0..usize::MAX]) {
        let call = summarise(range.start, range.end, &out);
        ctx.launch(par(3).con(40), call).unwrap();
        let (by_grid, by_block) = (summaries(range.clone(), 3, 40), summaries(range, 1, 40));
        for (rank, found) in out.to_vec().unwrap().into_iter().enumerate() {
            assert_eq!(found, [by_grid[rank], by_block[rank % 40]]);
        }
    }
}

#[kernel]
fn visit(t: Thread, start: usize, end: usize, visits: &[Atomic<u32>]) {
    for i in t.share(start..end) {
        visits[i - start].fetch_add(1, Ordering::Relaxed);
    }
    for i in t.grid().share(start..end) {
        visits[i - start].fetch_add(10, Ordering::Relaxed);
    }
}

fn shares_cover_each_index_once(ctx: &Context) {
    for (places, shape) in [
        (1, par(45)),
        (2, par(5).con(33)),
        (2, par(2).par(3).con(33)),
    ] {
        let ctx = split(ctx, places);
        for range in RANGES {
            let visits = ctx.data(vec![0; range.len()]);
            let call = visit(range.start, range.end, &visits);
            ctx.launch(shape, call).unwrap();
            let expected = vec![1 + 10 * places as u32; range.len()];
            assert_eq!(visits.to_vec().unwrap(), expected, "{shape}, {range:?}");
        }
    }
}

#[kernel]
fn reverse_blocks(t: Thread, x: &mut [(u8, f64)]) {
    let (block, mut tile) = (t.block(), t.inner().storage::<(u8, f64)>());
    let last = tile.len() - 1;
    tile[last - block.rank()] = x[t.rank()];
    block.sync();
    let same = block.storage::<(u8, f64)>();
    x[t.rank()] = same[same.len() - block.size() + block.rank()];
}

fn the_innermost_storage_is_each_blocks_own(ctx: &Context) {
    for len in [40, 100] {
        let mut expected: Vec<_> = (0..120).map(|n| (n, f64::from(n))).collect();
        let x = ctx.data(expected.clone());
        let shape = par(3).con(40).scratch(len);
        ctx.launch(shape, reverse_blocks(&x)).unwrap();
        expected.chunks_mut(40).for_each(<[_]>::reverse);
        assert_eq!(x.to_vec().unwrap(), expected);
    }
}

#[kernel]
fn misuse<const CASE: u8>(t: Thread, x: &mut [u32]) {
    x[0] = 1;
    match CASE {
        0 => t.sync(),                                             // case 0
        1 => t.grid().sync(),                                      // case 1
        2 => t.block().sync(),                                     // case 2
        3 => x[0] = t.reduce(1, Sum),                              // case 3
        4 => x[0] = t.block().scan(1, Sum),                        // case 4
        5 => x[0] = t.block().broadcast(1, 0),                     // case 5
        6 => x[0] = t.inner().inner().rank() as u32,               // case 6
        7 => x[0] = t.grid().storage::<u32>()[0],                  // case 7
        _ => t.storage::<u32>()[0] = t.storage::<f32>()[0] as u32, // case 8
    }
}

/// The refusal of a launch, after its location, which is the line of that case.
fn refusal<const CASE: u8>(ctx: &Context, shape: Hierarchy) -> String {
    let x = ctx.data(vec![0]);
    let launched: Result<()> = ctx.launch(shape, misuse::<CASE>(&x));
    let (error, source) = (launched.unwrap_err(), include_str!("levels.rs"));
    assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
    assert_eq!(x.to_vec().unwrap(), [0]);
    let line = marked_line(source, &format!("case {CASE}"));
    let heading = format!("cannot launch `misuse`: at {}:{line}:", file!());
    let message = error.to_string();
    let rest = message.strip_prefix(&heading).expect(&message);
    rest.split_once(", ").unwrap().1.to_owned()
}

fn waiting_across_a_par_level_is_refused(ctx: &Context) {
    let (halves, [places, blocks, threads]) = (
        split(ctx, 2),
        [
            "the level of places",
            "the level of blocks",
            "the innermost level",
        ],
    );
    for (found, method, level) in [
        (refusal::<0>(ctx, par(2).con(8)), "sync", blocks),
        (refusal::<0>(ctx, con(2).par(8)), "sync", threads),
        (refusal::<0>(&halves, par(2).con(2).con(8)), "sync", places),
        (refusal::<1>(&halves, con(2).par(2).con(8)), "sync", blocks),
        (refusal::<2>(ctx, par(8)), "sync", threads),
        (refusal::<3>(ctx, par(2).con(8)), "reduce", blocks),
        (refusal::<4>(ctx, par(2).par(8)), "scan", threads),
        (refusal::<5>(ctx, par(2).par(8)), "broadcast", threads),
    ] {
        let way_out = "which is `par`; use con(..) for it";
        let expected = format!("`{method}` waits for the members of {level}, {way_out}");
        assert_eq!(found, expected);
    }
}

fn what_a_hierarchy_lacks_is_refused(ctx: &Context) {
    assert_eq!(
        refusal::<6>(ctx, par(2).con(8)),
        "`inner` is called on the innermost level; give the hierarchy another with .con(..)"
    );
    assert_eq!(
        refusal::<7>(ctx, par(2).con(8).scratch(1)),
        "`storage` needs scratch memory, but the level of blocks has none; add .scratch(len) after it"
    );
    assert_eq!(
        refusal::<7>(&split(ctx, 2), par(2).scratch(1).con(8)),
        "`storage` asks for scratch memory of one place's own, but the level of blocks is spread \
         over several; ask the `Thread` for it, or add a level of places"
    );
    assert_eq!(
        refusal::<8>(ctx, con(8).scratch(1)),
        "`storage` asks for the scratch memory of the innermost level as `u32`, but it already \
         holds `f32`; use one type, which may be a tuple or a struct"
    );
}

on_every_place!(
    three_levels_with_different_widths_each_report_their_own,
    two_levels_on_several_places_are_one_launch,
    a_reduction_and_a_fault_belong_to_the_whole_launch,
    a_share_is_blocked_outside_and_cyclic_inside,
    shares_cover_each_index_once,
    the_innermost_storage_is_each_blocks_own,
    waiting_across_a_par_level_is_refused,
    what_a_hierarchy_lacks_is_refused,
);
