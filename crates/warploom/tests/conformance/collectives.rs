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
    let (shape, senders) = ([ROUNDS, BLOCKS * threads], [threads - 1, 2, usize::MAX]);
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

/// A hash of a sequence, which any change of order spoils.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Trail {
    hash: u32,
    scale: u64,
}

#[derive(Clone, Copy, Element)]
struct Append;

#[device]
impl Operator<Trail> for Append {
    fn identity() -> Trail {
        Trail { hash: 0, scale: 1 }
    }

    fn combine(a: Trail, b: Trail) -> Trail {
        Trail {
            hash: a.hash.wrapping_mul(b.scale as u32).wrapping_add(b.hash),
            scale: a.scale.wrapping_mul(b.scale),
        }
    }
}

fn values_are_combined_in_order_of_rank(ctx: &Context) {
    let trail = |i| Trail {
        hash: i as u32 + 1,
        scale: 31,
    };
    for threads in [1, 33, 96, 1024] {
        let append = (Append, Append::identity(), Append::combine as _);
        check(ctx, threads, append, trail);
    }
}

fn the_built_in_operators(ctx: &Context) {
    let scattered = |i: usize| i * 7919 % 251;
    check(ctx, 70, (Sum, 0.0, |a, b| a + b), |i| scattered(i) as f64);
    check(ctx, 32, (Product, 1, u8::wrapping_mul), |i| i as u8 | 1);
    check(ctx, 20, (Min, i16::MAX, i16::min), |i| {
        scattered(i) as i16 - 99
    });
    let greater = |a: [f32; 2], b: [f32; 2]| [a[0].max(b[0]), a[1].max(b[1])];
    check(ctx, 64, (Max, [f32::NEG_INFINITY; 2], greater), |i| {
        [scattered(i) as f32, -(i as f32)]
    });
}

#[derive(Clone, Copy, Element)]
struct ExactSum;

#[device]
impl Operator<u8> for ExactSum {
    fn identity() -> u8 {
        0
    }

    fn combine(a: u8, b: u8) -> u8 {
        a.checked_add(b).unwrap()
    }
}

#[kernel]
fn add_exactly(t: Thread, out: Out<[[u8; 2]]>, total: Reduce<u8, ExactSum>) {
    let value = if t.rank() == 31 { 200 } else { 0 };
    let (warp, block) = (t.warp(), t.block());
    out[t.rank()] = [warp.reduce(value, ExactSum), block.scan(value, ExactSum)];
    total.push(value);
}

/// Such a result would be thrown away, but the operator could fault on the way to it.
fn no_value_is_combined_with_itself(ctx: &Context) {
    let (out, total) = (ctx.data(vec![[0; 2]; 64]), ctx.scalar(0));
    ctx.launch(con(64), add_exactly(&out, &total)).unwrap();
    let expected = (0..64).map(|rank| [rank < 32, rank >= 31].map(|has| 200 * u8::from(has)));
    assert_eq!(
        (out.to_vec(), total.get()),
        (Ok(expected.collect()), Ok(200))
    );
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
    each_side_of_a_branch_is_a_group,
);
