//! The three ways in which a grid's devices are given data, and the bytes that each moves.

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use super::kernels::add_neighbours;
use super::tasks::check_each_kind_of_task;
use super::{check_rotation, counting, halves, pair};
use crate::cases::{Case, passes_with};
use crate::checks::{assert_error, assert_error_like, assert_invalid, assert_moved};
use crate::kernels::{add, add_scalar, double, sum};

fn four_devices(case: &Case) -> Result<Context> {
    case.builder().place(Place::simulated(4)).build()
}

fn one_range_is_copied_once_whatever_the_partitioner(case: &Case) -> Result<()> {
    let ctx = four_devices(case)?;
    let (x, y) = (counting(&ctx, 1000), ctx.empty(1000)?);
    ctx.parallel_for(1000, double(&x, &y))?;
    ctx.partitioned(Partitioner::cyclic())
        .parallel_for(1000, add(1, &y))?;
    ctx.partitioned(Partitioner::tiled(7))
        .parallel_for(1..999, add_neighbours(&y, &x))?;
    assert_moved(case, &ctx, [4000, 0]);
    assert_eq!(x.part(249..251)?.to_vec()?, [998, 1002]);
    assert_moved(case, &ctx, [4000, 8]);

    // It leaves the range by way of the host.
    ctx.on(&ctx.place()[2]).parallel_for(1000, add(1, &y))?;
    assert_moved(case, &ctx, [8000, 4008]);
    Ok(())
}

fn replicas_and_scalars_are_copied_to_each_device_until_they_are_written(
    case: &Case,
) -> Result<()> {
    let ctx = four_devices(case)?;
    let (x, y, by) = (
        counting(&ctx, 100).replicated(),
        ctx.empty(100)?,
        ctx.scalar(5),
    );
    for _ in 0..2 {
        ctx.parallel_for(100, double(&x, &y))?;
        ctx.parallel_for(100, add_scalar(&by, &y))?;
        assert_moved(case, &ctx, [4 * 404, 0]);
    }
    ctx.parallel_for(100, add(1, &x))?;
    assert_moved(case, &ctx, [4 * 404 + 400, 0]);
    ctx.parallel_for(100, double(&x, &y))?;
    assert_moved(case, &ctx, [4 * 404 + 5 * 400, 400]);
    assert_eq!(y.to_vec()?, Vec::from_iter((1..=100).map(|n| 2 * n)));
    Ok(())
}

fn the_parts_of_one_device_share_its_copy(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (counting(&ctx, 100), ctx.empty(100)?);
    let halves = ctx.on(&halves(&case.place));
    halves.parallel_for(100, double(&x.replicated(), &y))?;
    (halves.partitioned(Partitioner::blocked().halo(1)))
        .parallel_for(1..99, add_neighbours(&y, &x))?;
    ctx.parallel_for(100, add(1, &x))?;
    assert_eq!(x.at(50)?.get()?, 201);
    assert_moved(case, &ctx, [400, 4]);
    Ok(())
}

#[kernel]
fn relax([y, x]: [usize; 2], from: &Array<u32, 2>, into: Out<Array<u32, 2>>) {
    into[[y, x]] = from[[y.saturating_sub(1), x]].max(from[[(y + 1).min(from.shape()[0] - 1), x]]);
}

fn a_stencil_moves_its_halos_and_not_its_area(case: &Case) -> Result<()> {
    const ROW_BYTES: u64 = 10 * 4;
    for (rows, halo) in [(16, 1), (400, 1), (400, 3)] {
        let ctx = four_devices(case)?.partitioned(Partitioner::blocked().halo(halo));
        let mut from = counting(&ctx, rows * 10).reshape([rows, 10])?;
        let mut into = ctx.empty([rows, 10])?;
        // Each of three borders has a halo on each side.
        let (area, halos) = (rows as u64 * ROW_BYTES, 6 * halo as u64 * ROW_BYTES);
        for step in 0..5 {
            ctx.parallel_for([rows, 10], relax(&from, &into))?;
            assert_moved(case, &ctx, [area + (step + 1) * halos, step * halos]);
            std::mem::swap(&mut from, &mut into);
        }
        let last = rows as u32 - 1;
        let expected = (0..rows as u32 * 10).map(|n| (n / 10 + 5).min(last) * 10 + n % 10);
        assert_eq!(from.to_vec()?, Vec::from_iter(expected));
    }
    Ok(())
}

fn a_halo_that_is_too_narrow_is_a_fault_with_the_way_out(case: &Case) -> Result<()> {
    let ctx = case
        .context()
        .on(&pair(case))
        .partitioned(Partitioner::blocked().halo(0));
    let (x, y) = (counting(&ctx, 10), ctx.data(vec![0; 10]));
    ctx.parallel_for(4..5, add_neighbours(&x, &y))?;
    assert_error_like(
        y.to_vec(),
        ErrorKind::Fault,
        "kernel `add_neighbours` failed at …: element 3 of `from` is outside this place's part, 4..5; \
         widen the partitioner's halo, or pass it as `replicated()`",
    );
    y.fill(0)?;
    ctx.parallel_for(4..6, add_neighbours(&x.replicated(), &y))?;
    assert_eq!(y.part(3..7)?.to_vec()?, [0, 8, 10, 0]);
    ctx.finish()
}

fn a_halo_is_refused_a_tile_but_fills_and_copies_take_one(case: &Case) -> Result<()> {
    let ctx = case
        .context()
        .on(&pair(case))
        .partitioned(Partitioner::blocked().halo(1));
    let matrix = counting(&ctx, 8).reshape([2, 4])?;
    let (left, right) = (matrix.part([0..2, 0..2])?, matrix.part([0..2, 2..4])?);
    assert_invalid(
        ctx.parallel_for([2, 2], relax(&left, &right)),
        "cannot deal out the indices of `relax`: with a halo, `from` cannot be a part whose rows are not adjacent",
    );
    ctx.copy(&left, &right)?;
    ctx.fill(&left, 9)?;
    assert_eq!(matrix.to_vec()?, [9, 9, 0, 1, 9, 9, 4, 5]);
    Ok(())
}

/// For a grid that has no range, for the reason given.
fn check_without_a_range(ctx: &Context, why: &str) -> Result<()> {
    let (x, y, total) = (counting(ctx, 8), ctx.empty(8)?, ctx.scalar(0));
    let refusal = format!(
        "cannot give `from` to `double`: the places of {} cannot share one range of memory: {why}; \
         pass what is read as `replicated()`, or use a partitioner with a halo",
        ctx.place()
    );
    assert_error(
        ctx.parallel_for(8, double(&x, &y)),
        ErrorKind::Unsupported,
        &refusal,
    );
    ctx.copy(&x, &y)?;
    ctx.fill(&x, 1)?;
    let with_halo = ctx.partitioned(Partitioner::blocked().halo(1));
    with_halo.parallel_for(1..7, add_neighbours(&y, &x))?;
    with_halo.parallel_for(1..7, add_neighbours(&x, &y))?;
    ctx.parallel_for(8, sum(&y.replicated(), &total))?;
    assert_eq!(
        (y.to_vec()?, total.get()?),
        (vec![0, 5, 8, 12, 16, 20, 11, 7], 79)
    );
    ctx.finish()
}

fn devices_of_different_kinds_work_by_halos_and_replicas(case: &Case) -> Result<()> {
    let grid = Place::grid([case.place.clone(), Place::cpu(), Place::cpu_interp()]);
    check_without_a_range(&case.context().on(&grid), "they are of different kinds")
}

fn gpus_with_no_peer_access_work_by_halos_and_replicas(case: &Case) -> Result<()> {
    passes_with(
        &[
            ("WARPLOOM_EMULATE_GPUS", "2"),
            ("WARPLOOM_EMULATE_NO_PEERS", "1"),
        ],
        || {
            let why =
                "cuda:0 has no peer access to the memory of cuda:1; see `nvidia-smi topo -p2p r`";
            check_without_a_range(&case.context().on(&Place::all_devices()), why)
        },
    )
}

fn several_gpus_share_a_range_and_meet(case: &Case) -> Result<()> {
    passes_with(&[("WARPLOOM_EMULATE_GPUS", "3")], || {
        let ctx = case.builder().place(Place::all_devices()).build()?;
        assert_eq!(ctx.place().to_string(), "[cuda:0, cuda:1, cuda:2]");
        // It has pages on each.
        let (len, total) = (3 << 19, ctx.scalar(0));
        let x = ctx.data(vec![1; len]);
        ctx.parallel_for(len, sum(&x, &total))?;
        assert_eq!(total.get()? as usize, len);
        assert_eq!(ctx.counters().bytes_uploaded as usize, 4 * len + 2 * 4);

        check_each_kind_of_task(&ctx)?;
        check_rotation(&ctx.on(&halves(ctx.place())), con(6).con(2).con(32)).map(drop)
    })
}

fn a_range_may_be_larger_than_a_device(case: &Case) -> Result<()> {
    let ctx = case
        .builder()
        .place(Place::simulated(4))
        .memory_limit(400)
        .build()?;
    let (x, y) = (counting(&ctx, 400), counting(&ctx, 401));
    assert_error_like(
        ctx.parallel_for(401, add(1, &y)),
        ErrorKind::OutOfMemory,
        "cannot run `add`: it needs 1604 bytes at once, and the memory limit of sim:0..4 is 1600; …",
    );
    ctx.parallel_for(400, add(1, &x))?;
    (ctx.partitioned(Partitioner::blocked().halo(0))).parallel_for(400, add(1, &x))?;
    assert_eq!(x.to_vec()?, Vec::from_iter(2..402));
    Ok(())
}

run!([sim_stream sim_graph]:
    one_range_is_copied_once_whatever_the_partitioner,
    replicas_and_scalars_are_copied_to_each_device_until_they_are_written,
    a_stencil_moves_its_halos_and_not_its_area,
    a_range_may_be_larger_than_a_device,
);
run!(on_devices: the_parts_of_one_device_share_its_copy, devices_of_different_kinds_work_by_halos_and_replicas);
run!(in_stream_mode:
    a_halo_that_is_too_narrow_is_a_fault_with_the_way_out,
    a_halo_is_refused_a_tile_but_fills_and_copies_take_one,
);
run!(emulated: gpus_with_no_peer_access_work_by_halos_and_replicas, several_gpus_share_a_range_and_meet);
