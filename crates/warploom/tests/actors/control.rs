//! Pausing, stopping and draining.

use std::thread;

use warploom::actor::{SendError, Status};
use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::harness::{BRIEF, assert_error, kind_of};
use crate::puppet::*;
use crate::waiting::{PATIENCE, wait_until};

const STOPPED: &str = "actor 1 (`puppet`) has been stopped";

fn still_running(verb: &str) -> String {
    format!(
        "actor 1 (`puppet`) did not {verb} within 5ms; its handler is still running or waiting, \
         or its device is busy"
    )
}

fn a_paused_actor_keeps_its_messages_while_its_peers_go_on(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 3)?;
    actors[0].pause(PATIENCE)?;
    actors[1].pause(PATIENCE)?;
    assert_eq!(actors[0].status(), Status::Paused);
    note_all(&actors[0], 0..3)?;
    actors[2].ask(Flood(actors[1].id(), 4), PATIENCE)?;
    assert_eq!(actors.state(PATIENCE)?.to_vec()?, [0; 3]);
    actors.resume();
    assert_eq!(actors[0].status(), Status::Running);
    // No message from the host follows, so the resume alone must wake them.
    let expected = [digest_of(0..3), digest_of(0..4), 0];
    while actors.state(PATIENCE)?.to_vec()? != expected {}
    Ok(())
}

fn a_pause_waits_for_the_handler_and_outlasts_its_timeout(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 1)?;
    let busy = Busy::make(&actors[0])?;
    note_all(&actors[0], 0..2)?;
    let late = still_running("pause");
    assert_error(actors.pause(BRIEF), ErrorKind::Timeout, &late);
    assert_error(
        actors.state(BRIEF),
        ErrorKind::Timeout,
        "the actors of `puppet` did not all finish their messages within 5ms",
    );
    assert_eq!(busy.release()?, 0);
    actors.pause(PATIENCE)?;
    assert_eq!(actors.state(PATIENCE)?.to_vec()?, [0]);
    actors[0].resume()?;
    assert_eq!(actors[0].ask(Read, PATIENCE)?, digest_of(0..2));
    Ok(())
}

fn a_stop_lets_the_handler_end_and_leaves_the_rest(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 2)?;
    let (actor, peer) = (&actors[0], &actors[1]);
    let busy = Busy::make(actor)?;
    let sent = actor.send(Note(7), PATIENCE)?;
    let mut unanswered = actor.try_ask(Read)?;
    peer.ask(Flood(actor.id(), 2), PATIENCE)?;
    assert_error(
        actor.stop(BRIEF),
        ErrorKind::Timeout,
        &still_running("stop"),
    );
    assert_eq!(actor.status(), Status::Stopping);
    assert_error(
        actor.take_undelivered(),
        ErrorKind::InvalidInput,
        "actor 1 (`puppet`) may yet handle its messages; stop it first",
    );

    assert_eq!(busy.release()?, 0);
    let cut_short = "actor 1 (`puppet`) was stopped before it replied";
    assert_error(unanswered.wait(PATIENCE), ErrorKind::Stopped, cut_short);
    assert_eq!(actor.status(), Status::Stopped);
    let letters = actor.take_undelivered()?;
    let messages = Vec::from_iter(letters.iter().map(|letter| letter.message));
    assert_eq!(messages, [Note(7), Read, Note(0), Note(1)]);
    assert_eq!(letters[0].envelope, sent);
    assert_eq!(letters[2].envelope.source, peer.id());
    assert_eq!(undelivered(actor)?, []);
    assert_eq!(actors.state(PATIENCE)?.to_vec()?, [0, 0]);
    Ok(())
}

fn a_stopped_actor_refuses_all_but_its_last_words(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 2)?;
    let actor = &actors[0];
    actor.ask(Report(1), PATIENCE)?;
    actor.stop(PATIENCE)?;
    assert_eq!(actor.receive::<u64>(PATIENCE)?.message, 0);
    let refusals = [
        actor.try_send(Read).map(drop),
        actor.send(Read, PATIENCE).map(drop),
        actor.ask(Read, PATIENCE).map(drop),
        actor.receive::<u64>(PATIENCE).map(drop),
        actor.pause(PATIENCE),
        actor.resume(),
    ];
    for refusal in refusals {
        assert_error(refusal, ErrorKind::Stopped, STOPPED);
    }
    assert_eq!(
        try_from(&actors[1], actor.id(), 0)?,
        Err(SendError::Stopped)
    );
    actor.stop(PATIENCE)?;
    actor.drain(PATIENCE)?;

    actors.broadcast(Note(1), PATIENCE)?;
    actors.drain(PATIENCE)?;
    assert_eq!(actors.state(PATIENCE)?.to_vec()?, [0, digest_of([1])]);
    assert_error(
        actors.broadcast(Read, PATIENCE),
        ErrorKind::Stopped,
        STOPPED,
    );
    assert_error(actors.receive::<u64>(PATIENCE), ErrorKind::Stopped, STOPPED);
    Ok(())
}

fn a_drain_handles_all_that_was_accepted(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 3)?;
    let busy = Busy::make(&actors[0])?;
    let mut reply = actors[0].try_ask(Note(9))?;
    let late = still_running("drain");
    assert_error(actors[0].drain(BRIEF), ErrorKind::Timeout, &late);
    assert_eq!(actors[0].status(), Status::Draining);
    assert_error(
        actors[0].try_send(Fail),
        ErrorKind::Stopped,
        "actor 1 (`puppet`) is being drained, and takes no more messages",
    );
    busy.release()?;

    actors[1].pause(PATIENCE)?;
    actors[2].ask(Flood(actors[1].id(), MAILBOX), PATIENCE)?;
    actors.drain(PATIENCE)?;
    assert_eq!(reply.wait(PATIENCE)?, digest_of([9]));
    let expected = [digest_of([9]), digest_of(0..MAILBOX), 0];
    assert_eq!(actors.state(PATIENCE)?.to_vec()?, expected);
    for actor in &actors {
        assert_eq!(
            (actor.status(), undelivered(actor)?),
            (Status::Stopped, vec![])
        );
    }
    Ok(())
}

/// The numbers of an actor's notes from 0, given those that it left, must be split with no gap.
fn assert_each_is_handled_or_left(digest: u64, left: &[Command], accepted: u64) {
    let handled = accepted - left.len() as u64;
    assert_eq!(left, Vec::from_iter((handled..accepted).map(Note)));
    assert_eq!(digest, digest_of(0..handled));
}

fn a_stop_or_drain_that_races_the_host_loses_nothing(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 12)?;
    for (index, actor) in actors.iter().enumerate() {
        let is_drain = index % 2 == 1;
        let send_until_refused = || {
            let refusal = |number| Some((number, actor.send(Note(number), PATIENCE).err()?));
            (0..).find_map(refusal).unwrap()
        };
        let (accepted, error) = thread::scope(|scope| {
            let sender = scope.spawn(send_until_refused);
            wait_until(|| actors.state(PATIENCE).unwrap().to_vec().unwrap()[index] != 0);
            let ended = if is_drain {
                actor.drain(PATIENCE)
            } else {
                actor.stop(PATIENCE)
            };
            ended.map(|()| sender.join().unwrap())
        })?;
        assert_eq!(error.kind(), ErrorKind::Stopped);
        let (digest, left) = (
            actors.state(PATIENCE)?.to_vec()?[index],
            undelivered(actor)?,
        );
        assert!(!is_drain || left.is_empty(), "{left:?}");
        assert_each_is_handled_or_left(digest, &left, accepted);
    }
    Ok(())
}

fn a_stop_that_races_a_kernel_loses_nothing(ctx: &Context) -> Result<()> {
    let (sender, receivers) = (&puppets(ctx, 1)?[0], puppets(ctx, 6)?);
    for (index, receiver) in receivers.iter().enumerate() {
        let accepted = thread::scope(|scope| {
            let mut accepted = 0;
            let mut stopper = None;
            loop {
                match try_from(sender, receiver.id(), accepted)? {
                    Ok(()) => accepted += 1,
                    Err(SendError::Full) => {}
                    Err(error) => break assert_eq!(error, SendError::Stopped),
                }
                stopper.get_or_insert_with(|| scope.spawn(|| receiver.stop(PATIENCE)));
            }
            stopper.unwrap().join().unwrap().map(|()| accepted)
        })?;
        let digest = receivers.state(PATIENCE)?.to_vec()?[index];
        assert_each_is_handled_or_left(digest, &undelivered(receiver)?, accepted);
    }
    assert_eq!(kind_of(receivers[0].resume()), ErrorKind::Stopped);
    Ok(())
}

everywhere!(
    a_paused_actor_keeps_its_messages_while_its_peers_go_on,
    a_pause_waits_for_the_handler_and_outlasts_its_timeout,
    a_stop_lets_the_handler_end_and_leaves_the_rest,
    a_stopped_actor_refuses_all_but_its_last_words,
    a_drain_handles_all_that_was_accepted,
    a_stop_or_drain_that_races_the_host_loses_nothing,
    a_stop_that_races_a_kernel_loses_nothing,
);
