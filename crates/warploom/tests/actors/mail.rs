//! Messages from kernel to kernel.

use std::sync::atomic::Ordering::Relaxed;

use warploom::Result;
use warploom::actor::{Actors, SendError};
use warploom::prelude::*;

use crate::cases::another_device;
use crate::places::split;
use crate::puppet::*;
use crate::waiting::PATIENCE;

fn a_flood_arrives_whole_by_each_route(ctx: &Context) -> Result<()> {
    let (home, other) = (puppets(ctx, 2)?, puppets(ctx, 1)?);
    let away = puppets(&ctx.on(&another_device()), 2)?;
    let routes = [
        (&home[0], &home[1]),
        (&home[0], &other[0]),
        (&home[0], &away[0]),
        (&away[1], &home[0]),
    ];
    for (sender, receiver) in routes {
        sender.ask(Flood(receiver.id(), 200), PATIENCE)?;
        await_digest(receiver, digest_of(0..200))?;
    }
    Ok(())
}

fn parts_of_a_device_share_its_mail(ctx: &Context) -> Result<()> {
    let halves = Vec::from_iter(split(ctx, 2).place().iter().cloned());
    let (left, right) = (
        puppets(&ctx.on(&halves[0]), 1)?,
        puppets(&ctx.on(&halves[1]), 1)?,
    );
    right.pause(PATIENCE)?;
    left[0].ask(Flood(right[0].id(), MAILBOX), PATIENCE)?;
    // A relay would have taken it.
    assert_eq!(try_from(&left[0], right[0].id(), 0)?, Err(SendError::Full));
    right.drain(PATIENCE)?;
    assert_eq!(right.state(PATIENCE)?.to_vec()?, [digest_of(0..MAILBOX)]);
    Ok(())
}

fn a_mailbox_holds_its_capacity_from_each_source_on_every_lap(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 2)?;
    let (sender, receiver) = (&actors[0], &actors[1]);
    for lap in 1..4 {
        receiver.pause(PATIENCE)?;
        for number in (lap - 1) * MAILBOX..lap * MAILBOX {
            assert_eq!(try_from(sender, receiver.id(), number)?, Ok(()));
            receiver.try_send(Read)?;
        }
        assert_eq!(try_from(sender, receiver.id(), 99)?, Err(SendError::Full));
        receiver.resume()?;
        await_digest(receiver, digest_of(0..lap * MAILBOX))?;
    }
    assert_eq!(try_from(sender, sender.id(), 3)?, Ok(()));
    await_digest(sender, digest_of([3]))
}

fn a_relay_waits_for_room_and_leaves_what_a_stop_refuses(ctx: &Context) -> Result<()> {
    let (sender, away) = (
        &puppets(ctx, 1)?[0],
        puppets(&ctx.on(&another_device()), 2)?,
    );
    away.pause(PATIENCE)?;
    let accepted = 2 * MAILBOX;
    sender.ask(Flood(away[0].id(), accepted), PATIENCE)?;
    away[0].resume()?;
    await_digest(&away[0], digest_of(0..accepted))?;

    sender.ask(Flood(away[1].id(), accepted), PATIENCE)?;
    away[1].stop(PATIENCE)?;
    let mut left = Vec::new();
    while left.len() < accepted as usize {
        left.extend(undelivered(&away[1])?);
    }
    assert_eq!(left, Vec::from_iter((0..accepted).map(Note)));
    assert_eq!(try_from(sender, away[1].id(), 0)?, Err(SendError::Stopped));
    Ok(())
}

fn a_send_says_why_it_was_refused(ctx: &Context) -> Result<()> {
    let (stopped, stranger) = (puppets(ctx, 1)?, crowds(ctx, 1, 8)?);
    stopped.stop(PATIENCE)?;
    let elsewhere = Context::builder().place(Place::cpu_interp()).build()?;
    let unknown = puppets(&elsewhere, 9)?[8].id();
    // The second device's directory is made after these actors.
    for ctx in [ctx.clone(), ctx.on(&another_device())] {
        let sender = &puppets(&ctx, 1)?[0];
        assert_eq!(
            try_from(sender, stopped[0].id(), 0)?,
            Err(SendError::Stopped)
        );
        assert_eq!(
            try_from(sender, stranger[0].id(), 0)?,
            Err(SendError::WrongType)
        );
        assert_eq!(try_from(sender, unknown, 0)?, Err(SendError::Unknown));
    }
    Ok(())
}

fn try_recv_takes_from_both_sources_and_answers_asks(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 2)?;
    let mut taker = actors[0].try_ask(Take(3))?;
    actors[0].send(Note(0), PATIENCE)?;
    let asks = [actors[0].try_ask(Note(1))?, actors[0].try_ask(Fail)?];
    assert_eq!(taker.wait(PATIENCE)?, digest_of(0..2));
    for mut ask in asks {
        assert_eq!(ask.wait(PATIENCE)?, digest_of(0..2));
    }

    // It has begun by the time that there has been room for all of these.
    let mut taker = actors[0].try_ask(Take(MAILBOX + 50))?;
    (0..MAILBOX).try_for_each(|_| actors[0].send(Read, PATIENCE).map(drop))?;
    actors[1].send(Flood(actors[0].id(), 50), PATIENCE)?;
    assert_eq!(taker.wait(PATIENCE)?, digest_of((0..2).chain(0..50)));
    Ok(())
}

const CROWD: u64 = 64;

/// What each thread of a block does.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Chore {
    Add(u64),
    /// Tries once to send an `Add` of its own bit.
    Offer(ActorId),
    /// Tries once to take an `Add`.
    Glance,
    /// Spins until it has taken an `Add`.
    Await,
}

/// Replies with how many threads succeeded.
#[actor]
fn crowd(me: Actor<Chore>, sum: &Atomic<u64>, chore: Chore) -> u64 {
    let block = me.thread().block();
    let add = |chore| {
        if let Chore::Add(number) = chore {
            sum.fetch_add(number, Relaxed);
        }
        true
    };
    let has_succeeded = match chore {
        Chore::Add(_) => block.rank() == 0 && add(chore),
        Chore::Offer(to) => me.send(to, Chore::Add(1 << block.rank())).is_ok(),
        Chore::Glance | Chore::Await => loop {
            match me.try_recv() {
                Some(letter) => break add(letter.message),
                None if matches!(chore, Chore::Glance) => break false,
                None => {}
            }
        },
    };
    block.reduce(u64::from(has_succeeded), Sum)
}

fn crowds(ctx: &Context, actors: usize, mailbox: usize) -> Result<Actors<Chore, u64, [u64]>> {
    let call = crowd(&ctx.data(vec![0; actors]));
    ctx.spawn(con(CROWD as usize), call.mailbox(mailbox))
}

fn threads_that_send_at_once_fill_a_mailbox_exactly(ctx: &Context) -> Result<()> {
    let actors = crowds(ctx, 2, 40)?;
    actors[1].pause(PATIENCE)?;
    assert_eq!(actors[0].ask(Chore::Offer(actors[1].id()), PATIENCE)?, 40);
    actors[1].drain(PATIENCE)?;
    assert_eq!(actors.state(PATIENCE)?.to_vec()?[1].count_ones(), 40);
    Ok(())
}

fn threads_find_all_the_room_that_the_host_has_made(ctx: &Context) -> Result<()> {
    let actors = crowds(ctx, 1, CROWD as usize)?;
    for _ in 0..8 {
        assert_eq!(actors[0].ask(Chore::Offer(ActorId::HOST), PATIENCE)?, CROWD);
        let mut bits = 0;
        for _ in 0..CROWD {
            let Chore::Add(bit) = actors.receive(PATIENCE)?.message else {
                panic!("only `Add`s were sent");
            };
            bits ^= bit;
        }
        assert_eq!(bits, u64::MAX);
    }
    Ok(())
}

fn threads_that_receive_at_once_each_take_their_own(ctx: &Context) -> Result<()> {
    let actors = crowds(ctx, 1, 41)?;
    actors.pause(PATIENCE)?;
    let mut glance = actors[0].try_ask(Chore::Glance)?;
    (0..40).try_for_each(|bit| actors[0].try_send(Chore::Add(1 << bit)).map(drop))?;
    actors.resume();
    assert_eq!(glance.wait(PATIENCE)?, 40);
    assert_eq!(actors.state(PATIENCE)?.to_vec()?, [(1 << 40) - 1]);

    let narrow = crowds(ctx, 1, 2)?;
    let mut wait = narrow[0].try_ask(Chore::Await)?;
    (0..CROWD).try_for_each(|bit| narrow[0].send(Chore::Add(1 << bit), PATIENCE).map(drop))?;
    assert_eq!(wait.wait(PATIENCE)?, CROWD);
    assert_eq!(narrow.state(PATIENCE)?.to_vec()?, [u64::MAX]);
    Ok(())
}

everywhere!(nvrtc: threads_that_send_at_once_fill_a_mailbox_exactly);
everywhere!(
    a_flood_arrives_whole_by_each_route,
    parts_of_a_device_share_its_mail,
    a_mailbox_holds_its_capacity_from_each_source_on_every_lap,
    a_relay_waits_for_room_and_leaves_what_a_stop_refuses,
    a_send_says_why_it_was_refused,
    try_recv_takes_from_both_sources_and_answers_asks,
    threads_find_all_the_room_that_the_host_has_made,
    threads_that_receive_at_once_each_take_their_own,
);
