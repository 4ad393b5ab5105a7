//! Data moves when a task needs it, and exactly the bytes that it needs.

use warploom::Result;
use warploom::prelude::*;

use crate::cases::{Case, another_device};
use crate::checks::assert_moved;
use crate::kernels::{add, add_each, count_from, double, sum};

fn a_replica_serves_until_it_is_written(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (ctx.data(vec![1; 100]), ctx.data(vec![0; 100]));
    assert_moved(case, &ctx, [0, 0]);
    for _ in 0..3 {
        ctx.parallel_for(100, add_each(&x, &y))?;
    }
    assert_moved(case, &ctx, [800, 0]);
    for _ in 0..2 {
        assert_eq!((x.to_vec()?, y.to_vec()?), (vec![1; 100], vec![3; 100]));
        assert_moved(case, &ctx, [800, 400]);
    }
    ctx.host_task(x.in_out(), |x| x.fill(10))?;
    ctx.parallel_for(100, add_each(&x, &y))?;
    assert_eq!(y.to_vec()?, [13; 100]);
    assert_moved(case, &ctx, [1200, 800]);
    Ok(())
}

fn what_is_overwritten_is_not_fetched(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, total) = (ctx.data(vec![9; 100]), ctx.scalar(9));
    ctx.parallel_for(100, count_from(1, &x))?;
    ctx.parallel_for(100, sum(&x, &total))?;
    ctx.host_task(x.output(), |x| x.fill(7))?;
    assert_eq!((x.to_vec()?, total.get()?), (vec![7; 100], 5050));
    assert_moved(case, &ctx, [0, 4]);
    Ok(())
}

fn only_the_bytes_of_a_part_move(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0; 100]);
    ctx.parallel_for(10, add(1, &x.part(20..30)?))?;
    assert_moved(case, &ctx, [40, 0]);
    assert_eq!(x.part(28..32)?.to_vec()?, [1, 1, 0, 0]);
    assert_moved(case, &ctx, [40, 8]);
    ctx.parallel_for(100, add(1, &x))?;
    assert_moved(case, &ctx, [400, 8]);
    assert_eq!(x.at(20)?.get()?, 2);
    assert_moved(case, &ctx, [400, 12]);
    Ok(())
}

fn only_the_bytes_of_a_tile_move(case: &Case) -> Result<()> {
    let ctx = case.context();
    let matrix = ctx.data((0..64).collect::<Vec<u32>>()).reshape([8, 8])?;
    let corner = matrix.part([0..2, 0..3])?;
    corner.copy_from(&matrix.part([4..6, 5..8])?)?;
    assert_moved(case, &ctx, [24, 0]);
    assert_eq!(
        matrix.to_vec()?[..12],
        [37, 38, 39, 3, 4, 5, 6, 7, 45, 46, 47, 11]
    );
    assert_moved(case, &ctx, [24, 24]);
    Ok(())
}

fn a_shape_takes_memory_where_and_when_it_is_first_written(case: &Case) -> Result<()> {
    let ctx = case.context();
    let _petabyte = ctx.empty::<[u8]>(1 << 50)?;
    let x = ctx.empty(100)?;
    assert_eq!(ctx.counters().allocations, 0);
    ctx.parallel_for(100, count_from(0, &x))?;
    assert_moved(case, &ctx, [0, 0]);
    assert_eq!(ctx.counters().allocations, 1);
    assert_eq!(x.to_vec()?, Vec::from_iter(0..100));
    Ok(())
}

fn freed_memory_is_used_again(case: &Case) -> Result<()> {
    let ctx = case.context();
    for round in 0..20 {
        ctx.parallel_for(100, count_from(round, &ctx.empty(100)?))?;
        ctx.finish()?;
    }
    assert_eq!(ctx.counters().allocations, 1);
    Ok(())
}

fn data_passes_between_devices_by_way_of_the_host(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (ctx.empty(10)?, ctx.empty(10)?);
    ctx.parallel_for(10, count_from(0, &x))?;
    ctx.on(&another_device()).parallel_for(10, double(&x, &y))?;
    assert_moved(case, &ctx, [40, 40]);
    assert_eq!(x.to_vec()?[9], 9);
    assert_moved(case, &ctx, [40, 40]);
    ctx.parallel_for(10, add_each(&y, &x))?;
    assert_eq!(x.to_vec()?[9], 27);
    assert_moved(case, &ctx, [80, 120]);
    Ok(())
}

/// Larger than a staging buffer, and no multiple of one.
fn a_large_copy_arrives_whole(case: &Case) -> Result<()> {
    const LEN: usize = (3 << 20) + 17;
    let (ctx, values) = (case.context(), Vec::from_iter(0..LEN as u32));
    let x = ctx.data(values.clone());
    ctx.parallel_for(1, add(0, &x))?;
    assert!(x.with(|x| x == values)?);
    assert_moved(case, &ctx, [4 * LEN as u64; 2]);
    Ok(())
}

fn the_cpu_works_in_the_vector_that_it_is_given(case: &Case) -> Result<()> {
    let (ctx, values) = (case.context(), vec![1; 100]);
    let (address, x) = (values.as_ptr(), ctx.data(values));
    ctx.parallel_for(100, add(1, &x))?;
    assert_eq!(x.with(|x| (x.as_ptr(), x[99]))?, (address, 2));
    Ok(())
}

fn simulated_devices_each_have_a_memory(case: &Case) -> Result<()> {
    let ctx = case.builder().place(Place::simulated(3)).build()?;
    let (x, y) = (ctx.data(vec![1; 10]), ctx.empty::<[u32]>(30)?);
    for (n, device) in ctx.place().iter().enumerate() {
        let third = y.part(10 * n..10 * (n + 1))?;
        ctx.on(device).parallel_for(10, double(&x, &third))?;
    }
    assert_eq!(y.to_vec()?, [2; 30]);
    assert_moved(case, &ctx, [3 * 40, 120]);
    Ok(())
}

run!(everywhere:
    a_replica_serves_until_it_is_written,
    what_is_overwritten_is_not_fetched,
    only_the_bytes_of_a_part_move,
    only_the_bytes_of_a_tile_move,
    a_shape_takes_memory_where_and_when_it_is_first_written,
    freed_memory_is_used_again,
);
run!(on_devices: data_passes_between_devices_by_way_of_the_host);
run!([sim_stream cuda_stream]: a_large_copy_arrives_whole);
run!([cpu_stream cpu_graph]: the_cpu_works_in_the_vector_that_it_is_given);
run!([sim_stream sim_graph]: simulated_devices_each_have_a_memory);
