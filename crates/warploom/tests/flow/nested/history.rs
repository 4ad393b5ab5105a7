//! The launch history.

use std::sync::Arc;
use std::sync::mpsc;

use warploom::__private::build_wrapped;
use warploom::LaunchKind::{Child, Continuation, Root};
use warploom::prelude::*;
use warploom::{Dim3, ErrorKind, LaunchHistory, LaunchRecord, Result};
use warploom_testkit::Hooked;

use super::kernels::{BAD, append_deeply, assert_bad_digit};
use crate::cases::{Case, another_device};
use crate::checks::{assert_fault, assert_invalid};
use crate::kernels::{add, fail, is_below};
use crate::waiting::{Gate, block_on, is_pending, wait_until};

const KEPT: usize = 8;

fn remembering(case: &Case) -> Result<Context> {
    case.builder().launch_history(KEPT).build()
}

fn counts(history: &LaunchHistory) -> [u64; 2] {
    [history.begun, history.completed]
}

fn column<T>(history: &LaunchHistory, field: impl Fn(&LaunchRecord) -> T) -> Vec<T> {
    history.records.iter().map(field).collect()
}

fn it_is_off_by_default(case: &Case) -> Result<()> {
    const OFF: &str =
        "the launch history is off; turn it on with `Context::builder().launch_history(records)`";
    let ctx = case.context();
    assert_invalid(ctx.launch_history(), OFF);
    assert_invalid(block_on(ctx.launch_history_async()), OFF);
    assert_invalid(ctx.reset_launch_history(), OFF);
    Ok(())
}

#[kernel]
fn leaf(t: Thread, tile: Shared<[u64]>, x: &mut [u32]) {
    tile[0] = 1;
    x[0] = tile[t.rank() % tile.len()] as u32;
}

#[kernel]
fn branch(t: Thread, x: &mut [u32]) {
    if t.rank() == 0 {
        launch!(par([2, 1, 3]).con([2, 4]), leaf(6, x));
    }
}

#[kernel]
fn trunk(t: Thread, tile: Shared<[u32]>, x: &mut [u32]) {
    tile[t.block().rank()] = 1;
    if t.rank() == 0 {
        launch_after!(par(x.len()).con(1), leaf(2, x));
        launch!(par(5).con(33), branch(x));
        launch!(par(x.len() - 7).con(33), branch(x));
    }
}

fn a_record_describes_its_launch(case: &Case) -> Result<()> {
    let ctx = remembering(case)?;
    let x = ctx.data(vec![0; 7]);
    ctx.parallel_for(7, add(1, &x))?;
    assert_eq!(counts(&ctx.launch_history()?), [0, 0]);
    ctx.launch(par([2, 3]).con([2, 1, 2]), trunk(12, &x))?;

    let history = ctx.launch_history()?;
    let axes = |Dim3 { x, y, z }| [z, y, x];
    assert_eq!(counts(&history), [4, 4]);
    assert_eq!(
        column(&history, |r| r.kernel.clone()),
        ["trunk", "branch", "leaf", "leaf"]
    );
    assert_eq!(
        column(&history, |r| (r.id, r.kind, r.depth, r.parent, r.completed)),
        [
            (0, Root, 0, None, true),
            (1, Child, 1, Some(0), true),
            (2, Child, 2, Some(1), true),
            (3, Continuation, 0, Some(0), true),
        ]
    );
    assert_eq!(
        column(&history, |r| (axes(r.grid), axes(r.block), r.shared_bytes)),
        [
            ([1, 2, 3], [2, 1, 2], 48),
            ([1, 1, 5], [1, 1, 33], 0),
            ([2, 1, 3], [1, 2, 4], 48),
            ([1, 1, 7], [1, 1, 1], 16),
        ]
    );
    Ok(())
}

/// Launch `n` has `n` blocks, and its child `10 * n`.
#[kernel]
fn multiply(t: Thread) {
    if t.rank() == 0 && t.depth() < 2 {
        for n in 1..[4, 2][t.depth()] {
            launch!(par([n, 10 * t.size()][t.depth()]).con(1), multiply());
        }
    }
}

fn each_launch_of_a_wave_is_the_parent_of_its_own_children(case: &Case) -> Result<()> {
    let ctx = remembering(case)?;
    ctx.launch(con(1), multiply())?;
    let history = ctx.launch_history()?;
    let blocks = |id| history.records[id as usize].grid.x;
    let mut found = column(&history, |r| (r.depth, r.grid.x, r.parent.map(blocks)));
    found.sort_unstable();
    let children = [1, 2, 3].map(|n| (1, n, Some(1)));
    let grandchildren = [1, 2, 3].map(|n| (2, 10 * n, Some(n)));
    assert_eq!(
        found,
        [&[(0, 1, None)], &children[..], &grandchildren].concat()
    );
    assert_eq!(column(&history, |r| r.completed), [true; 7]);
    Ok(())
}

fn it_keeps_the_latest_and_counts_all_until_it_is_reset(case: &Case) -> Result<()> {
    let ctx = remembering(case)?;
    let [x, y] = [(); 2].map(|()| ctx.data(vec![0; 20]));
    ctx.parallel_for(20, append_deeply([1, 2], &x))?;
    ctx.parallel_for(1, append_deeply([1, 2], &y))?;
    let history = ctx.launch_history()?;
    assert_eq!(counts(&history), [65, 65]);
    assert_eq!(column(&history, |r| r.id), Vec::from_iter(57..65));
    assert_eq!(column(&history, |r| r.depth), [1, 1, 1, 1, 0, 1, 2, 1]);
    assert_eq!(column(&history, |r| r.completed), [true; KEPT]);

    ctx.parallel_for(20, append_deeply([1, 2], &x))?;
    ctx.reset_launch_history()?;
    ctx.parallel_for(1, append_deeply([1, 2], &y))?;
    let history = ctx.launch_history()?;
    assert_eq!(counts(&history), [4, 4]);
    assert_eq!(
        column(&history, |r| r.parent),
        [None, Some(0), Some(1), Some(1)]
    );
    Ok(())
}

fn it_shows_what_a_fault_stopped_and_passes_on_no_error(case: &Case) -> Result<()> {
    let ctx = remembering(case)?;
    let [x, y] = [(); 2].map(|()| ctx.data(vec![0]));
    ctx.parallel_for(1, append_deeply([BAD, 2], &x))?;
    assert_eq!(counts(&ctx.launch_history()?), [3, 2]);
    assert_bad_digit(ctx.finish());

    x.fill(0)?;
    ctx.reset_launch_history()?;
    ctx.parallel_for(1, append_deeply([BAD, 2], &x))?;
    ctx.parallel_for(1, append_deeply([1, 2], &x))?;
    ctx.parallel_for(1, append_deeply([1, 2], &y))?;
    let history = ctx.launch_history()?;
    assert_eq!(counts(&history), [7, 6]);
    assert_eq!(
        column(&history, |r| r.completed),
        [true, true, false, true, true, true, true]
    );
    assert_bad_digit(x.to_vec());
    assert_eq!(y.to_vec()?, [12]);
    ctx.finish()
}

fn a_root_whose_launches_are_all_refused_has_a_record(case: &Case) -> Result<()> {
    let ctx = case.builder().launch_history(KEPT).max_depth(0).build()?;
    ctx.launch(con(1), multiply())?;
    assert_eq!(ctx.finish().map_err(|e| e.kind()), Err(ErrorKind::Fault));
    let history = ctx.launch_history()?;
    assert_eq!(column(&history, |r| (r.kind, r.completed)), [(Root, false)]);
    Ok(())
}

fn a_task_that_never_runs_leaves_it_as_it_was(case: &Case) -> Result<()> {
    let ctx = remembering(case)?;
    let (x, spoilt, elsewhere) = (
        ctx.data(vec![0]),
        ctx.data(vec![7]),
        ctx.on(&another_device()),
    );
    ctx.parallel_for(1, fail(7, &spoilt))?;
    assert_fault(spoilt.to_vec(), 7);
    for (runs, skips) in [(&ctx, &elsewhere), (&elsewhere, &ctx)] {
        runs.parallel_for(1, append_deeply([1, 2], &x))?;
        skips.parallel_for(1, append_deeply([1, 2], &spoilt))?;
    }
    assert_eq!(counts(&ctx.launch_history()?), [8, 8]);
    assert_eq!(x.to_vec()?, [1212]);
    ctx.finish()
}

fn it_follows_replays_and_loops(case: &Case) -> Result<()> {
    let ctx = remembering(case)?;
    let (x, again) = (ctx.data(vec![0]), ctx.scalar(true));
    let record = |digits| {
        ctx.record(|ctx| {
            ctx.parallel_for(1, append_deeply(digits, &x))?;
            ctx.parallel_for(1, is_below(1_000_000, &x, &again))
        })
    };
    let (good, bad) = (record([1, 2])?, record([BAD, 2])?);
    good.replay_times(2)?;
    assert_eq!(counts(&ctx.launch_history()?), [8, 8]);
    good.replay_while(&again)?;
    assert_eq!(counts(&ctx.launch_history()?), [16, 16]);

    again.set(true)?;
    bad.replay_while(&again)?;
    assert_bad_digit(x.to_vec());
    assert_eq!(counts(&ctx.launch_history()?), [19, 18]);
    x.fill(0)?;
    again.set(true)?;
    good.replay_while(&again)?;
    assert_eq!(counts(&ctx.launch_history()?), [35, 34]);
    ctx.finish()
}

fn its_future_waits_only_for_earlier_tasks_that_launch(case: &Case) -> Result<()> {
    let ctx = remembering(case)?;
    let (x, other) = (ctx.data(vec![0]), ctx.token());
    let gate = Gate::holding(&ctx, x.in_out())?;
    let _never_opened = Gate::holding(&ctx, other.in_out())?;
    ctx.parallel_for(1, append_deeply([1, 2], &x))?;
    let mut history = ctx.launch_history_async();
    ctx.parallel_for(1, append_deeply([1, 2], &x))?;
    assert!(is_pending(&mut history));
    gate.open();
    assert_eq!(counts(&block_on(history)?), [4, 4]);
    Ok(())
}

fn it_goes_with_its_context(case: &Case) -> Result<()> {
    let (opened, devices) = mpsc::channel();
    let ctx = build_wrapped(case.builder().launch_history(KEPT), move |_, device| {
        let device = Arc::new(Hooked::new(device));
        opened.send(Arc::downgrade(&device)).unwrap();
        device
    })?;
    let (device, x) = (devices.recv().unwrap(), ctx.data(vec![0]));
    ctx.parallel_for(1, append_deeply([1, 2], &x))?;
    drop(ctx);
    assert_eq!(x.to_vec()?, [12]);
    drop(x);
    wait_until(|| device.strong_count() == 0);
    Ok(())
}

run!([cpu_stream]: it_is_off_by_default, a_root_whose_launches_are_all_refused_has_a_record);
run!([interp_stream cpu_stream cuda_stream cuda_graph]:
    a_record_describes_its_launch,
    each_launch_of_a_wave_is_the_parent_of_its_own_children,
);
run!(everywhere:
    it_keeps_the_latest_and_counts_all_until_it_is_reset,
    it_shows_what_a_fault_stopped_and_passes_on_no_error,
    a_task_that_never_runs_leaves_it_as_it_was,
    it_follows_replays_and_loops,
    its_future_waits_only_for_earlier_tasks_that_launch,
    it_goes_with_its_context,
);
