//! Places and their parts, hierarchies, and work on several places at once.

mod kernels;

pub mod callers_stream;
mod cooperation;
mod failures;
mod green_contexts;
mod names;
mod occupancy;
mod partitioners;
mod plans;
mod ranks;
mod refusals;
mod scopes;
mod spread_data;
pub mod stream_launches;
mod tasks;

use warploom::prelude::*;
use warploom::{Hierarchy, Plan, Result};

use crate::cases::Case;

pub fn halves(place: &Place) -> Place {
    place.partition(Scope::Split(2)).unwrap()
}

/// Two places with a case's kind of device. Simulated ones have a memory each.
pub fn pair(case: &Case) -> Place {
    match case.place == Place::simulated(1) {
        true => Place::simulated(2),
        false => halves(&case.place),
    }
}

fn threads_of(plan: &Plan) -> usize {
    plan.blocks().map(|(_, blocks)| blocks).sum::<usize>() * plan.block_size()
}

pub fn counting(ctx: &Context, len: usize) -> Data<[u32]> {
    ctx.data((0..len as u32).collect())
}

#[track_caller]
fn assert_rotated(x: &Data<[u32]>, rounds: u32) -> Result<()> {
    let len = x.len() as u32;
    let expected: Vec<_> = (0..len).map(|i| (i + rounds) % len).collect();
    assert!(x.to_vec()? == expected, "{len} are not rotated by {rounds}");
    Ok(())
}

/// Checks that all the threads of a launch meet at its barriers, and returns how many they are.
#[track_caller]
fn check_rotation(ctx: &Context, shape: Hierarchy) -> Result<usize> {
    let rounds = ctx.scalar(3);
    let plan = ctx.plan(shape, &kernels::rotate(&counting(ctx, 0), &rounds))?;
    let x = counting(ctx, threads_of(&plan));
    ctx.launch(shape, kernels::rotate(&x, &rounds))?;
    assert_rotated(&x, 3).map(|()| x.len())
}
