//! A recording holds the tasks of its handle, and replays them.

use std::panic::{self, AssertUnwindSafe};
use std::thread;

use warploom::{ErrorKind, Result};

use crate::cases::{Case, another_device};
use crate::checks::{assert_error, assert_fault, assert_invalid, graph_counts};
use crate::kernels::{add, add_each, add_scalar, append, double, fail, sum};

fn it_runs_only_when_replayed_and_in_its_turn(case: &Case) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0]);
    let recording = ctx.record(|ctx| {
        ctx.parallel_for(1, append(1, &x))?;
        ctx.parallel_for(1, append(2, &x))
    })?;
    recording.replay_times(0)?;
    assert_eq!((x.to_vec()?, ctx.counters().tasks), (vec![0], 0));
    ctx.parallel_for(1, append(7, &x))?;
    recording.replay()?;
    ctx.parallel_for(1, append(8, &x))?;
    recording.replay_times(2)?;
    assert_eq!((x.to_vec()?, ctx.counters().tasks), (vec![71_281_212], 8));
    Ok(())
}

fn it_holds_only_the_tasks_of_its_handle(case: &Case) -> Result<()> {
    let ctx = case.context();
    let [ours, outer, theirs, filled] = [(); 4].map(|()| ctx.data(vec![0]));
    let recording = ctx.record(|handle| {
        handle.named("renamed").parallel_for(1, add(1, &ours))?;
        ctx.parallel_for(1, add(1, &outer))?;
        filled.fill(1)?;
        thread::scope(|scope| {
            let work = scope.spawn(|| {
                handle.parallel_for(1, add(10, &ours))?;
                ctx.parallel_for(1, add(1, &theirs))?;
                theirs.to_vec()
            });
            assert_eq!(work.join().unwrap()?, [1]);
            Ok(())
        })
    })?;
    ctx.parallel_for(1, add(1, &filled))?;
    recording.replay_times(3)?;
    let values = [ours, outer, theirs, filled].map(|x| x.to_vec().unwrap()[0]);
    assert_eq!(values, [33, 1, 1, 2]);
    Ok(())
}

fn it_fixes_values_and_handles_and_not_contents(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (mut x, mut other, by) = (ctx.data(vec![0]), ctx.data(vec![0]), ctx.scalar(0));
    let recording = ctx.record(|ctx| {
        ctx.parallel_for(1, add(1, &x))?;
        ctx.parallel_for(1, add_scalar(&by, &x))
    })?;
    std::mem::swap(&mut x, &mut other);
    for value in [10, 100, 1000] {
        ctx.host_task(by.output(), move |by| *by = value)?;
        recording.replay()?;
    }
    assert_eq!((x.to_vec()?, other.to_vec()?), (vec![0], vec![1113]));
    assert_eq!(graph_counts(&ctx), [1, 0, 2]);
    Ok(())
}

fn it_holds_reductions_fills_and_copies(case: &Case) -> Result<()> {
    const LEN: usize = 40_000;
    let ctx = case.context();
    let (x, total, all) = (ctx.empty(LEN)?, ctx.empty(())?, ctx.data(vec![0, 0]));
    let recording = ctx.record(|ctx| {
        ctx.fill(&x, 1)?;
        ctx.parallel_for(LEN, sum(&x, &total))?;
        ctx.copy(&all.at(0)?, &all.at(1)?)?;
        ctx.parallel_for(1, add_scalar(&total, &all.part(..1)?))
    })?;
    let allocations = ctx.counters().allocations;
    recording.replay_times(3)?;
    assert_eq!(all.to_vec()?, [120_000, 80_000]);
    assert_eq!(graph_counts(&ctx), [1, 0, 2]);
    assert_eq!(ctx.counters().allocations, allocations);
    Ok(())
}

fn it_holds_host_tasks_and_other_devices(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, mut calls) = (ctx.data(vec![0]), 2);
    let recording = ctx.record(|ctx| {
        ctx.parallel_for(1, append(1, &x))?;
        ctx.on(&another_device()).parallel_for(1, append(2, &x))?;
        ctx.host_task(x.in_out(), move |x| {
            calls += 1;
            x[0] = x[0] * 10 + calls;
        })
    })?;
    recording.replay_times(3)?;
    assert_eq!(x.to_vec()?, [123_124_125]);
    Ok(())
}

fn its_data_stays_resident_under_pressure(case: &Case) -> Result<()> {
    let ctx = case.limited_to(800);
    let [kept, a, b] = [(); 3].map(|()| ctx.data(vec![0; 100]));
    let recording = ctx.record(|ctx| ctx.parallel_for(100, add(1, &kept)))?;
    for _ in 0..3 {
        recording.replay()?;
        ctx.parallel_for(100, add(1, &a))?;
        ctx.parallel_for(100, add(1, &b))?;
    }
    ctx.finish()?;
    assert_eq!(ctx.counters().bytes_uploaded, 400 + 6 * 400);
    let message = format!(
        "cannot run `add_each`: it needs 800 bytes at once, and the memory limit of {} is 800, of \
         which recordings keep 400; work on smaller parts of the data, or raise the limit",
        case.place
    );
    assert_error(
        ctx.parallel_for(100, add_each(&a, &b)),
        ErrorKind::OutOfMemory,
        &message,
    );
    drop(recording);
    ctx.parallel_for(100, add_each(&a, &b))?;
    assert_eq!((kept.to_vec()?, b.to_vec()?), (vec![3; 100], vec![6; 100]));
    Ok(())
}

fn one_that_cannot_be_resident_is_refused(case: &Case) -> Result<()> {
    let ctx = case.limited_to(800);
    let data = [(); 3].map(|()| ctx.data(vec![0; 100]));
    let each = |ctx: &warploom::Context| {
        data.iter()
            .try_for_each(|x| ctx.parallel_for(100, add(1, x)))
    };
    let message = format!(
        "cannot keep the data of `step` on {0}: it needs 1200 bytes at once, and the memory limit \
         of {0} is 800; work on smaller parts of the data, or raise the limit",
        case.place
    );
    assert_error(
        ctx.named("step").record(each),
        ErrorKind::OutOfMemory,
        &message,
    );
    each(&ctx)?;
    assert_eq!(data[0].to_vec()?, [1; 100]);
    Ok(())
}

fn a_fault_spoils_one_replay_and_only_what_follows_from_it(case: &Case) -> Result<()> {
    let ctx = case.context();
    let [x, derived, bystander] = [7, 0, 0].map(|n| ctx.data(vec![n]));
    let recording = ctx.record(|ctx| {
        ctx.parallel_for(1, fail(7, &x))?;
        ctx.parallel_for(1, double(&x, &derived))?;
        ctx.parallel_for(1, add(1, &bystander))
    })?;
    recording.replay_times(2)?;
    assert_fault(derived.to_vec(), 7);
    x.fill(4)?;
    recording.replay()?;
    assert_eq!((derived.to_vec()?, bystander.to_vec()?), (vec![8], vec![3]));
    ctx.finish()
}

fn its_inputs_must_be_written_before_it_is_replayed(case: &Case) -> Result<()> {
    let ctx = case.context();
    let (x, y) = (ctx.empty(1)?.named("x"), ctx.empty(1)?);
    let recording = (ctx.named("step")).record(|ctx| ctx.parallel_for(1, double(&x, &y)))?;
    assert_invalid(
        recording.replay(),
        "cannot run `step`: nothing has written `x`, which it reads as `from`; fill it first, or \
         write it as an output",
    );
    x.fill(2)?;
    recording.replay()?;
    assert_eq!(y.to_vec()?, [4]);
    Ok(())
}

fn its_handle_ends_with_it_and_cannot_nest(case: &Case) -> Result<()> {
    const ENDED: &str = "cannot submit through the handle of a recording that has ended";
    let ctx = case.context();
    let (x, mut escaped) = (ctx.data(vec![0]), Vec::new());
    let empty = ctx.record(|handle| {
        escaped.push(handle.clone());
        assert_invalid(
            handle.record(|_| Ok(())),
            "a recording cannot hold another; submit the tasks through its handle",
        );
        Ok(())
    })?;
    let panics = AssertUnwindSafe(|| {
        ctx.record(|handle| {
            escaped.push(handle.clone());
            handle.parallel_for(1, add(1, &x))?;
            panic!("while recording")
        })
    });
    assert!(panic::catch_unwind(panics).is_err());
    for handle in escaped {
        assert_invalid(handle.parallel_for(1, add(1, &x)), ENDED);
    }
    empty.replay_times(2)?;
    assert_eq!(x.to_vec()?, [0]);
    Ok(())
}

run!(everywhere:
    it_runs_only_when_replayed_and_in_its_turn,
    it_holds_only_the_tasks_of_its_handle,
    it_fixes_values_and_handles_and_not_contents,
    it_holds_reductions_fills_and_copies,
    it_holds_host_tasks_and_other_devices,
    a_fault_spoils_one_replay_and_only_what_follows_from_it,
    its_inputs_must_be_written_before_it_is_replayed,
);
run!(on_devices: its_data_stays_resident_under_pressure, one_that_cannot_be_resident_is_refused);
run!([cpu_stream cpu_graph]: its_handle_ends_with_it_and_cannot_nest);
