//! Each wait as a future, and wakers that do awkward things.

use std::pin::Pin;
use std::sync::{Arc, OnceLock, mpsc};
use std::task::{self, Wake, Waker};
use std::time::{Duration, Instant};

use warploom::actor::{Clock, Reply, Status};
use warploom::prelude::*;
use warploom::{ErrorKind, Result};

use crate::cases::Case;
use crate::harness::{context, kind_of};
use crate::puppet::*;
use crate::waiting::{PATIENCE, block_on, is_pending, wait_until};

/// Calls a closure when it is woken.
struct Alarm<F>(F);

impl<F: Fn()> Wake for Alarm<F> {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

fn waker(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    Arc::new(Alarm(on_wake)).into()
}

#[track_caller]
fn begin(future: &mut (impl Future + Unpin), waker: &Waker) {
    let polled = Pin::new(future).poll(&mut task::Context::from_waker(waker));
    assert!(polled.is_pending());
}

/// The result of a future that must wait, and that `cause` must then wake.
fn woken_by<F: Future + Send + 'static>(
    future: F,
    cause: impl FnOnce() -> Result<()>,
) -> Result<F::Output> {
    let (mut future, (sender, woken)) = (Box::pin(future), mpsc::channel());
    begin(&mut future, &waker(move || _ = sender.send(())));
    cause()?;
    woken.recv_timeout(PATIENCE).expect("it is woken");
    Ok(block_on(future))
}

fn each_future_is_woken_when_it_can_go_on(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 1)?;
    let actor = &actors[0];
    let fill = |first| {
        actor
            .pause(PATIENCE)
            .and_then(|()| note_all(actor, first..first + MAILBOX))
    };
    fill(0)?;
    woken_by(actor.send_async(Note(5)), || actor.resume())??;
    await_digest(actor, digest_of(0..6))?;
    fill(6)?;
    woken_by(actors.broadcast_async(Note(11)), || actor.resume())??;
    await_digest(actor, digest_of(0..12))?;
    fill(12)?;
    assert_eq!(
        woken_by(actor.ask_async(Note(17)), || actor.resume())??,
        digest_of(0..18)
    );
    actor.pause(PATIENCE)?;
    assert_eq!(
        woken_by(actor.try_ask(Note(18))?, || actor.resume())??,
        digest_of(0..19)
    );

    let report = || actor.try_send(Report(1)).map(drop);
    assert_eq!(woken_by(actor.receive_async::<u64>(), report)??.message, 0);
    assert_eq!(woken_by(actors.receive_async::<u64>(), report)??.message, 0);
    Ok(())
}

fn each_future_is_woken_by_an_end(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 4)?;
    actors.pause(PATIENCE)?;
    note_all(&actors[0], 0..MAILBOX)?;
    let sent = woken_by(actors[0].send_async(Read), || actors[0].stop(PATIENCE))?;
    assert_eq!(kind_of(sent), ErrorKind::Stopped);
    let reply = woken_by(actors[1].ask_async(Read), || actors[1].stop(PATIENCE))?;
    assert_eq!(kind_of(reply), ErrorKind::Stopped);
    let reply = woken_by(actors[2].ask_async(Fail), || actors[2].resume())?;
    assert_eq!(kind_of(reply), ErrorKind::Fault);
    let letter = woken_by(actors.receive_async::<u64>(), || actors.drain(PATIENCE))?;
    assert_eq!(kind_of(letter), ErrorKind::Stopped);
    Ok(())
}

fn a_dropped_future_loses_nothing_and_keeps_no_waker(ctx: &Context) -> Result<()> {
    let actors = puppets(ctx, 2)?;
    let (actor, task) = (&actors[0], Arc::new(Alarm(|| ())));
    actor.pause(PATIENCE)?;
    drop(actor.send_async(Note(0)));
    begin(
        &mut Box::pin(actor.ask_async(Note(1))),
        &Arc::clone(&task).into(),
    );
    note_all(actor, 2..MAILBOX)?;
    begin(
        &mut Box::pin(actor.send_async(Fail)),
        &Arc::clone(&task).into(),
    );
    begin(
        &mut Box::pin(actors.receive_async::<u64>()),
        &Arc::clone(&task).into(),
    );
    wait_until(|| Arc::strong_count(&task) == 1);
    actor.resume()?;
    assert_eq!(actor.ask(Report(1), PATIENCE)?, digest_of(0..MAILBOX));
    assert_eq!(actors.receive::<u64>(PATIENCE)?.message, 0);
    Ok(())
}

fn a_future_is_woken_though_its_twin_was_dropped(ctx: &Context) -> Result<()> {
    let (actor, (sender, woken)) = (&puppets(ctx, 1)?[0], mpsc::channel());
    let waker = waker(move || _ = sender.send(()));
    let [mut kept, mut twin] = [(); 2].map(|()| Box::pin(actor.receive_async::<u64>()));
    begin(&mut kept, &waker);
    begin(&mut twin, &waker);
    drop(twin);
    actor.try_send(Report(1))?;
    woken.recv_timeout(PATIENCE).expect("it is woken");
    assert_eq!(block_on(kept)?.message, 0);
    Ok(())
}

fn a_waker_may_use_its_actor_own_a_reply_or_panic(ctx: &Context) -> Result<()> {
    let actor = puppets(ctx, 1)?[0].clone();
    actor.pause(PATIENCE)?;
    let (mut first, mut second) = (actor.try_ask(Read)?, actor.try_ask(Note(0))?);
    let owned = actor.try_ask(Read)?;
    begin(&mut first, &waker(move || _ = owned.envelope()));
    // This drops the last waker, and so its reply. Unlike `panic!`, the new one prints nothing.
    begin(
        &mut first,
        &waker(|| std::panic::resume_unwind(Box::new(()))),
    );
    let (again, (sender, woken)) = (actor.clone(), mpsc::channel());
    let ctx = ctx.clone();
    let meddle = move || {
        let spawned = puppets(&ctx, 1).and_then(|more| more[0].ask(Read, PATIENCE));
        _ = sender.send((again.try_send(Note(1)).is_ok(), spawned));
    };
    begin(&mut second, &waker(meddle));
    actor.resume()?;
    assert_eq!(woken.recv_timeout(PATIENCE), Ok((true, Ok(0))));
    assert_eq!((block_on(first)?, block_on(second)?), (0, digest_of([0])));
    assert_eq!(block_on(actor.ask_async(Read))?, digest_of(0..2));
    Ok(())
}

/// The waker runs on the thread that otherwise retries a launch.
fn a_waker_may_wait_for_an_actor_whose_launch_is_put_off(case: &Case) -> Result<()> {
    let crowded_until = Arc::new(OnceLock::new());
    let until = Arc::clone(&crowded_until);
    let ctx = case.hooked(move |device| {
        let until = Arc::clone(&until);
        device.is_crowded = Arc::new(move || until.get().is_some_and(|&end| Instant::now() < end));
    });
    let (actor, (sender, woken)) = (puppets(&ctx, 1)?[0].clone(), mpsc::channel());
    actor.pause(PATIENCE)?;
    let mut reply = actor.try_ask(Read)?;
    let ask = move || {
        crowded_until.get_or_init(|| Instant::now() + Duration::from_millis(200));
        _ = sender.send(puppets(&ctx, 1).and_then(|more| more[0].ask(Read, PATIENCE)));
    };
    begin(&mut reply, &waker(ask));
    actor.resume()?;
    assert_eq!(woken.recv_timeout(PATIENCE), Ok(Ok(0)));
    Ok(())
}

fn a_future_keeps_its_actor_and_the_last_drop_waits_for_no_handler(case: &Case) -> Result<()> {
    fn is_shareable<T: Clone + Send + Sync + 'static>(_: &T) {}
    fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Reply<u64>, Clock, Status)>();

    let actors = puppets(&context(case), 2)?;
    is_shareable(&(actors.clone(), actors[0].clone()));
    actors[0].send(Take(u64::MAX), PATIENCE)?;
    let (reply, mut never) = (actors[1].ask_async(Note(3)), actors[0].try_ask(Read)?);
    drop(actors);
    assert_eq!(block_on(reply)?, digest_of([3]));
    assert!(is_pending(&mut never));
    Ok(())
}

everywhere!(
    each_future_is_woken_when_it_can_go_on,
    each_future_is_woken_by_an_end,
    a_dropped_future_loses_nothing_and_keeps_no_waker,
    a_future_is_woken_though_its_twin_was_dropped,
    a_waker_may_use_its_actor_own_a_reply_or_panic,
);
run!([cpu_stream]: a_waker_may_wait_for_an_actor_whose_launch_is_put_off);
run!(in_stream_mode: a_future_keeps_its_actor_and_the_last_drop_waits_for_no_handler);
