//! `Reduce` into a slice.

use warploom::ErrorKind;
use warploom::prelude::*;

use crate::errors::assert_refused;

type Point = [i32; 2];

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Cluster {
    sum: [f64; 2],
    members: u32,
}

#[derive(Clone, Copy, Element)]
struct Join;

#[device]
impl Operator<Cluster> for Join {
    fn identity() -> Cluster {
        Cluster {
            sum: [0.0; 2],
            members: 0,
        }
    }

    fn combine(a: Cluster, b: Cluster) -> Cluster {
        Cluster {
            sum: [a.sum[0] + b.sum[0], a.sum[1] + b.sum[1]],
            members: a.members + b.members,
        }
    }
}

/// The distance to the nearest centre, and which that is.
#[device]
fn nearest([x, y]: Point, centres: &[Point]) -> (i32, usize) {
    let mut best = (i32::MAX, 0);
    for (n, centre) in centres.iter().enumerate() {
        let distance = (x - centre[0]).pow(2) + (y - centre[1]).pow(2);
        if distance < best.0 {
            best = (distance, n);
        }
    }
    best
}

#[kernel]
fn assign(
    i: usize,
    points: &[Point],
    centres: &[Point],
    clusters: Reduce<[Cluster], Join>,
    radii: Reduce<[i32], Max>,
    cost: Reduce<i64, Sum>,
) {
    let (distance, n) = nearest(points[i], centres);
    let sum = [points[i][0] as f64, points[i][1] as f64];
    clusters.push(n, Cluster { sum, members: 1 });
    radii.push(n, distance);
    cost.push(distance as i64);
}

fn a_step_of_k_means(ctx: &Context) {
    let mut rng = fastrand::Rng::with_seed(8);
    let mut scatter = |len| Vec::from_iter((0..len).map(|_| [rng.i32(0..999), rng.i32(0..999)]));
    for (len, k) in [(0, 3), (1, 1), (50, 300), (20_001, 7)] {
        let (points, centres) = (scatter(len), scatter(k));
        let mut expected = (vec![Cluster::default(); k], vec![i32::MIN; k], 0);
        for &point in &points {
            let ((distance, n), sum) = (nearest(point, &centres), point.map(f64::from));
            expected.0[n] = Join::combine(expected.0[n], Cluster { sum, members: 1 });
            expected.1[n] = expected.1[n].max(distance);
            expected.2 += i64::from(distance);
        }

        let stale = Cluster {
            sum: [1.0; 2],
            members: 9,
        };
        let (points, centres) = (ctx.data(points), ctx.data(centres));
        let (clusters, radii) = (ctx.data(vec![stale; k]), ctx.data(vec![9; k]));
        let cost = ctx.scalar(9);
        ctx.parallel_for(len, assign(&points, &centres, &clusters, &radii, &cost))
            .unwrap();
        assert_eq!(clusters.to_vec(), Ok(expected.0));
        assert_eq!(radii.to_vec(), Ok(expected.1));
        assert_eq!(cost.get(), Ok(expected.2));
    }
}

#[kernel]
fn tally_neighbours(t: Thread, bins: Reduce<[usize], Sum>, stayed: Reduce<usize, Sum>) {
    let (block, mut ranks) = (t.block(), t.block().shared::<usize, 70>());
    ranks[block.rank()] = t.rank();
    bins.push(0, 1);
    if t.rank() % 4 == 3 {
        return;
    }
    block.sync();
    let neighbour = ranks[(block.rank() + 1) % block.size()];
    bins.push(neighbour % bins.len(), neighbour);
    stayed.push(1);
}

fn threads_push_around_barriers_and_returns(ctx: &Context) {
    for (blocks, threads) in [(0, 70), (1, 1), (5, 70)] {
        let (bins, stayed) = (ctx.data(vec![9; 5]), ctx.scalar(9));
        ctx.launch(par(blocks).con(threads), tally_neighbours(&bins, &stayed))
            .unwrap();
        let stayers = (0..blocks * threads).filter(|rank| rank % 4 != 3);
        assert_eq!(stayed.get(), Ok(stayers.clone().count()));
        let mut expected = vec![blocks * threads, 0, 0, 0, 0];
        for neighbour in stayers.map(|rank| rank / threads * threads + (rank + 1) % threads) {
            expected[neighbour % 5] += neighbour;
        }
        assert_eq!(bins.to_vec(), Ok(expected));
    }
}

#[kernel]
fn count_at(i: usize, at: &[Option<usize>], bins: Reduce<[u32], Sum>) {
    if let Some(bin) = at[i] {
        bins.push(bin, 1); // count
    }
}

fn an_index_out_of_range_spoils_the_slice_until_it_is_overwritten(ctx: &Context) {
    for len in [4, 0] {
        let (bins, mut at) = (ctx.data(vec![9; len]), vec![None; 1000]);
        let harmless = ctx.data(at.clone());
        at[777] = Some(len);
        let harmful = count_at(&ctx.data(at), &bins);
        for call in [harmful.clone(), harmful.accumulate(&bins)] {
            ctx.parallel_for(1000, call).unwrap();
            assert_eq!(
                fault!(bins.to_vec(), "count_at", "count"),
                format!(
                    "index {len} is out of range for a reduction of length {len}, in the thread \
                     for index 777"
                )
            );
            ctx.parallel_for(1000, count_at(&harmless, &bins)).unwrap();
            assert_eq!(bins.to_vec(), Ok(vec![0; len]));
        }
    }
}

#[kernel]
fn push_nothing(i: usize, units: Reduce<[[u8; 0]], Sum>, len: Reduce<usize, Max>) {
    units.push(i, []);
    len.push(units.len());
}

fn elements_may_have_no_size(ctx: &Context) {
    let (units, len) = (ctx.data(vec![[]; 3]), ctx.scalar(0));
    ctx.parallel_for(3, push_nothing(&units, &len)).unwrap();
    assert_eq!((units.to_vec(), len.get()), (Ok(vec![[]; 3]), Ok(3)));
}

#[device]
fn push_twice(bins: Reduce<[u32], Sum>, at: usize) {
    (0..2).for_each(|_| bins.push(at % bins.len(), 1));
}

#[kernel]
fn deal(i: usize, even: Reduce<[u32], Sum>, odd: Reduce<[u32], Sum>) {
    push_twice(if i & 1 == 0 { even } else { odd }, i / 2);
}

fn a_reducer_is_a_value(ctx: &Context) {
    let (even, odd) = (ctx.data(vec![0; 2]), ctx.data(vec![0; 5]));
    ctx.parallel_for(100, deal(&even, &odd)).unwrap();
    assert_eq!(
        (even.to_vec(), odd.to_vec()),
        (Ok(vec![50; 2]), Ok(vec![20; 5]))
    );
}

#[kernel]
fn count_threads(_: Thread, bins: Reduce<[u64], Sum>) {
    bins.push(0, 1);
}

/// Each thread has a slice of its own, and here their size is beyond 2^64 bytes.
fn too_many_partial_slices_are_an_error(ctx: &Context) {
    let bins = ctx.data(vec![0; 1 << 21]);
    let launched = ctx.launch(par(1 << 30).con(1024), count_threads(&bins));
    assert_refused(launched, ErrorKind::OutOfMemory, "`count_threads`");
}

on_every_place!(
    a_step_of_k_means,
    threads_push_around_barriers_and_returns,
    an_index_out_of_range_spoils_the_slice_until_it_is_overwritten,
    elements_may_have_no_size,
    a_reducer_is_a_value,
    too_many_partial_slices_are_an_error,
);
