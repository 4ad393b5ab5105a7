//! One message to one server and its reply, with nothing else in flight.

use std::sync::Arc;

use anyhow::Result;
use warploom::Context;

use super::spawn_servers;
use crate::benchmarks::Size;
use crate::peers::bare::{Echo, Launcher};
use crate::peers::tokio::{Server, Threads, converse_in_task};
use crate::race::{Race, Times};
use crate::script::{Script, TIMEOUT};

const MAILBOX: u32 = 128;

/// Both askers block a thread that is outside any runtime.
pub fn against_tokio(ctx: &Context, size: Size) -> Result<Times> {
    let runtime = Threads::Many.runtime()?;
    let server = Server::start(&runtime);
    blocking_against(ctx, size, |script, trips| {
        script.converse(trips, |message| server.ask(message))
    })
}

pub fn against_local_tokio(ctx: &Context, size: Size) -> Result<Times> {
    blocking_against(ctx, size, two_tasks(Threads::One)?)
}

pub fn against_echo(ctx: &Context, size: Size) -> Result<Times> {
    let mut echo = Echo::open(ctx)?;
    blocking_against(ctx, size, |script, trips| echo.converse(script, trips))
}

pub fn against_launch(ctx: &Context, size: Size) -> Result<Times> {
    let mut launcher = Launcher::open(ctx)?;
    blocking_against(ctx, size, |script, trips| {
        script.converse(trips, |message| launcher.ask(message))
    })
}

/// Both askers are tasks of the default runtime.
pub fn future_against_tokio(ctx: &Context, size: Size) -> Result<Times> {
    let (runtime, servers) = (Threads::Many.runtime()?, spawn_servers(ctx, 1, MAILBOX)?);
    let ours = |script: &mut Script, trips| {
        let server = servers[0].clone();
        converse_in_task(&runtime, script, trips, move |message| {
            let reply = server.ask_async(message);
            async { Ok(reply.await?) }
        })
    };
    race(size.pick(2_000, 5), ours, two_tasks(Threads::Many)?)
}

/// An asker and a server on one runtime.
fn two_tasks(threads: Threads) -> Result<impl FnMut(&mut Script, u32) -> Result<()>> {
    let runtime = threads.runtime()?;
    let server = Arc::new(Server::start(&runtime));
    Ok(move |script: &mut Script, trips| {
        let server = Arc::clone(&server);
        let ask = move |message| server.ask_async(message);
        converse_in_task(&runtime, script, trips, ask)
    })
}

fn blocking_against(
    ctx: &Context,
    size: Size,
    peer: impl FnMut(&mut Script, u32) -> Result<()>,
) -> Result<Times> {
    let servers = spawn_servers(ctx, 1, MAILBOX)?;
    let ours = |script: &mut Script, trips| {
        script.converse(trips, |message| Ok(servers[0].ask(message, TIMEOUT)?))
    };
    race(size.pick(10_000, 5), ours, peer)
}

fn race(
    repeats: u32,
    mut ours: impl FnMut(&mut Script, u32) -> Result<()>,
    mut peer: impl FnMut(&mut Script, u32) -> Result<()>,
) -> Result<Times> {
    let (mut our_script, mut peer_script) = (Script::new(0), Script::new(0));
    Race::of(repeats).run(
        |trips| ours(&mut our_script, trips),
        |trips| peer(&mut peer_script, trips),
    )
}
