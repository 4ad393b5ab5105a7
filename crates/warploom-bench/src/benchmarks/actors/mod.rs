//! Resident actors. On both sides every message is handled, and the host checks every reply.

pub mod hop;
pub mod pipelined;
pub mod round_trip;

use warploom::actor::Actors;
use warploom::prelude::*;
use warploom::{Engine, Hierarchy, Result};

use crate::script::mix;

#[actor]
fn server(me: Actor<u32>, state: &mut u32, message: u32) -> u32 {
    let mut reply = 0;
    if me.thread().block().rank() == 0 {
        reply = mix(*state, message);
        *state = reply;
    }
    reply
}

fn spawn_servers(ctx: &Context, count: usize, mailbox: u32) -> Result<Actors<u32, u32, [u32]>> {
    let states = ctx.data(vec![0; count]);
    ctx.spawn(threads(ctx), server(&states).mailbox(mailbox as usize))
}

/// On a GPU a warp fetches all the words of a message at once, where one thread would wait for each.
fn threads(ctx: &Context) -> Hierarchy {
    con(if ctx.engine() == Engine::Cuda { 32 } else { 1 })
}
