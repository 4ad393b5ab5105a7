//! Sending, asking and receiving on the host, at once or with a timeout.

use std::thread;
use std::time::Duration;

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::harness::{BRIEF, assert_error, kind_of};
use crate::puppet::*;
use crate::waiting::{PATIENCE, wait_until};

fn messages_are_handled_once_and_in_order(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 3)?;
    note_all(&actors[0], 0..300)?;
    note_all(&actors[2], 5..7)?;
    assert_eq!(actors[0].ask(Read, PATIENCE)?, digest_of(0..300));
    assert_eq!(actors[1].ask(Read, Duration::MAX)?, 0);
    assert_eq!(actors[2].ask(Note(7), PATIENCE)?, digest_of(5..8));
    Ok(())
}

fn a_full_mailbox_refuses_or_times_out_and_keeps_what_it_has(ctx: &Context) -> Result<()> {
    let actor = &puppets(ctx, 1)?[0];
    actor.pause(PATIENCE)?;
    (0..MAILBOX).try_for_each(|number| actor.try_send(Note(number)).map(drop))?;
    let full = "the mailbox of actor 1 (`puppet`) is full, with 5 messages; wait for room, or spawn \
                it with a larger `mailbox`";
    assert_error(actor.try_send(Fail), ErrorKind::Full, full);
    assert_error(actor.try_ask(Fail), ErrorKind::Full, full);
    let late = "actor 1 (`puppet`) did not make room in its mailbox within 5ms; it is paused";
    assert_error(actor.send(Fail, BRIEF), ErrorKind::Timeout, late);
    assert_error(actor.ask(Fail, BRIEF), ErrorKind::Timeout, late);
    assert_eq!(
        kind_of(actor.send(Fail, Duration::ZERO)),
        ErrorKind::Timeout
    );
    actor.resume()?;
    assert_eq!(actor.ask(Read, PATIENCE)?, digest_of(0..MAILBOX));
    Ok(())
}

fn each_reply_goes_to_its_own_ask(ctx: &Context) -> Result<()> {
    let actor = &puppets(ctx, 1)?[0];
    actor.pause(PATIENCE)?;
    let late = "actor 1 (`puppet`) did not reply within 5ms; it is paused";
    assert_error(actor.ask(Note(0), BRIEF), ErrorKind::Timeout, late);
    let mut first = actor.try_ask(Note(1))?;
    drop(actor.try_ask(Note(2))?);
    let mut last = actor.try_ask(Note(3))?;
    assert_error(first.wait(BRIEF), ErrorKind::Timeout, late);
    actor.resume()?;
    assert_eq!(last.wait(PATIENCE)?, digest_of(0..4));
    assert_eq!(first.wait(PATIENCE)?, digest_of(0..2));
    let taken = "this reply has been taken";
    assert_error(first.wait(PATIENCE), ErrorKind::InvalidInput, taken);

    // Replies that nobody wants do not use up the room for others.
    for number in 4..50 {
        wait_until(|| actor.try_ask(Note(number)).is_ok());
    }
    assert_eq!(actor.ask(Read, PATIENCE)?, digest_of(0..50));
    Ok(())
}

fn the_host_receives_each_actors_messages_in_order(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 3)?;
    let late = "actor 2 (`puppet`) did not send the host a message within 5ms";
    assert_error(actors[1].receive::<u64>(BRIEF), ErrorKind::Timeout, late);
    let late = "the actors of `puppet` did not send the host a message within 5ms";
    assert_error(actors.receive::<u64>(BRIEF), ErrorKind::Timeout, late);

    actors.broadcast(Report(40), PATIENCE)?;
    assert_error(
        actors[1].receive::<i64>(PATIENCE),
        ErrorKind::InvalidInput,
        "the next message from actor 2 (`puppet`) is not a `i64`; receive it as the type that was \
         sent",
    );
    let mut counts = [0; 3];
    for _ in 0..3 * 40 {
        let letter = actors.receive::<u64>(PATIENCE)?;
        let count = &mut counts[letter.envelope.source.number() as usize - 1];
        assert_eq!(letter.message, *count);
        *count += 1;
    }
    assert_eq!(kind_of(actors.receive::<u64>(BRIEF)), ErrorKind::Timeout);
    Ok(())
}

fn threads_share_an_actor(ctx: &Context) -> Result<()> {
    let actor = &puppets(ctx, 1)?[0];
    let ask_often = || (0..50).map(|_| actor.ask(Note(1), PATIENCE)).collect();
    let replies: Result<Vec<Vec<u64>>> = thread::scope(|scope| {
        let askers = [(); 8].map(|()| scope.spawn(ask_often));
        askers
            .map(|asker| asker.join().unwrap())
            .into_iter()
            .collect()
    });
    let mut replies = replies?.concat();
    let mut expected = Vec::from_iter((1..=8 * 50).map(|count| digest_of(vec![1; count])));
    replies.sort_unstable();
    expected.sort_unstable();
    assert_eq!(replies, expected);
    Ok(())
}

fn an_actor_outlives_its_handles_and_is_found_by_id(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 2)?;
    let id = actors[1].id();
    actors[1].send(Report(100), PATIENCE)?;
    drop(actors);
    let _another = puppets(ctx, 1)?;
    let found = ctx.actor::<Command, u64>(id)?;
    for number in 0..100 {
        assert_eq!(found.receive::<u64>(PATIENCE)?.message, number);
    }
    assert_eq!(format!("{found:?}"), "ActorRef(puppet, 2)");
    Ok(())
}

everywhere!(nvrtc: messages_are_handled_once_and_in_order);
everywhere!(
    a_full_mailbox_refuses_or_times_out_and_keeps_what_it_has,
    each_reply_goes_to_its_own_ask,
    the_host_receives_each_actors_messages_in_order,
    threads_share_an_actor,
    an_actor_outlives_its_handles_and_is_found_by_id,
);
