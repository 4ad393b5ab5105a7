//! Shuffles, votes and the warp's barrier.

use std::fmt::Debug;

use warploom::prelude::*;
use warploom::{bf16, f16};

#[kernel]
fn shuffles(t: Thread, amount: usize, out: Out<[f64]>) {
    let (warp, own) = (t.warp(), t.rank() as f64);
    let mut branched = own;
    if t.rank() % 3 != 1 {
        branched = warp.shuffle_down(own, amount);
    }
    let results = [
        warp.shuffle(own, amount),
        warp.shuffle_down(own, amount),
        warp.shuffle_up(own, amount),
        warp.shuffle_xor(t.rank() as u8, amount) as f64,
        branched,
    ];
    for n in 0..5 {
        out[5 * t.rank() + n] = results[n];
    }
}

fn a_shuffle_from_no_active_lane_gives_the_own_value(ctx: &Context) {
    for amount in [0, 1, 5, 31, 32, 33, (1 << 32) + 1, usize::MAX] {
        let out = ctx.data(vec![0.0; 5 * 45]);
        ctx.launch(con(45), shuffles(amount, &out)).unwrap();
        let results = |rank: usize| {
            let (first, lane) = (rank / 32 * 32, rank % 32);
            let from = |lane: Option<usize>| {
                let source = lane.filter(|&lane| lane < 32).map(|lane| first + lane);
                source.filter(|&source| source < 45).unwrap_or(rank)
            };
            let down = from(lane.checked_add(amount));
            let branched = if rank % 3 == 1 || down % 3 == 1 {
                rank
            } else {
                down
            };
            let up = from(lane.checked_sub(amount));
            [
                from(Some(amount)),
                down,
                up,
                from(Some(lane ^ amount)),
                branched,
            ]
        };
        let expected: Vec<_> = (0..45).flat_map(results).map(|rank| rank as f64).collect();
        assert_eq!(out.to_vec().unwrap(), expected, "{amount}");
    }
}

#[kernel]
fn pass_down<T: Element>(t: Thread, x: &mut [T]) {
    x[t.rank()] = t.warp().shuffle_down(x[t.rank()], 3);
}

fn check_passes_down<T: Element + Debug + PartialEq>(ctx: &Context, value: impl Fn(u8) -> T) {
    let x = ctx.data((0..40).map(&value).collect());
    ctx.launch(con(40), pass_down(&x)).unwrap();
    let source = |rank| match rank {
        29..32 | 37.. => rank,
        _ => rank + 3,
    };
    assert_eq!(x.to_vec(), Ok((0..40).map(source).map(value).collect()));
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Narrow {
    flag: bool,
    byte: i8,
    short: u16,
    half: f16,
    brain: bf16,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Shape {
    Point,
    Circle(f64),
    Box { sides: [i16; 2] },
}

fn any_element_can_be_shuffled(ctx: &Context) {
    check_passes_down(ctx, |n| Narrow {
        flag: n % 2 == 1,
        byte: -(n as i8),
        short: !u16::from(n),
        half: f16::from_f32(-0.1 * f32::from(n)),
        brain: bf16::from_f32(1e30 * f32::from(n)),
    });
    check_passes_down(ctx, |n| match n % 4 {
        0 => None,
        1 => Some(Shape::Point),
        2 => Some(Shape::Circle(f64::from(n) / 3.0)),
        _ => Some(Shape::Box {
            sides: [n.into(), -1],
        }),
    });
    check_passes_down(ctx, |n| (i64::MIN + i64::from(n), (), [n; 2]));
}

type Swapped = ([Shape; 2], Option<u8>, u8);

#[kernel]
fn swap_fresh_values(t: Thread, out: Out<[Swapped]>) {
    let (warp, rank) = (t.warp(), t.rank());
    let mut tally = [0_u8; 33];
    tally[rank] = 7;
    out[rank] = (
        [Shape::Circle(rank as f64), Shape::Point].map(|shape| warp.shuffle_xor(shape, 1)),
        warp.shuffle_xor(None, 1),
        warp.shuffle_xor(tally, 1)[rank ^ 1],
    );
}

/// The front end knows the variant of each of these enums, and keeps the array in memory.
fn values_that_the_kernel_made_can_be_shuffled(ctx: &Context) {
    let out = ctx.data(vec![([Shape::Point; 2], Some(1), 0); 32]);
    ctx.launch(con(32), swap_fresh_values(&out)).unwrap();
    let expected = (0..32).map(|rank| ([Shape::Circle((rank ^ 1).into()), Shape::Point], None, 7));
    assert_eq!(out.to_vec(), Ok(expected.collect()));
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Poll {
    active: u32,
    ballot: u32,
    all: bool,
    any: bool,
    /// The rank of the next lane, if that is active.
    next: usize,
}

#[device]
fn poll(t: Thread, vote: bool) -> Option<Poll> {
    let warp = t.warp();
    Some(Poll {
        active: warp.active_mask(),
        ballot: warp.ballot(vote),
        all: warp.all(vote),
        any: warp.any(vote),
        next: warp.shuffle_down(t.rank(), 1),
    })
}

/// What decides a thread's way through [`vote_on_the_way`].
#[derive(Clone, Copy, Element)]
struct Voter {
    vote: bool,
    goes_left: bool,
    rounds: usize,
    returns: bool,
}

#[kernel]
fn vote_on_the_way(t: Thread, voters: &[Voter], out: &mut [[Option<Poll>; 7]]) {
    let (voter, out) = (voters[t.rank()], &mut out[t.rank()]);
    if voter.goes_left {
        out[0] = poll(t, voter.vote);
    } else {
        out[1] = poll(t, voter.vote);
    }
    for round in 0..voter.rounds {
        if round == 1 && voter.goes_left {
            continue;
        }
        out[2 + round] = poll(t, voter.vote);
    }
    out[5] = poll(t, voter.vote);
    if voter.returns {
        return;
    }
    out[6] = poll(t, voter.vote);
}

fn a_vote_is_among_the_lanes_that_reach_it(ctx: &Context) {
    let reaches: [fn(&Voter) -> bool; 7] = [
        |voter| voter.goes_left,
        |voter| !voter.goes_left,
        |voter| voter.rounds > 0,
        |voter| voter.rounds > 1 && !voter.goes_left,
        |voter| voter.rounds > 2,
        |_| true,
        |voter| !voter.returns,
    ];
    let mut rng = fastrand::Rng::with_seed(6);
    for ayes in [0, 5, 9, 10] {
        let voter = |_| Voter {
            vote: rng.u8(..10) < ayes,
            goes_left: rng.bool(),
            rounds: rng.usize(..4),
            returns: rng.bool(),
        };
        let voters: Vec<_> = (0..75).map(voter).collect();
        let out = ctx.data(vec![[None; 7]; 75]);
        let call = vote_on_the_way(&ctx.data(voters.clone()), &out);
        ctx.launch(con(75), call).unwrap();

        for (rank, found) in out.to_vec().unwrap().into_iter().enumerate() {
            let (warp, lane) = (voters.chunks(32).nth(rank / 32).unwrap(), rank % 32);
            let mask = |holds: fn(&Voter) -> bool| {
                (warp.iter().rev()).fold(0, |mask, voter| mask << 1 | u32::from(holds(voter)))
            };
            let expected = reaches.map(mask).map(|active| {
                let ballot = active & mask(|voter| voter.vote);
                (active >> lane & 1 == 1).then_some(Poll {
                    active,
                    ballot,
                    all: ballot == active,
                    any: ballot != 0,
                    next: rank + (active >> lane >> 1 & 1) as usize,
                })
            });
            assert_eq!(found, expected, "{rank}");
        }
    }
}

#[kernel]
fn rotate_in_warp(t: Thread, rounds: usize, x: &mut [usize]) {
    let (warp, mut ring) = (t.warp(), t.block().shared::<usize, 45>());
    let next = 32 * warp.index() + (warp.rank() + 1) % warp.size();
    for _ in 0..rounds + warp.index() {
        ring[t.rank()] = x[t.rank()];
        warp.sync();
        x[t.rank()] = ring[next];
        warp.sync();
    }
}

fn each_warp_has_a_barrier_of_its_own(ctx: &Context) {
    let mut expected = Vec::from_iter(0..45);
    let x = ctx.data(expected.clone());
    ctx.launch(con(45), rotate_in_warp(4, &x)).unwrap();
    expected[..32].rotate_left(4);
    expected[32..].rotate_left(5);
    assert_eq!(x.to_vec(), Ok(expected));
}

on_every_place!(
    any_element_can_be_shuffled,
    values_that_the_kernel_made_can_be_shuffled,
    each_warp_has_a_barrier_of_its_own,
);
on_every_place!(
    reported: a_shuffle_from_no_active_lane_gives_the_own_value,
    a_vote_is_among_the_lanes_that_reach_it,
);
