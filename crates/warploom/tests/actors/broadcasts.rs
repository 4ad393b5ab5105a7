//! Messages to a whole group, in whose handlers it may meet.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{self, Wake, Waker};
use std::thread;
use std::time::Duration;

use warploom::actor::{Actors, Status};
use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::harness::{BRIEF, assert_error, kind_of};
use crate::puppet::{self, MAILBOX, digest_of, mix, note_all, puppets};
use crate::waiting::PATIENCE;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Motion {
    Note(u64),
    Read,
    /// Each notes the sum of all their digests.
    Pool,
    /// The actor at this index fails, while the others wait for it.
    Betray(usize),
}

use Motion::*;

#[actor]
fn delegate(me: Actor<Motion>, digest: &mut u64, motion: Motion) -> u64 {
    let t = me.thread();
    let is_first = t.block().rank() == 0;
    let noted = match motion {
        Note(number) => number,
        Read => return *digest,
        Pool => t.reduce(if is_first { *digest } else { 0 }, Sum),
        Betray(traitor) => {
            assert!(me.index() != traitor, "it was told to");
            t.sync();
            0
        }
    };
    if is_first {
        *digest = mix(*digest, noted);
    }
    0
}

type Delegates = Actors<Motion, u64, [u64]>;

fn delegates(ctx: &Context) -> Result<Delegates> {
    ctx.spawn(con(33), delegate(&ctx.data(vec![1, 2, 3])))
}

fn pool(digests: &mut [u64]) {
    let sum = digests.iter().copied().fold(0, u64::wrapping_add);
    digests
        .iter_mut()
        .for_each(|digest| *digest = mix(*digest, sum));
}

fn read_all(actors: &Delegates) -> Result<Vec<u64>> {
    actors
        .iter()
        .map(|actor| actor.ask(Read, PATIENCE))
        .collect()
}

fn a_broadcast_goes_to_all_or_none_in_order_with_other_sends(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 2)?;
    actors[1].pause(PATIENCE)?;
    note_all(&actors[1], 0..MAILBOX)?;
    assert_error(
        actors.broadcast(puppet::Fail, BRIEF),
        ErrorKind::Timeout,
        "the actors of `puppet` did not all make room in their mailboxes within 5ms",
    );
    actors.resume();
    note_all(&actors[0], 0..MAILBOX)?;
    actors.broadcast(puppet::Note(MAILBOX), PATIENCE)?;
    for actor in &actors {
        let digest = actor.ask(puppet::Note(MAILBOX + 1), PATIENCE)?;
        assert_eq!(digest, digest_of(0..MAILBOX + 2));
    }
    Ok(())
}

fn a_group_meets_in_order_with_other_sends(ctx: &Context) -> Result<()> {
    let (actors, mut model) = (delegates(ctx)?, [1, 2, 3]);
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..150 {
        let index = random.usize(..3);
        match random.u8(..3) {
            0 => {
                actors.broadcast(Pool, PATIENCE)?;
                pool(&mut model);
            }
            1 => {
                actors[index].send(Note(number), PATIENCE)?;
                model[index] = mix(model[index], number);
            }
            _ => assert_eq!(actors[index].ask(Read, PATIENCE)?, model[index]),
        }
    }
    actors.drain(PATIENCE)?;
    assert_eq!(actors.state(PATIENCE)?.to_vec()?, model);
    Ok(())
}

fn a_meeting_waits_for_a_paused_actor_but_not_a_stopped_one(ctx: &Context) -> Result<()> {
    let (actors, mut model) = (delegates(ctx)?, [1, 2, 3]);
    actors[0].pause(PATIENCE)?;
    actors.broadcast(Pool, PATIENCE)?;
    assert_eq!(kind_of(actors[1].ask(Read, BRIEF)), ErrorKind::Timeout);
    actors[0].resume()?;
    pool(&mut model);
    assert_eq!(read_all(&actors)?, model);

    actors[0].pause(PATIENCE)?;
    actors.broadcast(Pool, PATIENCE)?;
    actors[0].stop(PATIENCE)?;
    actors.broadcast(Pool, PATIENCE)?;
    actors.drain(PATIENCE)?;
    (0..2).for_each(|_| pool(&mut model[1..]));
    assert_eq!(actors.state(PATIENCE)?.to_vec()?, model);
    let left = actors[0].take_undelivered()?;
    assert_eq!(
        Vec::from_iter(left.iter().map(|letter| letter.message)),
        [Pool]
    );
    Ok(())
}

fn pauses_race_a_stream_of_meetings(ctx: &Context) -> Result<()> {
    let (actors, mut model) = (delegates(ctx)?, [1, 2, 3]);
    let broadcast_until_closed = || {
        let is_sent = |_: &usize| actors.broadcast(Pool, PATIENCE).is_ok();
        (0..).take_while(is_sent).count()
    };
    let sent = thread::scope(|scope| {
        let sender = scope.spawn(broadcast_until_closed);
        for actor in actors.iter().cycle().take(12) {
            actor.pause(PATIENCE)?;
            let paused = actors.state(PATIENCE)?.to_vec()?;
            assert_eq!(actors.state(PATIENCE)?.to_vec()?, paused);
            actor.resume()?;
            while actors.state(PATIENCE)?.to_vec()? == paused {}
        }
        actors.drain(PATIENCE).map(|()| sender.join().unwrap())
    })?;
    (0..sent).for_each(|_| pool(&mut model));
    assert_eq!(actors.state(PATIENCE)?.to_vec()?, model);
    Ok(())
}

/// A waker that broadcasts, and tells what came of that.
struct Latecomer(Delegates, mpsc::Sender<Result<()>>);

impl Wake for Latecomer {
    fn wake(self: Arc<Self>) {
        _ = self.1.send(self.0.broadcast(Pool, Duration::ZERO));
    }
}

fn a_group_closes_to_broadcasts_all_at_once(ctx: &Context) -> Result<()> {
    for close in [Delegates::drain, Delegates::stop] {
        let (actors, (tell, told)) = (delegates(ctx)?, mpsc::channel());
        actors[0].pause(PATIENCE)?;
        while actors[0].try_send(Read).is_ok() {}
        // This is woken when the first actor closes.
        let waker = Waker::from(Arc::new(Latecomer(actors.clone(), tell)));
        let mut send = pin!(actors[0].send_async(Read));
        let polled = send.as_mut().poll(&mut task::Context::from_waker(&waker));
        assert!(polled.is_pending());

        close(&actors, PATIENCE)?;
        let late = told.recv_timeout(PATIENCE).unwrap();
        assert_eq!(kind_of(late), ErrorKind::Stopped);
    }
    Ok(())
}

fn a_wide_barrier_needs_a_broadcast_and_a_fault_there_stops_all(ctx: &Context) -> Result<()> {
    let actors = delegates(ctx)?;
    let error = actors[0].ask(Pool, PATIENCE).unwrap_err().to_string();
    let expected = "`reduce` waits for the whole group of actors, so it needs a message that came \
                    from `broadcast`; to wait for this actor's own threads, call it on their block";
    assert!(error.contains(expected), "{error}");
    assert_eq!(actors[1].ask(Read, PATIENCE)?, 2);

    actors.broadcast(Betray(2), PATIENCE)?;
    let error = actors[1].ask(Read, PATIENCE).unwrap_err();
    let message = error.to_string();
    assert!(
        message.starts_with("actor 3 has stopped, as kernel `delegate` failed at"),
        "{message}"
    );
    assert_eq!(kind_of(actors[2].ask(Read, PATIENCE)), ErrorKind::Fault);
    assert_eq!(actors[2].status(), Status::Failed(error));
    Ok(())
}

everywhere!(nvrtc: a_group_meets_in_order_with_other_sends);
everywhere!(
    a_broadcast_goes_to_all_or_none_in_order_with_other_sends,
    a_meeting_waits_for_a_paused_actor_but_not_a_stopped_one,
    pauses_race_a_stream_of_meetings,
    a_group_closes_to_broadcasts_all_at_once,
    a_wide_barrier_needs_a_broadcast_and_a_fault_there_stops_all,
);
