//! `ctx.on(&place)` runs every kind of task on every kind of place.

use warploom::prelude::*;
use warploom::{ErrorKind, LoopDriver, Result};

use super::kernels::{count_threads, rotate, survey, visit};
use super::{assert_rotated, counting, halves, pair};
use crate::cases::Case;
use crate::checks::assert_error;
use crate::driver;
use crate::kernels::{add, is_below, sum};

fn single_places(case: &Case) -> Result<Vec<Place>> {
    let half = halves(&case.place)[1].clone();
    let last = |place: &Place, scope| {
        place
            .partition(scope)
            .map(|parts| parts[parts.len() - 1].clone())
    };
    Ok(vec![
        case.place.clone(),
        last(&case.place, case.finest_scope())?,
        last(&case.place, Scope::Stream)?,
        last(&half, Scope::Split(2))?,
        last(&half, Scope::Stream)?,
        half,
    ])
}

fn grids(case: &Case) -> Result<Vec<Place>> {
    let (pair, streams) = (pair(case), case.place.partition(Scope::Stream)?);
    Ok(vec![
        case.place.repeat(3),
        streams.iter().cycle().take(2).cloned().collect(),
        Place::grid([pair[1].clone(), case.place.clone()]),
        halves(&pair),
        pair,
    ])
}

/// Each task needs the one before. They are submitted, and then recorded and replayed.
pub fn check_each_kind_of_task(ctx: &Context) -> Result<()> {
    let (x, y) = (ctx.empty::<[u32]>(128)?, ctx.empty::<[u32]>(128)?);
    let (rounds, total) = (ctx.scalar(1), ctx.scalar(0));
    let tasks = |ctx: &Context| {
        ctx.fill(&x, 1)?;
        ctx.parallel_for(128, add(10, &x))?;
        ctx.launch(par(4).con(32), visit(&x))?;
        ctx.host_task(x.in_out(), |x| x[5] = 100)?;
        ctx.launch(con(4).con(32), rotate(&x, &rounds))?;
        ctx.copy(&x, &y)?;
        ctx.parallel_for(128, sum(&y, &total).accumulate(&total))
    };
    let check = |marked: usize, runs: u32| -> Result<()> {
        let mut expected = vec![12; 128];
        expected[marked] = 100;
        let expected = (expected, runs * (127 * 12 + 100));
        assert_eq!((y.to_vec()?, total.get()?), expected, "{ctx:?}");
        Ok(())
    };
    tasks(ctx)?;
    check(4, 1)?;
    let recording = ctx.record(tasks)?;
    rounds.set(3)?;
    recording.replay_times(2)?;
    check(2, 3)
}

/// Loops five times over a cooperative launch.
pub fn check_a_loop(ctx: &Context) -> Result<LoopDriver> {
    let (x, rounds, again) = (counting(ctx, 128), ctx.scalar(2), ctx.scalar(true));
    let round = ctx.record(|ctx| {
        ctx.launch(con(4).con(32), rotate(&x, &rounds))?;
        ctx.parallel_for(1, is_below(10, &x, &again))
    })?;
    let driver = round.replay_while(&again)?;
    assert_rotated(&x, 10).map(|()| driver)
}

pub fn check_foreign_tasks(ctx: &Context) -> Result<()> {
    let (arrived, sms, copy) = (ctx.scalar(10), ctx.empty(4)?, ctx.scalar(0));
    let call = survey(ctx)?.call((14, arrived.in_out(), sms.output()));
    // SAFETY: there is an element for each block, all run at once, and the copy is of one element.
    unsafe {
        ctx.launch_foreign(con(4).con(32), call)?;
        ctx.stream_task((arrived.input(), copy.output()), |stream, pointers| {
            driver::queue_copy(stream.raw(), pointers, 1)
        })?;
    }
    // SAFETY: the element is lent.
    let lent = ctx.lend(copy.input(), |first| unsafe { driver::read(first, 1) })?;
    assert_eq!(lent, [14], "{ctx:?}");
    Ok(())
}

fn a_single_place_runs_any_task_and_drives_a_loop(case: &Case) -> Result<()> {
    let ctx = case.context();
    for place in single_places(case)? {
        check_each_kind_of_task(&ctx.on(&place))?;
        assert_eq!(
            check_a_loop(&ctx.on(&place))?,
            LoopDriver::Device,
            "{place}"
        );
    }
    ctx.finish()
}

fn a_grid_runs_any_task_and_the_host_drives_its_loops(case: &Case) -> Result<()> {
    let ctx = case.context();
    for place in grids(case)? {
        check_each_kind_of_task(&ctx.on(&place))?;
        let driver = check_a_loop(&ctx.on(&place))?;
        let expected = "its task `rotate` runs on several places";
        assert!(
            matches!(&driver, LoopDriver::Host { reason, .. } if reason == expected),
            "{place}: {driver:?}"
        );
    }
    ctx.finish()
}

fn a_context_can_be_built_on_a_part_or_a_grid(case: &Case) -> Result<()> {
    let pair = pair(case);
    for place in [&pair[1], &pair] {
        let ctx = case.builder().place(place.clone()).build()?;
        assert_eq!(ctx.place(), place);
        check_each_kind_of_task(&ctx)?;
    }
    Ok(())
}

fn data_follows_its_tasks_from_place_to_place(case: &Case) -> Result<()> {
    let (ctx, places) = (
        case.context(),
        [single_places(case)?, grids(case)?].concat(),
    );
    let (x, rounds) = (counting(&ctx, 128), ctx.scalar(1));
    for place in places.iter().chain(places.iter().rev()) {
        ctx.on(place).launch(con(4).con(32), rotate(&x, &rounds))?;
    }
    assert_rotated(&x, 2 * places.len() as u32)
}

fn work_on_a_grid_is_one_task_with_its_name(case: &Case) -> Result<()> {
    let ctx = case.context().on(&pair(case));
    let threads = ctx.scalar(0);
    (ctx.named("census").timed()).launch(par(4).con(32), count_threads(&threads))?;
    ctx.finish()?;
    let timed = ctx.timings().into_iter().map(|t| (t.name, t.count));
    assert_eq!(Vec::from_iter(timed), [("census".to_owned(), 2)]);
    assert_eq!((ctx.counters().tasks, threads.get()?), (1, 128));
    Ok(())
}

fn foreign_code_runs_on_any_single_place(case: &Case) -> Result<()> {
    let ctx = case.context();
    (single_places(case)?.iter()).try_for_each(|place| check_foreign_tasks(&ctx.on(place)))
}

fn foreign_code_is_refused_a_grid(case: &Case) -> Result<()> {
    let whole = case.context();
    let (ctx, x) = (whole.on(&pair(case)), whole.data(vec![0]));
    let call = survey(&whole)?.call((0, whole.scalar(0).in_out(), x.output()));
    // SAFETY: each is refused.
    let refusals = unsafe {
        [
            ("load a foreign kernel", survey(&ctx).map(drop)),
            ("launch a foreign kernel", ctx.plan(con(1), &call).map(drop)),
            ("launch a foreign kernel", ctx.launch_foreign(con(1), call)),
            (
                "run a stream task",
                ctx.stream_task(x.input(), |_, _| Err("it ran")),
            ),
            ("lend device memory", ctx.lend(x.input(), drop)),
        ]
    };
    for (doing, result) in refusals {
        let grid = ctx.place();
        let message =
            format!("cannot {doing} on the grid {grid}; choose one of its places with `on`");
        assert_error(result, ErrorKind::Unsupported, &message);
    }
    ctx.finish()
}

run!(everywhere:
    a_single_place_runs_any_task_and_drives_a_loop,
    a_grid_runs_any_task_and_the_host_drives_its_loops,
    a_context_can_be_built_on_a_part_or_a_grid,
    data_follows_its_tasks_from_place_to_place,
    work_on_a_grid_is_one_task_with_its_name,
);
run!(on_cuda: foreign_code_runs_on_any_single_place);
run!([cuda_stream]: foreign_code_is_refused_a_grid);
