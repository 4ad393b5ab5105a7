//! Mistakes in handlers. Each stops its actor, as a fault does.

use std::time::Duration;

use warploom::Result;
use warploom::actor::Actors;
use warploom::prelude::*;

use crate::bugs::zeros;

const PATIENCE: Duration = Duration::from_secs(60);

fn ask_twice(actors: &Actors<u32, u32, [u32]>) -> Result<()> {
    (0..2).try_for_each(|message| actors[1].ask(message, PATIENCE).map(drop))
}

#[actor]
fn all_update_the_state<const MENDED: bool>(me: Actor<u32>, total: &mut u32, amount: u32) -> u32 {
    if !MENDED || me.thread().block().rank() == 0 {
        *total += amount; // all_update_the_state
    }
    0
}

#[actor]
fn reply_too_soon<const MENDED: bool>(me: Actor<u32>, total: &mut u32, amount: u32) -> u32 {
    let block = me.thread().block();
    if block.rank() == 32 {
        *total += amount; // reply_too_soon
    }
    if MENDED {
        block.sync();
    }
    *total // reply_too_soon
}

/// Only the state outlasts a message.
#[actor]
fn memory_in_shared<const MENDED: bool>(me: Actor<u32>, kept: &mut u32, turn: u32) -> u32 {
    let mut last = me.thread().block().shared::<u32, 1>();
    if turn == 0 {
        (last[0], *kept) = (7, 7);
    }
    if MENDED {
        return *kept;
    }
    last[0] // memory_in_shared
}

#[actor]
fn gather_in_a_branch<const MENDED: bool>(me: Actor<u32>, _: &mut u32, is_meeting: u32) -> u32 {
    if is_meeting == 1 && (MENDED || me.index() == 0) {
        me.thread().sync(); // gather_in_a_branch
    }
    0
}

bugs! {
    |ctx|
    all_update_the_state: "data race on `total[1]`"
        => ask_twice(&ctx.spawn(con(32), all_update_the_state::<MENDED>(&zeros(ctx, 2)))?);
    reply_too_soon: "data race on `total[1]`"
        => ask_twice(&ctx.spawn(con(33), reply_too_soon::<MENDED>(&zeros(ctx, 2)))?);
    memory_in_shared: "read of `last[0]`, which nothing has written"
        => ask_twice(&ctx.spawn(con(1), memory_in_shared::<MENDED>(&zeros(ctx, 2)))?);
    gather_in_a_branch: "only part of a grid reaches this barrier" => {
        let actors = ctx.spawn(con(32), gather_in_a_branch::<MENDED>(&zeros(ctx, 2)))?;
        actors.broadcast(1, PATIENCE)?;
        actors[0].ask(0, PATIENCE).map(drop)
    };
}
