//! Seeded random partitioners cover each index once, on paper and in launches.

use std::ops::Range;

use fastrand::Rng;
use warploom::prelude::*;
use warploom::{Engine, Result};

use super::{assert_rotated, counting, pair};
use crate::cases::Case;
use crate::checks::assert_invalid;
use crate::kernels::add;

fn random_partitioner(rng: &mut Rng, tiles: Range<usize>) -> Partitioner {
    match rng.u8(..8) {
        0 | 1 => Partitioner::blocked(),
        2 | 3 if tiles.start == 1 => Partitioner::cyclic(),
        4 => Partitioner::tiled(rng.usize(tiles.start..)),
        _ => Partitioner::tiled(rng.usize(tiles)),
    }
}

fn ranges_tile_any_length(_: &Case) -> Result<()> {
    for mut rng in (0..3000).map(Rng::with_seed) {
        let near = rng
            .choice([40, (1 << 32) + 20, 1 << 50, usize::MAX])
            .unwrap();
        let (len, places) = (near - rng.usize(..=40), rng.usize(1..9));
        let partitioner = random_partitioner(&mut rng, len / 50 + 1..len / 2 + 2);
        let each = (0..places).flat_map(|place| partitioner.ranges(len, place, places));
        let mut ranges: Vec<_> = each.collect();
        ranges.sort_by_key(|range| range.start);
        let end = ranges.iter().fold(0, |end, range| {
            assert!(
                range.start == end && !range.is_empty(),
                "{partitioner:?}: {ranges:?}"
            );
            range.end
        });
        assert_eq!(end, len, "{partitioner:?}");
        assert_eq!(partitioner.ranges(len, places, places).next(), None);
    }
    Ok(())
}

fn each_deals_as_its_name_says(_: &Case) -> Result<()> {
    const LEN: usize = (1 << 33) + 2;
    let blocked = (0..4).flat_map(|place| Partitioner::blocked().ranges(LEN, place, 4));
    let quarter = 1 << 31;
    assert_eq!(
        Vec::from_iter(blocked.map(|range| range.len())),
        [quarter + 1, quarter + 1, quarter, quarter]
    );
    let far_on = |partitioner: Partitioner| partitioner.ranges(LEN, 1, 2).take(3).last();
    assert_eq!(far_on(Partitioner::cyclic()), Some(5..6));
    assert_eq!(far_on(Partitioner::tiled(1 << 30)), Some(5 << 30..6 << 30));
    assert_eq!(Partitioner::blocked().ranges(LEN, 0, 0).next(), None);
    Ok(())
}

/// The first index on each axis, and the lengths of the inner two.
#[derive(Clone, Copy, Element)]
struct Frame([usize; 3], [usize; 2]);

#[device]
impl Frame {
    fn rank(self, [z, y, x]: [usize; 3]) -> usize {
        let Self(first, [rows, columns]) = self;
        ((z - first[0]) * rows + (y - first[1])) * columns + (x - first[2])
    }
}

#[kernel]
fn visit_1(i: usize, frame: Frame, visits: &[Atomic<u32>], total: Reduce<usize, Sum>) {
    visits[frame.rank([0, 0, i])].fetch_add(1, Ordering::Relaxed);
    total.push(i);
}

#[kernel]
fn visit_2([y, x]: [usize; 2], frame: Frame, visits: &[Atomic<u32>], total: Reduce<usize, Sum>) {
    visits[frame.rank([0, y, x])].fetch_add(1, Ordering::Relaxed);
    total.push(x);
}

#[kernel]
fn visit_3(at: [usize; 3], frame: Frame, visits: &[Atomic<u32>], total: Reduce<usize, Sum>) {
    visits[frame.rank(at)].fetch_add(1, Ordering::Relaxed);
    total.push(at[2]);
}

/// Calls `check` with many grids and partitioners.
fn for_random_dealers(
    case: &Case,
    check: impl Fn(&Context, &mut Rng, Partitioner) -> Result<()>,
) -> Result<()> {
    let (ctx, pair) = (case.context(), pair(case));
    let seeds = if ctx.engine() == Engine::Cuda {
        20
    } else {
        150
    };
    for mut rng in (0..seeds).map(Rng::with_seed) {
        let grid = pair.iter().cycle().take(rng.usize(2..6)).cloned().collect();
        let partitioner = random_partitioner(&mut rng, 1..40);
        check(&ctx.on(&grid), &mut rng, partitioner)?;
    }
    ctx.finish()
}

fn a_launch_visits_each_index_once(case: &Case) -> Result<()> {
    for_random_dealers(case, |ctx, rng, mut partitioner| {
        if rng.u8(..4) == 0 {
            partitioner = partitioner.halo(rng.usize(..3));
        }
        let (ctx, axes) = (ctx.partitioned(partitioner), rng.usize(1..=3));
        let space = [0, 1, 2].map(|axis| {
            let start = rng
                .choice([0, 3, (1 << 32) - 5, 1 << 40, usize::MAX - 99])
                .unwrap();
            match (axis + axes).cmp(&3) {
                std::cmp::Ordering::Less => 0..1,
                std::cmp::Ordering::Equal => start..start + rng.usize(..100),
                std::cmp::Ordering::Greater => start..start + rng.usize(1..40 / axis),
            }
        });
        let [z, y, x] = space.clone();
        let frame = Frame([z.start, y.start, x.start], [y.len(), x.len()]);
        let (rows, row_sum) = (z.len() * y.len(), x.clone().fold(0, usize::wrapping_add));
        let (visits, total) = (ctx.data(vec![0; rows * x.len()]), ctx.scalar(7));
        match axes {
            1 => ctx.parallel_for(x, visit_1(frame, &visits, &total)),
            2 => ctx.parallel_for([y, x], visit_2(frame, &visits, &total)),
            _ => ctx.parallel_for([z, y, x], visit_3(frame, &visits, &total)),
        }?;
        let trial = format!("{space:?} by {partitioner:?} on {}", ctx.place());
        assert!(visits.to_vec()? == vec![1; visits.len()], "{trial}");
        assert_eq!(total.get()?, row_sum.wrapping_mul(rows), "{trial}");
        Ok(())
    })
}

#[kernel]
fn blur(
    [y, x]: [usize; 2],
    reach: usize,
    from: &Array<u32, 2>,
    into: &mut Array<u32, 2>,
    bins: Reduce<[u32], Sum>,
) {
    let last = from.shape()[0] - 1;
    into[[y, x]] += from[[y.saturating_sub(reach), x]] * from[[last.min(y + reach), x]];
    bins.push(y % 2, 1);
}

fn a_halo_gives_the_results_of_one_place(case: &Case) -> Result<()> {
    for_random_dealers(case, |ctx, rng, partitioner| {
        let (reach, shape @ [rows, columns]) =
            (rng.usize(..4), [rng.usize(1..30), rng.usize(1..5)]);
        let named = rng.usize(..rows)..rows - rng.usize(..2);
        let run = |ctx: &Context| {
            let [x, y] = [(); 2].map(|()| counting(ctx, rows * columns).reshape(shape).unwrap());
            let bins = ctx.data(vec![100, 200]);
            for (from, into) in [(&x, &y), (&y, &x), (&x, &y)] {
                let call = blur(reach, from, into, &bins).accumulate(&bins);
                ctx.parallel_for([named.clone(), 0..columns], call)?;
            }
            Result::<_>::Ok((y.to_vec()?, bins.to_vec()?))
        };
        let partitioner = partitioner.halo(rng.choice([reach, reach + 1, usize::MAX]).unwrap());
        assert_eq!(
            run(&ctx.partitioned(partitioner))?,
            run(&ctx.on(&Place::cpu_interp()))?,
            "rows {named:?} of {shape:?} by {partitioner:?} on {}",
            ctx.place()
        );
        Ok(())
    })
}

fn tiles_that_make_no_sense_are_refused(case: &Case) -> Result<()> {
    let ctx = case.context().on(&pair(case));
    let x = counting(&ctx, 4097);
    let deal = |partitioner| ctx.partitioned(partitioner).parallel_for(4097, add(1, &x));
    let refusal = |problem| format!("cannot deal out the indices of `add`: {problem}");
    assert_invalid(
        deal(Partitioner::tiled(0)),
        &refusal("a tile needs at least one index"),
    );
    assert_invalid(
        deal(Partitioner::cyclic().halo(0)),
        &refusal("with a halo it can have 4096 tiles, not 4097; make them larger"),
    );
    assert_rotated(&x, 0)
}

run!([cpu_stream]: ranges_tile_any_length, each_deals_as_its_name_says, tiles_that_make_no_sense_are_refused);
run!([cpu_stream interp_graph sim_stream sim_graph cuda_stream]:
    a_launch_visits_each_index_once,
    a_halo_gives_the_results_of_one_place,
);
