//! What goes wrong on one place of a launch is the one error of the whole, and never a hang.

use std::ops::Range;
use std::sync::Arc;

use warploom::prelude::*;
use warploom::{ErrorKind, Result};
use warploom_hal as hal;

use super::kernels::{add_neighbours, rotate, visit};
use super::{assert_rotated, check_rotation, counting, pair};
use crate::cases::{Case, another_device};
use crate::checks::{assert_error, assert_error_like, assert_fault};
use crate::kernels::{fail, sum};

/// Counts the rounds that each thread makes. In the second, those in a range fail or else return.
#[kernel]
fn drop_out(t: Thread, first: usize, end: usize, may_leave: bool, rounds: &mut [u32]) {
    for round in 0..3 {
        if round == 1 && first <= t.rank() && t.rank() < end {
            assert!(may_leave, "it may not leave");
            return;
        }
        rounds[t.rank()] += 1;
        t.sync();
    }
}

fn launch_dropping(ctx: &Context, ranks: &Range<usize>, may_leave: bool) -> Result<Vec<u32>> {
    let rounds = ctx.data(vec![0; 128]);
    ctx.launch(
        con(2).con(2).con(32),
        drop_out(ranks.start, ranks.end, may_leave, &rounds),
    )?;
    rounds.to_vec()
}

fn threads_blocks_and_places_that_return_are_not_waited_for(case: &Case) -> Result<()> {
    let ctx = case.context().on(&pair(case));
    for ranks in [70..71, 96..128, 0..64, 64..128, 1..128, 0..128] {
        let expected = (0..128).map(|rank| if ranks.contains(&rank) { 1 } else { 3 });
        assert_eq!(
            launch_dropping(&ctx, &ranks, true)?,
            Vec::from_iter(expected)
        );
    }
    ctx.finish()
}

fn a_fault_on_one_place_releases_the_others(case: &Case) -> Result<()> {
    let ctx = case.context().on(&pair(case));
    for (rank, who) in [(0, "block 0, thread 0"), (101, "block 3, thread 5")] {
        assert_error_like(
            launch_dropping(&ctx, &(rank..rank + 1), false),
            ErrorKind::Fault,
            &format!(
                "kernel `drop_out` failed at {}:…: it may not leave, in {who}",
                file!()
            ),
        );
        check_rotation(&ctx, con(4).con(32))?;
    }
    ctx.finish()
}

fn faults_on_every_place_are_one_error(case: &Case) -> Result<()> {
    let ctx = case.context().on(&pair(case));
    let launch = || {
        let visits = counting(&ctx, 0);
        ctx.launch(par(2).par(1).con(32), visit(&visits))
            .map(|()| visits)
    };
    let error = launch()?.to_vec().map(drop).and(ctx.finish()).unwrap_err();
    assert_eq!((error.kind(), ctx.finish()), (ErrorKind::Fault, Ok(())));

    let x = ctx.data(vec![7; 2]);
    ctx.parallel_for(2, fail(7, &x))?;
    assert_fault(x.to_vec(), 7);
    ctx.finish()
}

fn a_fault_on_one_place_spoils_all_that_the_task_writes(case: &Case) -> Result<()> {
    let ctx = case.context().on(&pair(case));
    let (x, total) = (counting(&ctx, 10), ctx.scalar(0));
    ctx.parallel_for(11, sum(&x, &total))?;
    let out_of_range = "kernel `sum` failed at …: index 10 is out of range for `x` (length 10), in the thread for index 10";
    assert_error_like(total.get(), ErrorKind::Fault, out_of_range);

    ctx.parallel_for(10, fail(9, &x))?;
    let in_the_last = "kernel `fail` failed at …: panicked: code 9, in the thread for index 9";
    assert_error_like(x.at(0)?.get(), ErrorKind::Fault, in_the_last);
    ctx.finish()
}

fn a_spoilt_input_skips_every_place(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, rounds) = (counting(&ctx, 128), ctx.data(vec![7]));
    let recording = (ctx.on(&pair(case)))
        .record(|ctx| ctx.launch(con(4).con(32), rotate(&x, &rounds.at(0)?)))?;
    ctx.parallel_for(1, fail(7, &rounds))?;
    recording.replay()?;
    assert_fault(x.to_vec(), 7);

    x.write((0..128).collect())?;
    rounds.fill(2)?;
    recording.replay()?;
    assert_rotated(&x, 2).and(ctx.finish())
}

fn a_failed_compile_on_one_place_fails_the_task(case: &Case) -> Result<()> {
    let ctx = case.hooked_on(Place::cpu_interp(), |device| {
        device.before_compile = Arc::new(|_| Err(hal::Error::Compile("no".to_owned())));
    });
    let (both, x) = (ctx.on(&"[cpu, cpu-interp]".parse()?), counting(&ctx, 128));
    let refusal = |kernel| format!("cannot compile `{kernel}` for cpu-interp: no");
    let cooperative = both.launch(con(4).con(32), rotate(&x, &ctx.scalar(1)));
    assert_error(cooperative, ErrorKind::Compile, &refusal("rotate"));
    assert_rotated(&x, 0)?;

    both.launch(par(4).con(32), visit(&x))?;
    assert_error(x.at(0)?.get(), ErrorKind::Compile, &refusal("visit"));
    ctx.finish()
}

fn a_failed_allocation_on_one_place_releases_the_others(case: &Case) -> Result<()> {
    let ctx = case.hooked_on(another_device(), |device| {
        device.before_allocate = Arc::new(|&bytes| Err(hal::Error::OutOfMemory { bytes }));
    });
    let (three, x) = (ctx.on(&Place::simulated(3)), counting(&ctx, 96));
    three.launch(con(3).con(32), rotate(&x, &ctx.scalar(1)))?;
    assert_error_like(
        x.to_vec(),
        ErrorKind::OutOfMemory,
        "cannot …sim:1: out of memory for 4 bytes",
    );
    check_rotation(&ctx.on(&"[sim:0, sim:2]".parse()?), con(4).con(32))?;
    ctx.finish()
}

fn a_failed_copy_to_one_place_releases_the_others(case: &Case) -> Result<()> {
    let ctx = case.hooked_on(another_device(), |device| {
        device.before_transfer = Arc::new(|_| Err(hal::Error::Driver("no".to_owned())));
    });
    let (three, x) = (ctx.on(&Place::simulated(3)), counting(&ctx, 96));
    three.launch(con(3).con(32), rotate(&x, &ctx.scalar(1).named("rounds")))?;
    assert_error(
        x.to_vec(),
        ErrorKind::Device,
        "cannot copy `rounds` to sim:1: no",
    );
    ctx.finish()
}

fn with_a_halo_a_fault_spoils_the_rows_of_its_place_and_then_spreads(case: &Case) -> Result<()> {
    let ctx = case.builder().place(case.place.repeat(3)).build()?;
    let ctx = ctx.partitioned(Partitioner::blocked().halo(1));
    let (x, y) = (counting(&ctx, 9), ctx.data(vec![0; 9]));
    ctx.parallel_for(9, fail(0, &x))?;
    ctx.parallel_for(1..8, add_neighbours(&x, &y))?;
    assert_eq!(x.part(3..)?.to_vec()?, [3, 4, 5, 6, 7, 8]);
    assert_eq!(y.part(4..)?.to_vec()?, [8, 10, 12, 14, 0]);
    assert_fault(y.at(3)?.get(), 0);
    ctx.finish()
}

run!(everywhere:
    threads_blocks_and_places_that_return_are_not_waited_for,
    a_fault_on_one_place_releases_the_others,
    faults_on_every_place_are_one_error,
    a_fault_on_one_place_spoils_all_that_the_task_writes,
    a_spoilt_input_skips_every_place,
    with_a_halo_a_fault_spoils_the_rows_of_its_place_and_then_spreads,
);
run!([cpu_stream cpu_graph]: a_failed_compile_on_one_place_fails_the_task);
run!([sim_stream sim_graph]:
    a_failed_allocation_on_one_place_releases_the_others,
    a_failed_copy_to_one_place_releases_the_others,
);
