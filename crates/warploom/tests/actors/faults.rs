//! A fault stops one actor.

use warploom::actor::{SendError, Status};
use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::cases::Case;
use crate::child::output_of;
use crate::harness::assert_error;
use crate::puppet::*;
use crate::waiting::{PATIENCE, wait_until};

/// The error of the puppet with this id, which is at this index.
fn told_to_fail(id: u32, index: usize) -> String {
    let mut lines = (1..).zip(include_str!("puppet.rs").lines());
    let find = |(line, text): (usize, &str)| Some((line, text.find("panic!")? + 1));
    let (line, column) = lines.find_map(find).unwrap();
    format!(
        "actor {id} has stopped, as kernel `puppet` failed at crates/warploom/tests/actors/\
         puppet.rs:{line}:{column}: panicked: it was told to, in block {index}, thread 0"
    )
}

fn a_fault_stops_its_actor_alone(ctx: &Context) -> Result<()> {
    let (others, actors) = (puppets(ctx, 1)?, puppets(ctx, 2)?);
    let (peer, actor) = (&actors[0], &actors[1]);
    let busy = Busy::make(peer)?;
    actor.pause(PATIENCE)?;
    let [answered, fatal, late] = [Note(1), Fail, Note(2)].map(|command| actor.try_ask(command));
    actor.resume()?;

    let fault = told_to_fail(3, 1);
    assert_error(late?.wait(PATIENCE), ErrorKind::Fault, &fault);
    assert_eq!(answered?.wait(PATIENCE)?, digest_of([1]));
    let refusals = [
        fatal?.wait(PATIENCE).map(drop),
        actor.try_send(Read).map(drop),
        actor.ask(Read, PATIENCE).map(drop),
        actor.receive::<u64>(PATIENCE).map(drop),
        actor.pause(PATIENCE),
        actor.resume(),
        actor.drain(PATIENCE),
        actor.stop(PATIENCE),
    ];
    for refusal in refusals {
        assert_error(refusal, ErrorKind::Fault, &fault);
    }
    assert!(matches!(actor.status(), Status::Failed(error) if error.to_string() == fault));
    assert_eq!(undelivered(actor)?, [Note(2)]);
    assert_eq!(
        try_from(&others[0], actor.id(), 0)?,
        Err(SendError::Stopped)
    );

    busy.release()?;
    // The launch that follows this has the failed actor's block too.
    assert_eq!(actors.state(PATIENCE)?.to_vec()?, [0, digest_of([1])]);
    assert_eq!(peer.ask(Note(5), PATIENCE)?, digest_of([5]));
    actors.drain(PATIENCE)?;
    assert_eq!(actors.state(PATIENCE)?.to_vec()?, [[5], [1]].map(digest_of));
    Ok(())
}

fn a_fault_releases_those_who_wait_for_room(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 2)?;
    let busy = Busy::make(&actors[0])?;
    actors[0].send(Fail, PATIENCE)?;
    let mut flood = actors[1].try_ask(Flood(actors[0].id(), 1000))?;
    busy.release()?;
    assert_eq!(flood.wait(PATIENCE)?, 0);
    assert_error(
        actors[0].drain(PATIENCE),
        ErrorKind::Fault,
        &told_to_fail(1, 0),
    );
    Ok(())
}

#[actor]
fn look_up(me: Actor<usize>, _: &mut u8, last: usize, table: &[u32]) -> u32 {
    let block = me.thread().block();
    let found = table[if block.rank() == 39 { last } else { 0 }];
    if block.rank() == 0 {
        return found;
    }
    block.sync();
    _ = me.peer(found as usize);
    found
}

fn a_fault_in_any_thread_withholds_the_reply(ctx: &Context) -> Result<()> {
    let call = look_up(&ctx.data(vec![0; 2]), &ctx.data(vec![1, 2]));
    let actors = ctx.spawn(con(40), call)?;
    let faults = [
        "index 2 is out of range for `table` (length 2), in block 0, thread 39",
        "there is no peer 2 in a group of 2 (left: 2, right: 2), in block 1, thread 39",
    ];
    for ((actor, last), fault) in actors.iter().zip([2, 1]).zip(faults) {
        assert_eq!(actor.ask(0, PATIENCE)?, 1);
        let error = actor.ask(last, PATIENCE).unwrap_err().to_string();
        assert!(error.ends_with(fault), "{error}");
    }
    Ok(())
}

fn a_fault_that_nobody_reads_is_reported(case: &Case) -> Result<()> {
    let written = output_of(&[], || {
        let ctx = case.context();
        let actors = puppets(&ctx, 2).unwrap();
        actors[0].send(Fail, PATIENCE).unwrap();
        wait_until(|| try_from(&actors[1], actors[0].id(), 0) == Ok(Err(SendError::Stopped)));
    });
    if let Some(written) = written {
        let warning = format!("nobody read this error: {}\n", told_to_fail(1, 0));
        assert!(written.stderr.ends_with(&warning), "{}", written.stderr);
    }
    Ok(())
}

everywhere!(
    a_fault_stops_its_actor_alone,
    a_fault_releases_those_who_wait_for_room,
    a_fault_in_any_thread_withholds_the_reply,
);
run!([interp_stream cuda_stream]: a_fault_that_nobody_reads_is_reported);
