//! A group's `reduce`, `scan`, `exclusive_scan` and `broadcast`.

use std::fmt::Debug;

use warploom::prelude::*;

const ROUNDS: usize = 3;
const BLOCKS: usize = 2;

/// A thread returns in the first round for which it has no value.
#[kernel]
fn collect<T: Element, Op: Operator<T>>(
    t: Thread,
    op: Op,
    senders: [usize; ROUNDS],
    x: &Array<Option<T>, 2>,
    out: &mut Array<Option<[[T; 4]; 2]>, 2>,
) {
    let (warp, block) = (t.warp(), t.block());
    for (round, &sender) in senders.iter().enumerate() {
        let Some(value) = x[[round, t.rank()]] else {
            return;
        };
        let in_warp = [
            warp.reduce(value, op),
            warp.scan(value, op),
            warp.exclusive_scan(value, op),
            warp.broadcast(value, sender),
        ];
        let in_block = [
            block.reduce(value, op),
            block.scan(value, op),
            block.exclusive_scan(value, op),
            block.broadcast(value, sender),
        ];
        out[[round, t.rank()]] = Some([in_warp, in_block]);
    }
}

/// The round in which the thread of each rank returns, if it is below `ROUNDS`.
const DEPARTURES: [fn(usize) -> usize; 5] = [
    |_| ROUNDS,
    |rank| rank * 7 % 5,
    |rank| [0, ROUNDS, 1, 2][rank / 32 % 4],
    |rank| if rank % 32 == 31 { ROUNDS } else { 1 },
    |rank| if rank < 5 { ROUNDS } else { rank % 2 },
];

/// Compares each collective with a fold of `combine` from `identity`.
fn check<T: Element + Debug + PartialEq, Op: Operator<T>>(
    ctx: &Context,
    threads: usize,
    (op, identity, combine): (Op, T, fn(T, T) -> T),
    value: impl Fn(usize) -> T,
) {
    let (shape, mut senders) = ([ROUNDS, BLOCKS * threads], [threads - 1, 2, usize::MAX]);
    if ctx.engine() == warploom::Engine::Checker {
        // It reports a warp's broadcast from a lane that has returned, and these are no lanes.
        senders = senders.map(|sender| sender.max(32));
    }
    let fold = |values: &[Option<T>]| values.iter().flatten().copied().fold(identity, combine);
    for departure in DEPARTURES {
        let round = |i| i / shape[1];
        let x: Vec<_> = (0..ROUNDS * shape[1])
            .map(|i| (round(i) < departure(i % threads)).then(|| value(i)))
            .collect();
        let out = ctx.data(vec![None; x.len()]).reshape(shape).unwrap();
        let values = ctx.data(x.clone()).reshape(shape).unwrap();
        let call = collect(op, senders, &values, &out);
        ctx.launch(par(BLOCKS).con(threads), call).unwrap();

        let out = out.to_vec().unwrap();
        for (n, block) in x.chunks(threads).enumerate() {
            let (sender, mut before) = (senders[n / BLOCKS], identity);
            let total = fold(block);
            for (rank, &own) in block.iter().enumerate() {
                let (warp, lane) = (block.chunks(32).nth(rank / 32).unwrap(), rank % 32);
                let expected = own.map(|own| {
                    let sent = |group: &[Option<T>]| group.get(sender).copied().flatten();
                    let [by_lane, by_thread] = [warp, block].map(|g| sent(g).unwrap_or(own));
                    [
                        [
                            fold(warp),
                            fold(&warp[..=lane]),
                            fold(&warp[..lane]),
                            by_lane,
                        ],
                        [total, combine(before, own), before, by_thread],
                    ]
                });
                assert_eq!(out[n * threads + rank], expected, "{rank} of {threads}");
                before = own.map_or(before, |own| combine(before, own));
            }
        }
    }
}

/// Composes maps `x * scale + offset`, so any change of order shows. A map's two halves share a
/// word, because each scalar more takes the JIT a second.
#[derive(Clone, Copy, Element)]
pub struct Compose;

#[device]
impl Operator<u32> for Compose {
    fn identity() -> u32 {
        1 << 16
    }

    fn combine(first: u32, then: u32) -> u32 {
        let scale = then >> 16;
        let offset = first.wrapping_mul(scale).wrapping_add(then) & 0xFFFF;
        ((first >> 16) * scale) << 16 | offset
    }
}

fn values_are_combined_in_order_of_rank(ctx: &Context) {
    for threads in [1, 33, 96, 1024] {
        let compose = (Compose, Compose::identity(), Compose::combine as _);
        check(ctx, threads, compose, |i| {
            31 << 16 | (i * i % 65_521) as u32
        });
    }
}

fn the_built_in_operators(ctx: &Context) {
    let scattered = |i: usize| (i * 7919 % 251) as i16 - 99;
    let add = |a: [f32; 2], b: [f32; 2]| [a[0] + b[0], a[1] + b[1]];
    check(ctx, 64, (Sum, [0.0; 2], add), |i| {
        [scattered(i).into(), 0.5]
    });
    check(ctx, 32, (Product, 1, u8::wrapping_mul), |i| i as u8 | 1);
    check(ctx, 20, (Min, i16::MAX, i16::min), scattered);
    check(ctx, 3, (Max, i16::MIN, i16::max), scattered);
}

#[derive(Clone, Copy, Element)]
struct ExactSum;

#[device]
impl Operator<u8> for ExactSum {
    fn identity() -> u8 {
        0
    }

    fn combine(a: u8, b: u8) -> u8 {
        a.checked_add(b).unwrap() // exact
    }
}

#[kernel]
fn add_exactly(t: Thread, others: u8, out: Out<[[u8; 2]]>, total: Reduce<u8, ExactSum>) {
    let value = if t.rank() == 31 { 200 } else { others };
    let (warp, block) = (t.warp(), t.block());
    out[t.rank()] = [warp.reduce(value, ExactSum), block.scan(value, ExactSum)];
    total.push(value);
}

/// Such a result would be thrown away, but the operator could fault on the way to it.
fn no_value_is_combined_with_itself(ctx: &Context) {
    let (out, total) = (ctx.data(vec![[0; 2]; 64]), ctx.scalar(0));
    ctx.launch(con(64), add_exactly(0, &out, &total)).unwrap();
    let expected = (0..64).map(|rank| [rank < 32, rank >= 31].map(|has| 200 * u8::from(has)));
    assert_eq!(
        (out.to_vec(), total.get()),
        (Ok(expected.collect()), Ok(200))
    );
}

fn a_fault_in_the_operator_is_no_hang(ctx: &Context) {
    let (out, total) = (ctx.data(vec![[0; 2]; 64]), ctx.scalar(0));
    ctx.launch(con(64), add_exactly(1, &out, &total)).unwrap();
    assert!(fault!(total.get(), "add_exactly", "exact").starts_with("`unwrap` was called"));
}

#[kernel]
fn scan_each_side(t: Thread, out: Out<[[usize; 2]]>) {
    let (warp, rank) = (t.warp(), t.rank());
    let in_side = if rank % 3 == 1 {
        warp.scan(rank, Sum)
    } else {
        warp.reduce(rank, Max)
    };
    out[rank] = [in_side, warp.reduce(rank, Sum)];
}

fn each_side_of_a_branch_is_a_group(ctx: &Context) {
    let out = ctx.data(vec![[0; 2]; 50]);
    ctx.launch(con(50), scan_each_side(&out)).unwrap();
    let expected = (0..50).map(|rank| {
        let warp = (0..50).filter(|other| other / 32 == rank / 32);
        let side = (warp.clone()).filter(|other| (other % 3 == 1) == (rank % 3 == 1));
        let in_side = match rank % 3 {
            1 => side.filter(|&other| other <= rank).sum(),
            _ => side.max().unwrap(),
        };
        [in_side, warp.sum()]
    });
    assert_eq!(out.to_vec(), Ok(expected.collect()));
}

on_every_place!(
    values_are_combined_in_order_of_rank,
    the_built_in_operators,
    no_value_is_combined_with_itself,
    a_fault_in_the_operator_is_no_hang,
    each_side_of_a_branch_is_a_group,
);
