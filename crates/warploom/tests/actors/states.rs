//! Kinds of state and read-only data, and how they pass to and from tasks.

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::harness::assert_error;
use crate::puppet::*;
use crate::waiting::PATIENCE;

#[kernel]
fn count_from(i: usize, first: u64, x: &mut [u64]) {
    x[i] = first + i as u64;
}

fn states_come_from_tasks_and_go_to_them(ctx: &Context) -> Result<()> {
    let states = ctx.data(vec![0; 4]);
    ctx.parallel_for(4, count_from(10, &states))?;
    let actors = ctx.spawn(con(1), puppet(&states.part(1..3)?))?;
    assert_eq!(actors[1].ask(Note(1), PATIENCE)?, mix(12, 1));
    assert_eq!(states.to_vec()?, [10, 11, 12, 13]);

    let copy = actors.state(PATIENCE)?;
    ctx.parallel_for(1, count_from(20, &copy))?;
    assert_eq!(actors[0].ask(Read, PATIENCE)?, 11);
    actors.set_state(&copy, PATIENCE)?;
    assert_eq!(actors[0].ask(Note(2), PATIENCE)?, mix(20, 2));
    assert_eq!(copy.to_vec()?, [20, mix(12, 1)]);
    assert_error(
        actors.set_state(&states, PATIENCE),
        ErrorKind::InvalidInput,
        "the states of `puppet` have the shape [2], not [4]",
    );
    Ok(())
}

/// Adds a row of weights to its own row.
#[actor]
fn weigh<T: Number>(
    me: Actor<usize>,
    row: &mut [T],
    chosen: usize,
    scale: T,
    weights: &Array<T, 2>,
    offsets: &[T],
    bias: &T,
) -> T {
    for column in 0..row.len() {
        row[column] += scale * weights[[chosen, column]];
    }
    row[0] + offsets[me.index()] + *bias
}

fn rows_and_windows_lose_their_gaps(ctx: &Context) -> Result<()> {
    let grid = |first: i32| ctx.data(Vec::from_iter(first..first + 20)).reshape([4, 5]);
    let (states, weights) = (grid(0)?.part([1..3, 2..5])?, grid(100)?.part([2..4, 1..4])?);
    let offsets = ctx.data(vec![0, 1000, 2000]).part(1..)?;
    let call = weigh(&states, 2, &weights, &offsets, &ctx.scalar(50_000));
    let actors = ctx.spawn(con(1), call)?;
    weights.fill(0)?;
    assert_eq!(actors.len(), 2);
    assert_eq!(actors[1].ask(1, PATIENCE)?, 12 + 2 * 116 + 2000 + 50_000);
    let after = actors.state(PATIENCE)?;
    assert_eq!(after.shape(), [2, 3]);
    assert_eq!(after.to_vec()?, [7, 8, 9, 244, 247, 250]);

    actors.set_state(&grid(0)?.part([2..4, 0..3])?, PATIENCE)?;
    actors[0].ask(0, PATIENCE)?;
    assert_eq!(
        actors.state(PATIENCE)?.to_vec()?,
        [232, 235, 238, 15, 16, 17]
    );
    Ok(())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct History {
    recent: [u8; 3],
    least: Option<u8>,
}

#[actor]
fn remember(_: Actor<u8>, history: &mut History, byte: u8) {
    history.recent = [byte, history.recent[0], history.recent[1]];
    history.least = Some(history.least.map_or(byte, |least| least.min(byte)));
}

fn several_kinds_run_at_once(ctx: &Context) -> Result<()> {
    let historians = ctx.spawn(con(1), remember(&ctx.data(vec![History::default(); 2])))?;
    let others = puppets(ctx, 1)?;
    let busy = Busy::make(&others[0])?;
    for byte in [4, 2, 9, 7] {
        historians[1].ask(byte, PATIENCE)?;
    }
    let (recent, least) = ([7, 9, 2], Some(2));
    let expected = [History::default(), History { recent, least }];
    assert_eq!(historians.state(PATIENCE)?.to_vec()?, expected);
    busy.release().map(drop)
}

everywhere!(nvrtc: rows_and_windows_lose_their_gaps);
everywhere!(
    states_come_from_tasks_and_go_to_them,
    several_kinds_run_at_once
);
