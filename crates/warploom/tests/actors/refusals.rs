//! Bad input is an error that says what to do, and the context carries on.

use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::harness::assert_error;
use crate::places::split;
use crate::puppet::*;
use crate::waiting::PATIENCE;

fn a_bad_spawn_is_refused(ctx: &Context) -> Result<()> {
    let call = puppet(&ctx.data(vec![0]));
    let refusals = [
        (
            ctx.spawn(con(1), puppet(&ctx.data(vec![]))),
            "cannot spawn `puppet`: it has no states, and each actor needs one",
        ),
        (
            ctx.spawn(con(1), call.clone().mailbox(0)),
            "cannot spawn `puppet`: a mailbox holds from 1 to 1048576 messages, not 0",
        ),
        (
            ctx.spawn(con(2).con(32), call.clone()),
            "cannot spawn `puppet` as con(2).con(32): an actor is one block, and there is one for \
             each state; give only its threads, as in con(32)",
        ),
    ];
    for (refusal, message) in refusals {
        assert_error(refusal, ErrorKind::InvalidInput, message);
    }
    let stranger = Context::builder().place(Place::cpu_interp()).build()?;
    let refusals = [
        (
            ctx.spawn(con(0), call.clone()),
            "a block needs from 1 to 1024 threads",
        ),
        (
            ctx.spawn(con(1025), call.clone()),
            "holds at most 1024 threads",
        ),
        (
            split(ctx, 2).spawn(con(1), call.clone()),
            "choose one of its places with `on`",
        ),
        (
            stranger.spawn(con(1), call.clone()),
            "`digest` is data from another context; make it with the context that runs the task",
        ),
    ];
    for (refusal, ending) in refusals {
        let error = refusal.unwrap_err().to_string();
        assert!(error.ends_with(ending), "{error}");
    }
    assert_eq!(
        ctx.spawn(con(1), call)?[0].ask(Note(1), PATIENCE)?,
        digest_of([1])
    );
    Ok(())
}

fn an_id_must_be_of_a_live_actor_with_those_types(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 1)?;
    let id = actors[0].id();
    assert_error(
        ctx.actor::<u32, u64>(id),
        ErrorKind::InvalidInput,
        "actor 1 (`puppet`) takes `actors::puppet::Command` and replies `u64`, not `u32` and `u64`",
    );
    let stranger = Context::builder().place(Place::cpu_interp()).build()?;
    for id in [ActorId::HOST, puppets(&stranger, 2)?[1].id()] {
        let message = format!("this context has no actor {}", id.number());
        assert_error(
            ctx.actor::<Command, u64>(id),
            ErrorKind::InvalidInput,
            &message,
        );
    }
    actors.stop(PATIENCE)?;
    drop(actors);
    let successor = &puppets(ctx, 1)?[0];
    assert_error(
        ctx.actor::<Command, u64>(id),
        ErrorKind::Stopped,
        "actor 1 has been stopped",
    );
    assert_eq!(
        try_from(successor, id, 0)?,
        Err(warploom::actor::SendError::Stopped)
    );
    Ok(())
}

#[actor]
fn bulky<M: Element, R: Element + Default, S: Element + Default>(me: Actor<M>, _: &S, _: M) -> R {
    _ = me.send(ActorId::HOST, S::default());
    R::default()
}

fn an_oversized_message_is_refused(ctx: &Context) -> Result<()> {
    type Large = ([u64; 32], u8);
    let (small, large) = (ctx.data(vec![0_u8]), ctx.data(vec![Large::default()]));
    let refusals = [
        ctx.spawn(con(1), bulky::<Large, (), _>(&small)).map(drop),
        ctx.spawn(con(1), bulky::<(), Large, _>(&small)).map(drop),
        ctx.spawn(con(1), bulky::<(), (), _>(&large)).map(drop),
    ];
    for refusal in refusals {
        let error = refusal.unwrap_err();
        let ending = "a `([u64; 32], u8)` takes 264 bytes, and a message or a reply has at most 256; \
                      send it in parts, or send an index into data that the actor has";
        assert!(error.to_string().ends_with(ending), "{error}");
        assert!(error.to_string().contains("`bulky`"), "{error}");
        assert_eq!(error.kind(), ErrorKind::Limit);
    }
    Ok(())
}

#[actor]
fn wide(me: Actor<()>, _: &(), _: ()) -> usize {
    me.index()
}

fn no_more_actors_than_can_be_resident(ctx: &Context) -> Result<()> {
    let spawn = |actors| ctx.spawn(con(1024), wide(&ctx.data(vec![(); actors])).mailbox(1));
    let error = spawn(100_000).unwrap_err().to_string();
    let (_, rest) = error.split_once(" holds ").expect(&error);
    let most: usize = rest.split_once(' ').unwrap().0.parse().unwrap();
    let refusal = |actors, beside| {
        format!(
            "cannot spawn `wide`: {actors} actors must be resident at once, but {} holds {most} of \
             them{beside}; spawn fewer, or give each fewer threads",
            ctx.place()
        )
    };
    assert_error(spawn(most + 1), ErrorKind::Limit, &refusal(most + 1, ""));
    let (many, last) = (spawn(most - 1)?, spawn(1)?);
    let full = refusal(1, ", and 0 beside the actors that it has");
    assert_error(spawn(1), ErrorKind::Limit, &full);
    assert_eq!(many[most - 2].ask((), PATIENCE)?, most - 2);
    last.stop(PATIENCE)?;
    assert_eq!(spawn(1)?[0].ask((), PATIENCE)?, 0);
    Ok(())
}

fn the_room_of_a_dropped_group_is_free_at_once(ctx: &Context) -> Result<()> {
    // Each mailbox takes 32 MiB of the 48.
    let spawn = || ctx.spawn(con(1), wide(&ctx.data(vec![()])).mailbox(1 << 19));
    let first = spawn()?;
    let message = format!(
        "cannot spawn more actors on {}: their mailboxes need 33555072 bytes, and there is room for \
         16776576; give them a smaller `mailbox`",
        ctx.place()
    );
    assert_error(spawn(), ErrorKind::Limit, &message);
    first[0].ask((), PATIENCE)?;
    first.stop(PATIENCE)?;
    drop(first);
    assert_eq!(spawn()?[0].ask((), PATIENCE)?, 0);
    Ok(())
}

#[kernel]
fn child(_: Thread) {}

#[actor]
fn parent(_: Actor<()>, _: &(), _: ()) {
    launch!(con(1), child());
}

fn a_handler_cannot_launch(ctx: &Context) -> Result<()> {
    let error = ctx.spawn(con(1), parent(&ctx.data(vec![()]))).unwrap_err();
    let ending = "an actor cannot launch a kernel; send to another actor, or to the host";
    assert!(error.to_string().ends_with(ending), "{error}");
    assert_eq!(error.kind(), ErrorKind::Compile);
    Ok(())
}

everywhere!(
    a_bad_spawn_is_refused,
    an_id_must_be_of_a_live_actor_with_those_types,
    an_oversized_message_is_refused,
    no_more_actors_than_can_be_resident,
    the_room_of_a_dropped_group_is_free_at_once,
    a_handler_cannot_launch,
);
