//! Under a memory limit, the replicas used least recently make room.

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::cases::{Case, another_device};
use crate::checks::{assert_error, assert_fault, assert_moved};
use crate::kernels::{add, add_each, fail};

fn the_least_recently_used_goes_first(case: &Case) -> Result<()> {
    let ctx = case.limited_to(1200);
    let data = [(); 4].map(|()| ctx.data(vec![0; 100]));
    let mut was_resident = Vec::new();
    for n in [0, 1, 2, 0, 3, 0, 2, 1, 2, 0, 3] {
        let before = ctx.counters().bytes_uploaded;
        ctx.parallel_for(100, add(1, &data[n]))?;
        ctx.finish()?;
        was_resident.push(u8::from(ctx.counters().bytes_uploaded == before));
    }
    assert_eq!(was_resident, [0, 0, 0, 1, 0, 1, 1, 0, 1, 1, 0]);
    assert_eq!(
        (ctx.counters().evictions, ctx.counters().allocations),
        (3, 3)
    );
    assert_eq!(data.map(|x| x.to_vec().unwrap()[99]), [4, 2, 3, 2]);
    Ok(())
}

fn only_what_has_changed_is_written_back(case: &Case) -> Result<()> {
    let ctx = case.limited_to(800);
    let [clean, dirty, c, d] = [1, 0, 0, 0].map(|n| ctx.data(vec![n; 100]));
    ctx.parallel_for(10, add_each(&clean, &dirty.part(..10)?))?;
    ctx.flush()?;
    ctx.parallel_for(100, add_each(&c, &d))?;
    assert_moved(case, &ctx, [400 + 40 + 800, 40]);
    assert_eq!(dirty.to_vec()?[9..11], [1, 0]);
    assert_moved(case, &ctx, [400 + 40 + 800, 40]);
    Ok(())
}

fn a_working_set_larger_than_the_device_finishes(case: &Case) -> Result<()> {
    let ctx = case.limited_to(1000);
    let mut model: Vec<_> = (0..12).map(|n| vec![n as u32; 60 + 5 * n]).collect();
    let data: Vec<_> = model.iter().map(|host| ctx.data(host.clone())).collect();
    for (from, into) in (0..60).map(|n| (n % 12, (n + 5) % 12)) {
        ctx.parallel_for(60, add_each(&data[from], &data[into]))?;
        (0..60).for_each(|i| model[into][i] += model[from][i]);
    }
    assert_eq!(
        data.iter()
            .map(|x| x.to_vec())
            .collect::<Result<Vec<_>>>()?,
        model
    );
    assert!(ctx.counters().evictions >= 60);
    Ok(())
}

fn a_datum_larger_than_the_device_is_worked_on_in_parts(case: &Case) -> Result<()> {
    let ctx = case.limited_to(1000);
    let x = ctx.data(vec![1; 1000]);
    for start in (0..900).step_by(100) {
        let [from, into] = [start, start + 100].map(|start| x.part(start..start + 100));
        ctx.parallel_for(100, add_each(&from?, &into?))?;
    }
    assert_eq!(x.to_vec()?, Vec::from_iter((0..1000).map(|i| 1 + i / 100)));
    Ok(())
}

fn a_matrix_larger_than_the_device_is_worked_on_in_tiles(case: &Case) -> Result<()> {
    #[kernel]
    fn bump(at: [usize; 2], tile: &mut Array<u32, 2>) {
        tile[at] += 1;
    }
    let ctx = case.limited_to(2048);
    let matrix = ctx.data(Vec::from_iter(0..1024)).reshape([32, 32])?;
    for (row, column) in (0..16).map(|n| (n % 4 * 8, n / 4 * 8)) {
        ctx.parallel_for(
            [8, 8],
            bump(&matrix.part([row..row + 8, column..column + 8])?),
        )?;
    }
    assert_eq!(matrix.to_vec()?, Vec::from_iter(1..=1024));
    assert_moved(case, &ctx, [4096, 4096]);
    Ok(())
}

fn an_error_outlives_the_eviction_of_its_data(case: &Case) -> Result<()> {
    let ctx = case.limited_to(400);
    let [spoilt, sound] = [7, 0].map(|n| ctx.data(vec![n; 100]));
    ctx.parallel_for(1, fail(7, &spoilt))?;
    ctx.parallel_for(100, add(1, &sound))?;
    ctx.parallel_for(100, add(1, &spoilt))?;
    assert_fault(spoilt.to_vec(), 7);
    assert_eq!(sound.to_vec()?, [1; 100]);
    Ok(())
}

fn each_device_has_the_limit_to_itself(case: &Case) -> Result<()> {
    let ctx = case.limited_to(400);
    let (x, y) = (ctx.data(vec![0; 100]), ctx.data(vec![0; 100]));
    let other = ctx.on(&another_device());
    ctx.parallel_for(100, add(1, &x))?;
    other.parallel_for(100, add(1, &y))?;
    ctx.finish()?;
    assert_eq!(ctx.counters().evictions, 0);
    assert_error(
        other.parallel_for(100, add_each(&x, &y)),
        ErrorKind::OutOfMemory,
        "cannot run `add_each`: it needs 800 bytes at once, and the memory limit of sim:1 is 400; \
         work on smaller parts of the data, or raise the limit",
    );
    Ok(())
}

run!(on_devices:
    the_least_recently_used_goes_first,
    only_what_has_changed_is_written_back,
    a_working_set_larger_than_the_device_finishes,
    a_datum_larger_than_the_device_is_worked_on_in_parts,
    a_matrix_larger_than_the_device_is_worked_on_in_tiles,
    an_error_outlives_the_eviction_of_its_data,
    each_device_has_the_limit_to_itself,
);
