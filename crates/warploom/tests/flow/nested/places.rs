//! Parts of a place, streams and stream tasks.

use warploom::Result;
use warploom::prelude::*;

use super::kernels::{BAD, append_deeply, assert_bad_digit};
use crate::cases::{Case, another_device};
use crate::places::callers_stream::new_stream;
use crate::places::halves;
use crate::places::stream_launches::launching;

/// Passes one datum from place to place, at once and then in a recording.
fn check_relay(case: &Case, places: [&Place; 2]) -> Result<()> {
    let ctx = case.context();
    let x = ctx.data(vec![0; 50]);
    let relay = |ctx: &Context| {
        (ctx.on(places[0])).parallel_for(50, append_deeply([1, 2], &x))?;
        (ctx.on(places[1])).parallel_for(50, append_deeply([3, 4], &x))
    };
    relay(&ctx)?;
    ctx.record(relay)?.replay()?;
    assert_eq!(x.to_vec()?, [12_341_234; 50]);
    Ok(())
}

fn they_run_on_parts_of_a_place(case: &Case) -> Result<()> {
    let halves = halves(&case.place);
    check_relay(case, [&halves[0], &halves[1]])
}

fn they_run_on_two_devices_in_turn(case: &Case) -> Result<()> {
    check_relay(case, [&case.place, &another_device()])
}

fn they_run_on_streams(case: &Case) -> Result<()> {
    let pool = case.place.partition(Scope::Stream)?;
    check_relay(case, [&pool[1], &new_stream().0])
}

fn they_run_in_stream_tasks_which_the_history_sees(case: &Case) -> Result<()> {
    let ctx = case.builder().launch_history(8).build()?;
    let x = ctx.data(vec![0]);
    let submit = |digits| {
        let own = x.clone();
        launching(&ctx, x.in_out(), move |stream| {
            stream.parallel_for(1, append_deeply(digits, &own))?;
            stream.parallel_for(1, append_deeply([3, 4], &own))
        })
    };
    submit([1, 2])?;
    assert_eq!(
        (x.to_vec()?, ctx.launch_history()?.completed),
        (vec![1234], 8)
    );
    submit([BAD, 2])?;
    assert_bad_digit(x.to_vec());
    let history = ctx.launch_history()?;
    assert_eq!((history.begun, history.completed), (11, 10));
    ctx.finish()
}

run!(everywhere: they_run_on_parts_of_a_place, they_run_on_two_devices_in_turn);
run!(on_cuda: they_run_on_streams, they_run_in_stream_tasks_which_the_history_sees);
