//! One handler that does as it is told, so that most tests share a kernel.

use std::ops::Range;

use warploom::Result;
use warploom::actor::{ActorRef, Actors, Reply, SendError};
use warploom::prelude::*;

use crate::waiting::PATIENCE;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub enum Command {
    /// Mixes a number into the digest.
    Note(u64),
    Read,
    Fail,
    /// Sends an actor a `Note` of each number below this, spinning while there is no room.
    Flood(ActorId, u64),
    /// Sends the `Note` once, and reports the [`Outcome`] to the host.
    Try(ActorId, u64),
    /// Sends the host each number below this, spinning while there is no room.
    Report(u64),
    /// Spins until it has taken this many messages, and notes them.
    Take(u64),
}

pub use Command::*;

pub type Outcome = Result<(), SendError>;
pub type Puppet = ActorRef<Command, u64>;
pub type Puppets = Actors<Command, u64, [u64]>;

/// Any loss, repeat or change of order gives another result.
#[device]
pub fn mix(digest: u64, number: u64) -> u64 {
    (digest ^ number)
        .wrapping_mul(0x0100_0000_01b3)
        .wrapping_add(1)
}

pub fn digest_of(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(0, mix)
}

#[device]
pub fn insist<M: Element, T: Element>(me: Actor<M>, to: ActorId, message: T) {
    while me.send(to, message) == Err(SendError::Full) {}
}

#[actor]
pub fn puppet(me: Actor<Command>, digest: &mut u64, command: Command) -> u64 {
    match command {
        Note(number) => *digest = mix(*digest, number),
        Read => {}
        Fail => panic!("it was told to"),
        Flood(to, count) => (0..count).for_each(|number| insist(me, to, Note(number))),
        Try(to, number) => insist(me, ActorId::HOST, me.send(to, Note(number))),
        Report(count) => (0..count).for_each(|number| insist(me, ActorId::HOST, number)),
        Take(mut left) => {
            while left > 0 {
                if let Some(letter) = me.try_recv() {
                    if let Note(number) = letter.message {
                        *digest = mix(*digest, number);
                    }
                    left -= 1;
                }
            }
        }
    }
    *digest
}

/// How many messages a puppet's mailbox holds. It is no power of two, as its rings are.
pub const MAILBOX: u64 = 5;

pub fn puppets(ctx: &Context, actors: usize) -> Result<Puppets> {
    let call = puppet(&ctx.data(vec![0; actors]));
    ctx.spawn(con(1), call.mailbox(MAILBOX as usize))
}

pub fn note_all(actor: &Puppet, mut numbers: Range<u64>) -> Result<()> {
    numbers.try_for_each(|number| actor.send(Note(number), PATIENCE).map(drop))
}

pub fn try_from(sender: &Puppet, to: ActorId, number: u64) -> Result<Outcome> {
    sender.send(Try(to, number), PATIENCE)?;
    Ok(sender.receive(PATIENCE)?.message)
}

/// Messages from different senders keep no order, so an ask may overtake them.
pub fn await_digest(actor: &Puppet, digest: u64) -> Result<()> {
    while actor.ask(Read, PATIENCE)? != digest {}
    Ok(())
}

/// A puppet whose handler is running, and cannot end until the host has read its reports.
pub struct Busy<'a>(&'a Puppet, Reply<u64>);

impl<'a> Busy<'a> {
    /// More than wait for the host at once.
    const REPORTS: u64 = 8 * MAILBOX;

    pub fn make(actor: &'a Puppet) -> Result<Self> {
        let reply = actor.try_ask(Report(Self::REPORTS))?;
        assert_eq!(actor.receive::<u64>(PATIENCE)?.message, 0);
        Ok(Self(actor, reply))
    }

    /// Gives the handler's reply.
    pub fn release(mut self) -> Result<u64> {
        for number in 1..Self::REPORTS {
            assert_eq!(self.0.receive::<u64>(PATIENCE)?.message, number);
        }
        self.1.wait(PATIENCE)
    }
}

pub fn undelivered(actor: &Puppet) -> Result<Vec<Command>> {
    let letters = actor.take_undelivered()?;
    Ok(letters.iter().map(|letter| letter.message).collect())
}
