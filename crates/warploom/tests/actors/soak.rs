//! Tokens hop at random among 64 actors, in four groups on two devices, while those are paused and parked.
//! Each actor checks the order and the stamps of what it gets, and the host checks every count.
//!
//! `WARPLOOM_TEST_MESSAGES` sets the length:
//!
//! ```text
//! WARPLOOM_TEST_MESSAGES=10000000 cargo test --release -p warploom --test actors soak -- --nocapture
//! ```

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use warploom::Result;
use warploom::actor::{ActorRef, Actors, Timestamp};
use warploom::prelude::*;

use crate::cases::{Case, another_device};
use crate::harness::context;
use crate::places;
use crate::puppet::mix;
use crate::waiting::PATIENCE;

const ACTORS: usize = 64;
const GROUP: usize = 16;

/// No more than a mailbox holds, so that no send is refused.
const TOKENS: usize = 128;
const MOST_HOPS: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Element)]
struct Token {
    seed: u64,
    hops: u32,
}

#[device]
impl Token {
    fn holder(self) -> usize {
        (self.seed >> 40) as usize % ACTORS
    }

    fn next(self) -> Self {
        let (seed, hops) = (mix(self.seed, self.seed >> 29), self.hops - 1);
        Self { seed, hops }
    }
}

/// What an actor knows of one other, or of the host.
#[derive(Clone, Copy, Element)]
struct Account {
    id: ActorId,
    sent: u64,
    received: u64,
    last_stamp: Timestamp,
}

/// A token, and how many its sender has sent to its receiver before.
type Pass = (Token, u64);

/// `accounts` are in order of id, from the host's.
#[actor]
fn player(me: Actor<Pass>, accounts: &mut [Account], (token, number): Pass) {
    let envelope = me.envelope();
    let from = &mut accounts[envelope.source.number() as usize];
    assert_eq!(number, from.received);
    assert!(from.last_stamp < envelope.timestamp && envelope.timestamp < me.now());
    (from.received, from.last_stamp) = (number + 1, envelope.timestamp);

    let token = token.next();
    let to = &mut accounts[if token.hops > 0 {
        1 + token.holder()
    } else {
        0
    }];
    me.send(to.id, (token, to.sent)).unwrap();
    to.sent += 1;
}

type Team = Actors<Pass, (), Array<Account, 2>>;

fn spawn_teams(ctx: &Context) -> Result<Vec<Team>> {
    let accounts = |ids: &[ActorId]| {
        let last_stamp = Timestamp::new(0, 0, 0);
        let open = |&id| Account {
            id,
            sent: 0,
            received: 0,
            last_stamp,
        };
        let row = Vec::from_iter(ids.iter().map(open));
        ctx.data(row.repeat(GROUP)).reshape([GROUP, 1 + ACTORS])
    };
    let blank = accounts(&[ActorId::HOST; 1 + ACTORS])?;
    let places = [ctx.place().clone(), another_device()].into_iter().cycle();
    let spawn = |place| ctx.on(&place).spawn(con(1), player(&blank).mailbox(TOKENS));
    let teams: Vec<Team> = places
        .take(ACTORS / GROUP)
        .map(spawn)
        .collect::<Result<_>>()?;
    let ids = teams.iter().flatten().map(ActorRef::id);
    let accounts = accounts(&Vec::from_iter([ActorId::HOST].into_iter().chain(ids)))?;
    teams
        .iter()
        .try_for_each(|team| team.set_state(&accounts, PATIENCE))?;
    Ok(teams)
}

/// Pauses actors and groups, and parks groups, until the sender is dropped.
fn meddle(teams: &[Team], end: &mpsc::Receiver<()>) -> Result<()> {
    let mut random = Rng::with_seed(3);
    let goes_on = || end.recv_timeout(Duration::from_millis(1)) == Err(RecvTimeoutError::Timeout);
    while goes_on() {
        let team = &teams[random.usize(..teams.len())];
        match random.u8(..4) {
            0 => team.pause(PATIENCE)?,
            1 => drop(team.state(PATIENCE)?),
            _ => team[random.usize(..GROUP)].pause(PATIENCE)?,
        }
        goes_on();
        team.resume();
    }
    Ok(())
}

/// Gives how many messages went from each id to each.
fn play(ctx: &Context, players: &[&ActorRef<Pass>], messages: u64) -> Result<Vec<Vec<u64>>> {
    let (mut random, mut counts) = (Rng::with_seed(4), vec![vec![0; 1 + ACTORS]; 1 + ACTORS]);
    let mut received = [0; ACTORS];
    while counts.iter().flatten().sum::<u64>() < messages {
        let mut expected = Vec::new();
        for _ in 0..TOKENS {
            let (seed, hops) = (random.u64(..), random.u32(1..=MOST_HOPS));
            let (mut token, mut from) = (Token { seed, hops }, 0);
            players[token.holder()].try_send((token, counts[0][1 + token.holder()]))?;
            while token.hops > 0 {
                counts[from][1 + token.holder()] += 1;
                (from, token) = (1 + token.holder(), token.next());
            }
            counts[from][0] += 1;
            expected.push((from - 1, token));
        }
        let mut found = Vec::new();
        for &(last, _) in &expected {
            let letter = players[last].receive::<Pass>(PATIENCE)?;
            assert!(letter.envelope.timestamp < ctx.clock().now());
            assert_eq!(letter.message.1, received[last]);
            received[last] += 1;
            found.push((last, letter.message.0));
        }
        expected.sort_unstable();
        found.sort_unstable();
        assert_eq!(found, expected);
        // Time enough for all to park.
        thread::sleep(Duration::from_micros(random.u64(..1000)));
    }
    Ok(counts)
}

/// It has no watchdog, as it may be long. Each of its waits has a timeout.
fn soak(ctx: &Context) -> Result<()> {
    let messages = std::env::var("WARPLOOM_TEST_MESSAGES").map_or(100_000, |n| n.parse().unwrap());
    let teams = &spawn_teams(ctx)?;
    let players = Vec::from_iter(teams.iter().flatten());
    let counts = thread::scope(|scope| {
        let (is_playing, end) = mpsc::channel();
        let meddler = scope.spawn(move || meddle(teams, &end));
        let counts = play(ctx, &players, messages);
        drop(is_playing);
        meddler.join().unwrap().and(counts)
    })?;
    let mut accounts = Vec::new();
    for team in teams {
        team.drain(PATIENCE)?;
        accounts.extend(team.state(PATIENCE)?.to_vec()?);
    }
    for (own, row) in (1..).zip(accounts.chunks(1 + ACTORS)) {
        for (other, account) in row.iter().enumerate() {
            assert_eq!(
                [account.sent, account.received],
                [counts[own][other], counts[other][own]]
            );
        }
    }
    println!(
        "{} messages on {}",
        counts.iter().flatten().sum::<u64>(),
        ctx.place()
    );
    Ok(())
}

#[test]
fn cpu() -> Result<()> {
    soak(&context(&Case::named("cpu_stream")))
}

#[test]
fn interp() -> Result<()> {
    soak(&context(&Case::named("interp_stream")))
}

#[test]
fn cuda() -> Result<()> {
    places::cuda().map_or(Ok(()), |ctx| soak(&ctx))
}
